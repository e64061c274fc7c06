-- Lets one process at a time, the driver, work on a folder. File locks are unsafe on NFS and
-- Lustre, so each driver makes a numbered folder, and the highest number has the lease.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local lfs = require "lfs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

local EEXIST, ENOTEMPTY = 17, 39

---The seconds between two heartbeats, now and in 0.1.0, whose `owner` files do not say.
local HEARTBEAT, FORMER_HEARTBEAT = 1, 10

---A heartbeat may be this many seconds late, and a file's time has only whole seconds.
local LATENESS = 2

---A driver on another machine is replaced once this process has watched it for so many seconds
---without a heartbeat. The time of its last one proves nothing, since another clock gave it.
M.SILENCE = 30

---If the last heartbeat seems older than this, it is enough to see that the next one fails to come.
local LONG_AGO = 900

M.JOURNAL = "/journal.jsonl"

---This file holds the length that a journal had when its driver was replaced.
local SEAL = "/length"

---@param run string
---@param number integer
---@return string
function M.dir(run, number)
  return ("%s/drivers/%04d"):format(run, number)
end

---@param run string
---@return integer[] numbers  rising
function M.numbers(run)
  local numbers = tables.map(fs.list(run .. "/drivers"), function(name)
    return math.tointeger(tonumber(name:match("^%d+$")))
  end)
  table.sort(numbers)
  return numbers
end

---Returns when a process started, or nil if there is no such process. The time tells it from a
---later process with the same id.
local function start_time_of(pid)
  local stat = fs.read(("/proc/%d/stat"):format(pid)) or ""
  local state, rest = stat:match(".*%) (%S) (.*)")
  if not state or state == "Z" then
    return nil
  end
  return rest:match(("%S+ "):rep(18) .. "(%d+)")
end

---@class Holder
---@field host string
---@field pid integer
---@field birth? string
---@field brief? boolean  it only reads the run, and will release the lease in a moment
---@field heartbeat? number  seconds between two
---@field silence? number  for how long it has been watched in vain; nil if it is known to live
---@field age? number  of its last heartbeat, if that machine's clock agrees with this one's

---@type table<string, { beat: string, looked: number, silence: number }>
local watched = {}

---A long gap between two looks counts little, since the file server may have been away for both.
---@param path string  of an `owner` file
---@param beat string  changes with every heartbeat
---@return number? silence  nil just after a heartbeat was seen
local function watch(path, beat)
  local now, last = core.system.monotonic(), watched[path]
  local is_silent = last and last.beat == beat
  local silence = is_silent and last.silence + math.min(now - last.looked, LATENESS) or 0
  watched[path] = { beat = beat, looked = now, silence = silence }
  return (is_silent or not last) and silence or nil
end

---@param holder Holder  on another machine
---@return boolean
local function counts_as_dead(holder)
  local interval = tonumber(holder.heartbeat) or FORMER_HEARTBEAT
  local enough = holder.age > LONG_AGO and math.min(interval + LATENESS, M.SILENCE) or M.SILENCE
  return (holder.silence or 0) >= enough
end

---@return Holder? holder  unless it has released the lease, or was on this machine and is dead
local function holder_of(run, number)
  local path = M.dir(run, number) .. "/owner"
  local written = fs.read(path) or ""
  local holder = core.json.decode(written)
  if type(holder) ~= "table" or math.type(holder.pid) ~= "integer" then
    return nil
  elseif type(holder.host) ~= "string" then
    return nil
  elseif holder.host == core.system.identity().host then
    holder.silence, holder.age = nil, nil
    return start_time_of(holder.pid) == holder.birth and holder or nil
  end
  local touched = lfs.attributes(path, "modification") or 0
  holder.silence, holder.age = watch(path, written .. touched), core.system.now() - touched
  return holder
end

---@param run string
---@return Holder?
function M.holder(run)
  return holder_of(run, table.remove(M.numbers(run)) or 0)
end

---Tells whether the holder seems to be dead. That takes a moment, and is only good for a hint.
---@param run string
---@param holder Holder
---@return boolean
function M.seems_dead(run, holder)
  if not holder.age or math.abs(holder.age) < M.SILENCE then
    return false
  end
  ---@type Holder?
  local seen = holder
  while seen and seen.silence and seen.silence < HEARTBEAT + LATENESS do
    core.process.wait({}, 0.1)
    seen = M.holder(run)
  end
  return not seen or seen.silence ~= nil
end

---@class Lease
---@field run string
---@field number integer
---@field dir string
---@field owner string  the content of its `owner` file
---@field last_heartbeat number
local Lease = {}
Lease.__index = Lease

---A folder cannot be renamed onto one that has content, so of two processes only one succeeds,
---and nobody sees a driver's folder without its `owner` file.
---@param dir string
---@param owner Holder
---@return boolean claimed  false if another process came first
local function claim(dir, owner)
  local temporary = ("%s/.%s.%d"):format(fs.dirname(dir), owner.host, owner.pid)
  problem.check(fs.make_dirs(temporary))
  local written, message, code = fs.write(temporary .. "/owner", core.json.encode(owner))
  if written then
    local renamed, failure, errno = os.rename(temporary, dir)
    if renamed then
      return true
    elseif errno ~= EEXIST and errno ~= ENOTEMPTY then
      message = failure
    end
  end
  os.remove(temporary .. "/owner")
  os.remove(temporary)
  problem.check(not message, message, code)
  return false
end

---Notes the length of an earlier driver's journal, beyond which nothing counts. A driver that
---seemed dead may only be suspended, and may write one more event when it wakes.
---@param dir string
local function seal(dir)
  fs.refresh(dir)
  if fs.kind(dir .. "/owner") and not fs.kind(dir .. SEAL) then
    problem.check(fs.replace(dir .. SEAL, ("%d\n"):format(fs.size(dir .. M.JOURNAL) or 0)))
  end
end

---@param dir string  of a driver
---@return number bytes  of its journal that count
function M.sealed_length(dir)
  local written, message, code = fs.read(dir .. SEAL)
  -- The file is not synced, so a crash of the machine can leave it empty.
  if code == "ENOENT" or written == "" then
    return math.huge
  end
  local length = tonumber(problem.check(written, message, "EJOURNAL"):match("^%d+\n$"))
  return problem.check(length, dir .. SEAL .. " is damaged: expected a number", "EJOURNAL")
end

---A holder on another machine is replaced only after repeated calls have seen it stay silent.
---@param run string
---@param brief? boolean  this process only reads the run, and so never replaces such a holder
---@return Lease? lease, Holder? holder
function M.take(run, brief)
  local identity = core.system.identity()
  local owner =
    { host = identity.host, pid = identity.pid, birth = start_time_of(identity.pid), brief = brief }
  owner.heartbeat = HEARTBEAT
  local earlier, number
  repeat
    earlier = M.numbers(run)
    number = (earlier[#earlier] or 0) + 1
    local holder = holder_of(run, number - 1)
    if holder and (brief or not holder.age or not counts_as_dead(holder)) then
      return nil, holder
    end
  until claim(M.dir(run, number), owner)
  for _, predecessor in ipairs(earlier) do
    seal(M.dir(run, predecessor))
  end
  local lease = { run = run, number = number, dir = M.dir(run, number) }
  lease.owner, lease.last_heartbeat = core.json.encode(owner), core.system.monotonic()
  setmetatable(lease, Lease)
  return lease
end

local ABSENT = tables.set({ "ENOENT", "ENOTDIR", "ESTALE" })

---@return boolean is_gone  the folder was deleted or moved, and perhaps another made in its place
function Lease:is_folder_gone()
  local owner, _, code = fs.read(self.dir .. "/owner")
  return ABSENT[code] or owner ~= nil and owner ~= self.owner
end

function Lease:confirm_folder()
  if self:is_folder_gone() then
    problem.raise("ENOENT", self.run .. " was deleted or moved")
  end
end

---Raises if another driver has taken over, as it may while this one is suspended.
function Lease:confirm()
  fs.refresh(fs.dirname(self.dir), self.dir)
  if fs.kind(M.dir(self.run, self.number + 1)) or fs.kind(self.dir .. SEAL) then
    problem.raise("EBUSY", "another driver has taken this run over")
  end
end

function Lease:beat()
  if core.system.monotonic() - self.last_heartbeat >= HEARTBEAT then
    self.last_heartbeat = core.system.monotonic()
    self:confirm()
    self:confirm_folder()
    lfs.touch(self.dir .. "/owner")
  end
end

---The driver's folder is removed too if it is empty.
function Lease:release()
  if not self:is_folder_gone() then
    os.remove(self.dir .. "/owner")
    os.remove(self.dir)
  end
end

Lease.__close = Lease.release

return M
