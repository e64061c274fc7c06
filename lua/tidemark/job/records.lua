-- Reads what a job script leaves in its attempt's folder.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local lfs = require "lfs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local LATEST_TIME = 1e12
local UPTIME_ERROR = 0.02

---@class StepRecord
---@field code integer
---@field seconds? number  nil if the clock stepped, and the job kept no other time
---@field limit? number
---@field ranks { rank: integer, code: integer, host: string }[]  those that failed

---@class RankOutput
---@field rank integer
---@field offset integer
---@field size integer

---@class OutputByRank: RankOutput[]  of the ranks that printed
---@field file string  that holds it

---@class SilentRank
---@field rank integer
---@field host string
---@field state "idle"|"busy"|"never"|"ended"  busy: its last report said that it was still printing
---@field seconds number  since it last printed

---@class SilenceRecord  how things stood when a trial was found to hang
---@field limit number  seconds
---@field tick number  seconds between two looks at the output
---@field ranks table<integer, SilentRank>  by rank
---@field has_output? boolean  some had reached the job script
---@field has_survivors? boolean  it is not certain that all its processes were killed

---@class StatusRecord
---@field has_tasks? boolean  the script launched the run as tasks
---@field silence? SilenceRecord
---@field steps table<string, StepRecord>
---@field sizes table<string, integer>
---@field digests table<string, { size: integer, sha256: string }>  of files outside the folder
---@field by_rank table<string, OutputByRank>  for stdout and stderr, if there were several ranks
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

---The time of day is finer than the uptime, which counts only if the two disagree.
---@param by_clock number
---@param hundredths string  of uptime; empty in a folder of 0.1.0
---@return number?
local function duration(by_clock, hundredths)
  local by_uptime = hundredths ~= "" and integer(hundredths) / 100 or nil
  if by_clock < 0 or by_uptime and math.abs(by_clock - by_uptime) > UPTIME_ERROR then
    return by_uptime
  end
  return math.floor(by_clock * 1e6 + 0.5) / 1e6
end

function STATUS_LINES.step(status, rest)
  local name, code, began, ended, limit, uptime =
    rest:match("^(%a+) (%d+) (%S+) (%S+) (%S+) ?(%d*)$")
  if not name or has_result(status, name) or not seconds(began) or not seconds(ended) then
    return
  end
  local elapsed = duration(seconds(ended) - seconds(began), uptime)
  local step = { code = integer(code), seconds = elapsed, ranks = {} }
  if limit ~= "0" then
    step.limit = seconds(limit)
  end
  status.steps[name] = step
end

function STATUS_LINES.rank(status, rest)
  local name, rank, code, host = rest:match("^(%a+) (%d+) (%d+) (%S*)$")
  status.has_tasks = status.has_tasks or name == "run" or nil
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

function STATUS_LINES.digest(status, rest)
  local size, sha256, name = rest:match("^(%d+) (%x+)  %- (.+)$")
  if size then
    status.digests[name] = { size = integer(size), sha256 = sha256 }
  end
end

---`tail -v` joined the ranks' files, and put a heading before each.
function STATUS_LINES.output(status, rest)
  local name, stream, rank, size = rest:match("^(%.(std%a+)%.rank(%d+)) (%d+)$")
  if not name or #size > 15 then
    return
  end
  local ranks = status.by_rank[stream] or { file = ("." .. stream .. ".by-rank") }
  local last = ranks[#ranks]
  local offset = (last and last.offset + last.size + 1 or 0) + #("==> %s <==\n"):format(name)
  ranks[#ranks + 1] = { rank = integer(rank), offset = offset, size = integer(size) }
  status.by_rank[stream] = ranks
end

---No such file is kept if one rank alone printed, since the stream itself is then that rank's.
---@param status StatusRecord
local function settle_ranks(status)
  for stream, ranks in pairs(status.by_rank) do
    local last = ranks[#ranks]
    if #ranks == 1 then
      ranks.file, last.offset, last.size = stream, 0, status.sizes[stream] or math.maxinteger
    elseif not status.fault then
      -- The fault may be that this file could not be written.
      status.sizes[ranks.file] = last.offset + last.size
    end
  end
end

function STATUS_LINES.fault(status, rest)
  local reason, message = rest:match("^([%a_]+) (.*)$")
  -- The other ranks hang if the kernel kills one, and that is found only after they were stopped.
  local explains_hang = reason == "out_of_memory" and (status.fault or {}).reason == "hung"
  if reason and not status.fault or explains_hang then
    status.fault = { status = "failed", reason = reason, message = message }
  end
end

function STATUS_LINES.silence(status, rest)
  local limit = seconds(rest)
  status.silence = status.silence or limit and { limit = limit / 100, tick = 1, ranks = {} }
end

local RANK_STATES = tables.set({ "idle", "busy", "never", "ended" })

function STATUS_LINES.silent(status, rest)
  local rank, host, state, time = rest:match("^(%d+) (%S+) (%a+) (%d+)$")
  if status.silence and RANK_STATES[state] and seconds(time) then
    status.silence.ranks[integer(rank)] =
      { rank = integer(rank), host = host, state = state, seconds = seconds(time) / 100 }
  end
end

function STATUS_LINES.heard(status, rest)
  local has_output, tick = rest:match("^([01]) (%d%d?%d?)$")
  if status.silence and tick then
    status.silence.has_output, status.silence.tick = has_output == "1", integer(tick) / 100
  end
end

function STATUS_LINES.survivors(status)
  if status.silence then
    status.silence.has_survivors = true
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
  local status = { steps = {}, sizes = {}, digests = {}, by_rank = {}, stopped = false }
  status.code, status.finished = integer(code), seconds(finished)
  for word, rest in content:gmatch("(%S+) ?([^\n]*)\n") do
    if STATUS_LINES[word] then
      STATUS_LINES[word](status, rest)
    end
  end
  settle_ranks(status)
  return status
end

---amd-smi prints lines of `NAME: value`. So does rocm-smi, with `GPU[0] :` before those of a GPU.
---@param facts { gpus?: string[], driver?: string }
---@param line string
function M.add_amd_fact(facts, line)
  local name, value = line:gsub("^GPU%[%d+%]%s*:%s*", ""):match("^([%a_ ]+):%s*(%S.-)%s*$")
  name = name and value ~= "N/A" and name:lower()
  if name == "market_name" or name == "card series" then
    facts.gpus = tables.extend(facts.gpus or {}, { value })
  elseif name == "version" or name == "driver_version" or name == "driver version" then
    facts.driver = value
  end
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
  elseif key == "amd" then
    M.add_amd_fact(facts, value)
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
    records.last_errors = fs.read(dir .. "/stderr", -8192) or ""
    records.out_of_memory = M.says_out_of_memory(records.last_errors)
    records.sampled_dir = fs.kind(dir .. "/.telemetry") and dir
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
