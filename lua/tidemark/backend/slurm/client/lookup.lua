-- Finds exactly one job, by id or by name and user.
local jobs = require "tidemark.backend.slurm.jobs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

local FIELDS = { "name", "user", "reason", "partition", "hosts", "limit_seconds" }

local function is_unfinished(row)
  return not jobs.has_ended(row)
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

---Names are compared here, since squeue's --name ignores case and splits at commas.
local function matches(selector, row)
  if selector.name and row.name ~= selector.name then
    return false
  elseif selector.user and row.user ~= selector.user then
    return false
  elseif selector.id then
    -- squeue also answers with an array element that has this number as its raw id.
    return selector.id == row.id or selector.id == row.job
  end
  return is_unfinished(row)
end

local function is_running(row)
  return row.state == "RUNNING"
end

---Raises ENOJOB or EAMBIGUOUS unless exactly one job fits. An array is one job.
---@param connection Connection
---@param selector JobSelector
---@return core.JobRow[] rows  of that job
function M.find(connection, selector)
  local owner = selector.user and "--user=" .. selector.user or "--me"
  local rows = selector.id and jobs.queue_by_id(connection, FIELDS, { selector.id })
    or jobs.queue(connection, FIELDS, { owner })
  local fitting = tables.filter(rows, function(row)
    return matches(selector, row)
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
---@return core.JobRow[] rows  those that have not ended
function M.find_unfinished(connection, selector)
  local rows = M.find(connection, selector)
  local unfinished = tables.filter(rows, is_unfinished)
  if #unfinished == 0 then
    problem.raise("ENOJOB", ("job %s has already ended (%s)"):format(selector.id, rows[1].state))
  end
  return unfinished
end

---@class FoundJob  a job as users get it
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

---@param row core.JobRow
---@param cluster? string
---@return FoundJob
local function found_job(row, cluster)
  local job = tables.merge(row, { cluster = cluster })
  job.job, job.element = nil, nil
  if job.limit_seconds == math.huge then
    job.limit_seconds = nil
  end
  return job
end

local function most_active(rows)
  local unsuccessful = tables.find(rows, function(row)
    return row.state ~= "COMPLETED"
  end)
  local unfinished = tables.find(rows, is_running) or tables.find(rows, is_unfinished)
  return unfinished or unsuccessful or rows[1]
end

---@param rows core.JobRow[]  of one job
---@param selector JobSelector  that found them
---@return FoundJob
function M.summary(rows, selector)
  local chosen = most_active(rows)
  local job = found_job(chosen, selector.cluster)
  if chosen.element and selector.id ~= chosen.id then
    job.id = chosen.job
    job.elements = tables.map(rows, function(row)
      return found_job(row, selector.cluster)
    end)
  end
  return job
end

return M
