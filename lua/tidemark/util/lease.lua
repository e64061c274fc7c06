-- Lets one process at a time, the driver, work on a folder. File locks are unsafe on NFS and
-- Lustre, so each driver makes a numbered folder, and the highest number has the lease.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local lfs = require "lfs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

local EEXIST, ENOTEMPTY = 17, 39

local HEARTBEAT = 10

---A driver on another machine counts as dead after this long without a heartbeat.
local STALE = 120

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

---@return Holder?
local function live_holder(run, number)
  local path = M.dir(run, number) .. "/owner"
  local holder = core.json.decode(fs.read(path) or "")
  if type(holder) ~= "table" or math.type(holder.pid) ~= "integer" then
    return nil
  elseif type(holder.host) ~= "string" then
    return nil
  elseif holder.host == core.system.identity().host then
    return start_time_of(holder.pid) == holder.birth and holder or nil
  end
  local silence = core.system.now() - (lfs.attributes(path, "modification") or 0)
  return silence < STALE and holder or nil
end

---@param run string
---@return Holder?
function M.holder(run)
  return live_holder(run, table.remove(M.numbers(run)) or 0)
end

---@class Lease
---@field run string
---@field number integer
---@field dir string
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
  if fs.kind(dir .. "/owner") and not fs.kind(dir .. SEAL) then
    -- The file is opened because that asks the NFS server, whereas stat may answer from a cache.
    local file <close> = fs.open(dir .. M.JOURNAL)
    problem.check(fs.replace(dir .. SEAL, ("%d\n"):format(file and file:seek("end") or 0)))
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

---@param run string
---@param brief? boolean
---@return Lease? lease, Holder? holder
function M.take(run, brief)
  local identity = core.system.identity()
  local owner =
    { host = identity.host, pid = identity.pid, birth = start_time_of(identity.pid), brief = brief }
  local earlier, number
  repeat
    earlier = M.numbers(run)
    number = (earlier[#earlier] or 0) + 1
    local holder = live_holder(run, number - 1)
    if holder then
      return nil, holder
    end
  until claim(M.dir(run, number), owner)
  for _, predecessor in ipairs(earlier) do
    seal(M.dir(run, predecessor))
  end
  local lease = { run = run, number = number, dir = M.dir(run, number) }
  lease.last_heartbeat = core.system.monotonic()
  setmetatable(lease, Lease)
  return lease
end

---Raises if another driver has taken over, as it may while this one is suspended.
function Lease:confirm()
  if fs.kind(M.dir(self.run, self.number + 1)) or fs.kind(self.dir .. SEAL) then
    problem.raise("EBUSY", "another driver has taken this run over")
  end
end

function Lease:beat()
  if core.system.monotonic() - self.last_heartbeat >= HEARTBEAT then
    self.last_heartbeat = core.system.monotonic()
    lfs.touch(self.dir .. "/owner")
    self:confirm()
  end
end

---The driver's folder is removed too if it is empty.
function Lease:release()
  os.remove(self.dir .. "/owner")
  os.remove(self.dir)
end

Lease.__close = Lease.release

return M
