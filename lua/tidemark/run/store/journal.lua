-- The journal holds a run's events as lines of JSON. Each driver appends to a file of its own,
-- since appends from two NFS clients can overwrite each other.
local RELATIONS = require "tidemark.recipe.suite.relations"
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local gc = require "tidemark.util.gc"
local leases = require "tidemark.util.lease"
local problem = require "tidemark.util.problem"
local shape = require "tidemark.run.store.shape"
local shapes = require "tidemark.run.store.shapes"
local states = require "tidemark.run.engine.state"

local M = {}

local BLOCK_BYTES, LONGEST_LINE = 1 << 16, fs.WHOLE_GIB << 30
local TOO_LONG = ("a line is longer than %d GiB"):format(fs.WHOLE_GIB)

local FILE = leases.JOURNAL
local APPEND, APPEND_DURABLY = { append = true }, { append = true, sync = true }

---The caller must stop after a failure, because only a file's last line may be incomplete.
---@param driver_dir string
---@param event table
---@param durable? boolean
function M.append(driver_dir, event, durable)
  local line = core.json.encode(event) .. "\n"
  if #line > LONGEST_LINE then
    problem.usage("%s cannot take this %s: %s", driver_dir .. FILE, event.event, TOO_LONG)
  end
  problem.check(fs.write(driver_dir .. FILE, line, durable and APPEND_DURABLY or APPEND))
end

---The line's end is found first, so that a file of zeros is refused without filling the memory.
---@param file file*
---@return string rest  with its end, if it has one
local function rest_of_line(file)
  local start, length = file:seek(), 0
  repeat
    local block = file:read(BLOCK_BYTES) or ""
    local ending = block:find("\n", 1, true)
    length = length + (ending or #block)
    if length > LONGEST_LINE then
      error(TOO_LONG, 0)
    end
  until ending or block == ""
  file:seek("set", start)
  return file:read(length) or ""
end

---@param file file*
---@param offset integer
---@param length number  bytes of the file that count
---@return string block  which holds at least its first line
local function block_at(file, offset, length)
  file:seek("set", offset)
  local block = file:read(BLOCK_BYTES) or ""
  if not block:find("\n", 1, true) then
    block = block .. rest_of_line(file)
  end
  return offset + #block > length and block:sub(1, length - offset) or block
end

---@param state State
---@param dir string  of a driver
---@param skip? string  a field that is not decoded
---@param shared? table<string, table>  fields whose equal values are decoded once
local function read_one(state, dir, skip, shared)
  local path, line = dir .. FILE, 0
  fs.refresh(dir)
  local file <close>, message, code = fs.open(path)
  if not file then
    -- A driver that has only just begun has no journal yet.
    problem.check(code == "ENOENT", message, "EJOURNAL")
    return
  end
  local length, offset = leases.sealed_length(dir), 0
  local apply, misfit, expected_of = state.apply, core.shape.misfit, shapes.events
  local ok, failure = pcall(function()
    local block
    repeat
      block = block_at(file, offset, length)
      local events, used = core.json.decode_lines(block, skip, shared)
      for index = 1, #events do
        local event = events[index]
        local expected = type(event) == "table" and expected_of[event.event] or shapes.any_event
        line = line + 1
        if misfit(expected, event) then
          error(shape.complaint(expected, event), 0)
        end
        apply(state, event)
      end
      offset = offset + used
    until used == 0
    local bad_line = block:match("^[^\n]*\n")
    if bad_line and block_at(file, offset + #bad_line, length) ~= "" then
      line = line + 1
      error(select(2, core.json.decode(bad_line)), 0)
    end
  end)
  if not ok and (problem.is_interrupt(failure) or failure == "not enough memory") then
    error(failure, 0)
  elseif not ok then
    problem.raise("EJOURNAL", ("%s:%d: the journal is damaged: %s"):format(path, line, failure))
  end
end

---A member can name one that is declared later, so this check comes after the last event.
---@param state State
---@param run string
local function check_relations(state, run)
  for _, member in ipairs(state.members) do
    for _, relation in ipairs(RELATIONS) do
      for _, id in ipairs(member[relation]) do
        local damage = "%s: the journal is damaged: the member %q has %q in %s, and no such member"
        problem.check(
          state.member_by_id[id],
          damage:format(run, member.id, id, relation),
          "EJOURNAL"
        )
      end
    end
  end
end

---All processes of a machine share its monotonic clock, until it boots again.
---@return string
local function clock_name()
  local boot = (fs.read("/proc/sys/kernel/random/boot_id") or ""):match("%x+%-%x+")
  return boot or core.system.identity().host
end

---@param folder Folder
---@return State
local function new_state(folder)
  return states.new(not folder.manifest.prices, clock_name())
end

---@return table<string, table> fields  of the details whose equal values are decoded once
local function new_shared()
  return { hardware = {}, hosts = {}, key = {}, cost = {}, per_hour = {} }
end

---Only a file's last line may be incomplete. Damage elsewhere would hide trials, so it is an error.
---The folder is pointed at the plan that goes with the state.
---@param folder Folder
---@param with_details? boolean  measurements too, which only results need
---@return State
function M.read(folder, with_details)
  -- The garbage collector keeps its pace when measurements are read, since they take much memory.
  local _ <close> = not with_details and gc.relaxed() or nil
  local run, state = folder.path, new_state(folder)
  local skip = not with_details and "detail" or nil
  local shared = with_details and new_shared()
  for _, number in ipairs(leases.numbers(run)) do
    read_one(state, leases.dir(run, number), skip, shared or nil)
  end
  local missing = run .. ": the journal that lists the trials is missing or damaged"
  problem.check(#state.trials > 0, missing, "EJOURNAL")
  check_relations(state, run)
  if state.revision then
    folder:follow(state.revision)
  end
  return state
end

---@param folder Folder
---@return State? state  with details, and without its routine trials; nil if that cannot be had
function M.read_settled(folder)
  local state = new_state(folder)
  if require("tidemark.run.store.routine").read(folder, state, new_shared()) then
    check_relations(state, folder.path)
    return state
  end
end

return M
