-- Reads what a job script leaves in its attempt's folder.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local lfs = require "lfs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local LATEST_TIME = 1e12

---@class StepRecord
---@field code integer
---@field seconds number
---@field limit? number
---@field ranks { rank: integer, code: integer, host: string }[]  those that failed

---@class StatusRecord
---@field steps table<string, StepRecord>
---@field sizes table<string, integer>
---@field fault? Outcome  the first thing that went wrong around the steps
---@field attempt? string  the name of the folder that it was written in
---@field stopped boolean  the script was told to end
---@field code integer
---@field finished number
---@field peak_memory_bytes? integer

---@class HostFacts
---@field host string
---@field cpu? string
---@field kernel? string
---@field gpus? string[]
---@field driver? string
---@field record? table<string, string>

---@class AttemptRecords
---@field claimed boolean  a job has made the folder
---@field pid? integer
---@field restarts? integer  how often the job had been requeued when it made the folder
---@field hosts? string[]
---@field hardware? HostFacts[]
---@field status? StatusRecord  set only if the record and the files that it lists are whole
---@field shortfall? string  otherwise, which of them is not
---@field expired? boolean  its pack stopped it at its time limit
---@field out_of_memory? boolean

---bash writes the time with the locale's decimal mark.
local function seconds(written)
  local time = core.scan.number((written:gsub(",", ".")))
  return time and time >= 0 and time < LATEST_TIME and time or nil
end

---A number with too many digits counts as the largest, so a damaged exit code remains a failure.
local function integer(digits)
  return math.tointeger(tonumber(digits)) or math.maxinteger
end

---@type table<string, fun(status: StatusRecord, rest: string)>  by a line's first word
local STATUS_LINES = {}

function STATUS_LINES.attempt(status, rest)
  status.attempt = status.attempt or rest
end

---A later line never replaces a step's result, except that a setup or teardown may have several
---steps, of which the first to fail counts.
local function has_result(status, name)
  local step = status.steps[name]
  local may_follow = name == "setup" or name == "teardown"
  return step and not (may_follow and step.code == 0 and #step.ranks == 0)
end

function STATUS_LINES.step(status, rest)
  local name, code, began, ended, limit = rest:match("^(%a+) (%d+) (%S+) (%S+) (%S+)$")
  if not name or has_result(status, name) or not seconds(began) or not seconds(ended) then
    return
  end
  local elapsed = math.floor((seconds(ended) - seconds(began)) * 1e6 + 0.5) / 1e6
  local step = { code = integer(code), seconds = elapsed, ranks = {} }
  if limit ~= "0" then
    step.limit = seconds(limit)
  end
  status.steps[name] = step
end

function STATUS_LINES.rank(status, rest)
  local name, rank, code, host = rest:match("^(%a+) (%d+) (%d+) (%S*)$")
  if status.steps[name] and code ~= "0" then
    local failure = { rank = integer(rank), code = integer(code), host = host }
    table.insert(status.steps[name].ranks, failure)
  end
end

function STATUS_LINES.peak(status, rest)
  local kib = math.tointeger(tonumber(rest))
  if kib and kib > 0 and kib < math.maxinteger // 1024 then
    status.peak_memory_bytes = math.max(status.peak_memory_bytes or 0, kib * 1024)
  end
end

function STATUS_LINES.size(status, rest)
  local size, name = rest:match("^(%d+) (.+)$")
  if size then
    status.sizes[name] = integer(size)
  end
end

function STATUS_LINES.fault(status, rest)
  local reason, message = rest:match("^(%a+) (.*)$")
  if reason and not status.fault then
    status.fault = { status = "failed", reason = reason, message = message }
  end
end

function STATUS_LINES.stopped(status)
  status.stopped = true
end

---@param content string
---@return StatusRecord? status  nil unless it is whole
function M.parse_status(content)
  local code, finished = ("\n" .. content):match("\nend (%d+) (%S+)\n$")
  if not code or not seconds(finished) then
    return nil
  end
  local status =
    { steps = {}, sizes = {}, stopped = false, code = integer(code), finished = seconds(finished) }
  for word, rest in content:gmatch("(%S+) ?([^\n]*)\n") do
    if STATUS_LINES[word] then
      STATUS_LINES[word](status, rest)
    end
  end
  return status
end

local function add_fact(facts, key, value)
  local recorded = key:match("^record%.(.*)")
  if recorded then
    facts.record = facts.record or {}
    local earlier = facts.record[recorded]
    if earlier then
      value = earlier .. "\n" .. value
    end
    facts.record[recorded] = value
  elseif key == "gpu" then
    -- Without a working driver, nvidia-smi prints a sentence instead.
    local name, driver = value:match("^(.+), (%d[%d.]*)%s*$")
    if name then
      facts.gpus = facts.gpus or {}
      facts.gpus[#facts.gpus + 1], facts.driver = name, driver
    end
  elseif key == "cpu" or key == "kernel" then
    facts[key] = text.trim(value)
  end
end

local function read_start(records, content)
  local pid, restarts, nodelist = content:match("^started (%d+) (%d+) (%S+)\n")
  if not pid then
    return
  end
  records.pid, records.restarts = integer(pid), integer(restarts)
  records.hosts, records.hardware = core.slurm.expand_hosts(nodelist) or { nodelist }, {}
  local by_host = {}
  for index, host in ipairs(records.hosts) do
    records.hardware[index] = { host = host }
    by_host[host] = records.hardware[index]
  end
  for host, key, value in content:gmatch("\nfact (%S+) (%S+) ([^\n]*)") do
    if #records.hosts == 1 then
      -- A local job inside an allocation has two names for its one host.
      add_fact(records.hardware[1], key, value)
    elseif by_host[host] then
      add_fact(by_host[host], key, value)
    end
  end
end

---@param dir string
---@param status StatusRecord
---@return string? message  about a file that is shorter here than the job left it
local function shortfall(dir, status)
  for name, size in pairs(status.sizes) do
    local path = fs.absolute(name, dir)
    local seen = lfs.attributes(path, "size")
    if seen ~= size then
      fs.refresh(fs.dirname(path))
      seen = fs.size(path) or seen
    end
    if not seen or seen < size then
      local message = "the job wrote %d bytes to %s, and %d can be read here"
      return message:format(size, name, seen or 0)
    end
  end
end

---@param dir string
---@return StatusRecord? status, string? message
local function read_status(dir)
  local content = fs.read(dir .. "/.status")
  if not content then
    return nil
  end
  local status = M.parse_status(content)
  if not status then
    return nil, "its status record is cut short; is the disk full?"
  elseif status.attempt and status.attempt ~= dir:match("[^/]*$") then
    return nil, "its status record is a copy of another attempt's"
  end
  local message = shortfall(dir, status)
  if message then
    return nil, message
  end
  return status
end

local OUT_OF_MEMORY =
  { "oom.kill event", "tasks? [%d,-]+: Out Of Memory", "[Ee]xceeded %a* ?memory limit" }

---@param log string  something that Slurm wrote to
---@return boolean
function M.says_out_of_memory(log)
  return tables.any(OUT_OF_MEMORY, function(pattern)
    return log:find(pattern)
  end)
end

---@param dir string
---@return AttemptRecords
function M.inspect(dir)
  fs.refresh(fs.dirname(dir), dir)
  local records = { claimed = fs.kind(dir) == "directory" }
  if not records.claimed then
    return records
  end
  -- The status is read first, so that whatever is read after it is at least as new.
  records.status, records.shortfall = read_status(dir)
  read_start(records, fs.read(dir .. "/.started") or "")
  if not records.status or records.status.code ~= 0 then
    records.expired = fs.kind(dir .. "/.expired") ~= nil
    records.out_of_memory = M.says_out_of_memory(fs.read(dir .. "/stderr", -8192) or "")
  end
  return records
end

---@param dir string
---@return boolean has_status  which may not be whole yet
function M.has_status(dir)
  fs.refresh(fs.dirname(dir), dir)
  return fs.kind(dir .. "/.status") ~= nil
end

---Puts a plain file where the attempt's folder would be, so that a late job cannot claim the
---attempt. Unlike a check for the folder, this asks the file server and not a cache.
---@param dir string
---@return boolean fenced  false if a job came first
function M.fence(dir)
  local ok, message, code = fs.write(dir, "", { exclusive = true })
  if code == "EEXIST" then
    return fs.kind(dir) == "file"
  end
  return problem.check(ok, message, code)
end

return M
