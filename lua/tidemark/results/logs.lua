-- Finds and reads the files that hold the trials' output. Any of them can be larger than memory.
local fs = require "tidemark.util.fs"
local lfs = require "lfs"
local path_of = require("tidemark.results").path_of
local problem = require "tidemark.util.problem"
local records = require "tidemark.job.records"
local tables = require "tidemark.util.tables"

local M = {}

local BLOCK = 1 << 16

---@class Log
---@field trial TrialResult
---@field name string
---@field path string
---@field part? RankOutput  the share of one rank, in place of the whole file

local function usual_files(dir)
  local names = { "setup.log" }
  for _, name in ipairs(fs.list(dir)) do
    names[#names + 1] = name:match("^service%..*%.log$")
  end
  return tables.extend(names, { "stdout", "stderr", "teardown.log" })
end

---Trials that a failed build kept from running share its folder, which is listed only once.
---@param results Results
---@param wanted? string  a file's name; by default the usual ones that are not empty
---@return Log[]
function M.find(results, wanted)
  local logs, seen = {}, {}
  for _, trial in ipairs(results.trials) do
    local dir = path_of(results, trial)
    if dir and not seen[dir] then
      seen[dir] = true
      for _, name in ipairs(wanted and { wanted } or usual_files(dir)) do
        local path = dir .. "/" .. name
        if fs.kind(path) == "file" and (wanted or lfs.attributes(path, "size") > 0) then
          logs[#logs + 1] = { trial = trial, name = name, path = path }
        end
      end
    end
  end
  return logs
end

---@param results Results
---@param rank integer
---@param wanted? string  "stdout" or "stderr"; by default both
---@return Log[] logs  of the ended trials that had several ranks, and in which this one printed
function M.find_rank(results, rank, wanted)
  local logs = {}
  for _, trial in ipairs(results.trials) do
    local dir = path_of(results, trial)
    local status = dir and records.parse_status(fs.read(dir .. "/.status") or "")
    for _, name in ipairs(status and (wanted and { wanted } or { "stdout", "stderr" }) or {}) do
      local ranks = status and status.by_rank[name] or {}
      for _, part in ipairs(ranks) do
        local log = { trial = trial, name = name, path = dir .. "/" .. ranks.file, part = part }
        logs[#logs + 1] = part.rank == rank and log or nil
      end
    end
  end
  return logs
end

---@return integer first, integer last  offsets in the file
local function bounds(log, file)
  local size, part = file:seek("end"), log.part
  if not part then
    return 0, size
  end
  return part.offset, part.offset + math.min(part.size, size - part.offset)
end

---@return integer offset  where the last `count` lines start
local function start_of_tail(log, file, count)
  -- The file's last byte ends a line, whatever it is.
  local start, last = bounds(log, file)
  local position = last - 1
  local furthest = position - (fs.WHOLE_GIB << 30)
  while position > start do
    if position < furthest then
      local message = "%s: its last lines are longer than %d GiB; is it text?"
      problem.usage(message, log.path, fs.WHOLE_GIB)
    end
    local first = math.max(start, position - BLOCK)
    file:seek("set", first)
    local block = file:read(position - first) or ""
    local backwards = block:find("\n", 1, true) and block:reverse() or ""
    for distance in backwards:gmatch("()\n") do
      count = count - 1
      if count == 0 then
        return position - distance + 1
      end
    end
    position = first
  end
  return start
end

---@param log Log
---@param tail? integer  only so many of the last lines
---@param take fun(block: string)
function M.read(log, tail, take)
  local file <close> = problem.check(fs.open(log.path))
  local first, last = bounds(log, file)
  first = file:seek("set", tail and start_of_tail(log, file, tail) or first)
  for position = first, last - 1, BLOCK do
    take(file:read(math.min(BLOCK, last - position)) or "")
  end
end

---@param log Log
---@param tail? integer
---@return string
function M.text(log, tail)
  local file <close> = problem.check(fs.open(log.path))
  local first, last = bounds(log, file)
  first = file:seek("set", tail and start_of_tail(log, file, tail) or first)
  if last - first > fs.WHOLE_GIB << 30 then
    problem.usage("%s is larger than %d GiB; ask for less with --tail", log.path, fs.WHOLE_GIB)
  end
  return last > first and file:read(last - first) or ""
end

return M
