-- Finds exactly one job, by id or by name and user.
local core = require "tidemark.core"
local jobs = require "tidemark.backend.slurm.jobs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local FIELDS = text.split(
  "ArrayJobID ArrayTaskID State Reason TimeLimit exit_code UserName Partition NodeList Name",
  " "
)

---@class QueueEntry  a job, or one element of an array
---@field id string  such as "812" or "812_3"
---@field job string  the id of the job or its array
---@field element? integer
---@field name? string
---@field user string
---@field state string
---@field reason? string
---@field partition? string
---@field hosts string[]
---@field limit_seconds? number  math.huge for no limit; absent while Slurm has set none
---@field exit? Exit  of its script

---@class Exit
---@field code integer
---@field signal integer

---@param written? string  "CODE:SIGNAL", or from squeue up to 22.05 the status as wait(2) gives it
---@return Exit?
function M.exit_of(written)
  local code, signal = (written or ""):match("^(%d+):(%d+)$")
  if code then
    return { code = tonumber(code), signal = tonumber(signal) }
  end
  local status = math.tointeger(tonumber(written))
  return status and { code = (status >> 8) & 0xff, signal = status & 0x7f }
end

local function entry_of(row)
  local job = problem.check(row.ArrayJobID, "squeue: a row has no job id", "ESLURM")
  local element = math.tointeger(tonumber(row.ArrayTaskID))
  return {
    id = element and ("%s_%d"):format(job, element) or job,
    job = job,
    element = element,
    name = row.Name,
    user = row.UserName,
    state = row.State or "UNKNOWN",
    reason = row.Reason,
    partition = row.Partition,
    hosts = core.slurm.expand_hosts(row.NodeList or "") or {},
    limit_seconds = core.slurm.duration(row.TimeLimit or ""),
    exit = M.exit_of(row.exit_code),
  }
end

---What the controller has, with jobs that ended in the last minutes.
---@param connection Connection
---@param filter string  a flag for squeue
---@param cluster? string
---@return QueueEntry[]
function M.entries(connection, filter, cluster)
  local rows, message, code =
    problem.catch(jobs.queue_rows, connection, FIELDS, { filter }, cluster)
  if not rows and message:find("Invalid job id specified", 1, true) then
    return {}
  end
  return tables.map(problem.check(rows, message, code), entry_of)
end

---@param entry QueueEntry
---@return boolean
function M.is_unfinished(entry)
  return not jobs.ENDED[entry.state]
end

---@class JobSelector
---@field id? string
---@field name? string
---@field user? string
---@field running? boolean
---@field cluster? string

local function describe(selector)
  local words = { selector.running and "running job" or "job" }
  if selector.id then
    words[#words + 1] = selector.id
  end
  if selector.name then
    words[#words + 1] = ("named '%s'"):format(selector.name)
  end
  if selector.user then
    words[#words + 1] = "of " .. selector.user
  end
  return table.concat(words, " ")
end

-- Names are compared here, since squeue's --name ignores case and splits at commas.
local function matches(selector, entry)
  if selector.name and entry.name ~= selector.name then
    return false
  elseif selector.user and entry.user ~= selector.user then
    return false
  elseif selector.id then
    -- squeue also answers with an array element that has this number as its raw id.
    return selector.id == entry.id or selector.id == entry.job
  end
  return M.is_unfinished(entry)
end

local function is_running(entry)
  return entry.state == "RUNNING"
end

local function filter_for(selector)
  if selector.id then
    return "--jobs=" .. selector.id
  elseif selector.user then
    return "--user=" .. selector.user
  end
  return "--me"
end

---Raises ENOJOB or EAMBIGUOUS unless exactly one job fits. An array is one job.
---@param connection Connection
---@param selector JobSelector
---@return QueueEntry[] entries  of that job
function M.find(connection, selector)
  local entries = M.entries(connection, filter_for(selector), selector.cluster)
  local fitting = tables.filter(entries, function(entry)
    return matches(selector, entry)
  end)
  local found = tables.group(fitting, tables.field("job"))
  if selector.running then
    found = tables.filter(found, function(job)
      return tables.any(job, is_running)
    end)
  end

  if #found == 0 then
    problem.raise("ENOJOB", ("there is no %s in the queue"):format(describe(selector)))
  elseif #found > 1 then
    local ids = tables.map(found, function(job)
      return job[1].job
    end)
    table.sort(ids)
    local message = "there is more than one %s (%s); give the id"
    problem.raise("EAMBIGUOUS", message:format(describe(selector), table.concat(ids, ", ")))
  end
  return found[1]
end

---Like `find`, for a job that is to be changed.
---@param connection Connection
---@param selector JobSelector
---@return QueueEntry[] entries  those that have not ended
function M.find_unfinished(connection, selector)
  local entries = M.find(connection, selector)
  local unfinished = tables.filter(entries, M.is_unfinished)
  if #unfinished == 0 then
    problem.raise("ENOJOB", ("job %s has already ended (%s)"):format(selector.id, entries[1].state))
  end
  return unfinished
end

---@class FoundJob
---@field id string
---@field name? string
---@field user string
---@field state string
---@field reason? string
---@field partition? string
---@field hosts string[]
---@field limit_seconds? number  absent if it has none
---@field cluster? string
---@field elements? FoundJob[]  of an array, whose other fields are those of its most active one

local function shown(entry, cluster)
  local job = tables.merge(entry, { cluster = cluster })
  job.job, job.element, job.exit = nil, nil, nil
  if job.limit_seconds == math.huge then
    job.limit_seconds = nil
  end
  return job
end

local function most_active(entries)
  local unsuccessful = tables.find(entries, function(entry)
    return entry.state ~= "COMPLETED"
  end)
  local unfinished = tables.find(entries, is_running) or tables.find(entries, M.is_unfinished)
  return unfinished or unsuccessful or entries[1]
end

---@param entries QueueEntry[]  of one job
---@param selector JobSelector  that found them
---@return FoundJob
function M.summary(entries, selector)
  local chosen = most_active(entries)
  local job = shown(chosen, selector.cluster)
  if chosen.element and selector.id ~= chosen.id then
    job.id = chosen.job
    job.elements = tables.map(entries, function(entry)
      return shown(entry, selector.cluster)
    end)
  end
  return job
end

return M
