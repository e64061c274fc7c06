-- Finds what Slurm allocated to a run's ended jobs. The controller is asked first, since the
-- accounting lags. Only the accounting knows of jobs that are forgotten, were requeued,
-- or lost nodes.
local jobs = require "tidemark.backend.slurm.jobs"
local problem = require "tidemark.util.problem"
local rounds = require "tidemark.backend.slurm.rounds"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Allocation  what a job held from one start to its end; the journal keeps these
---@field tres? string  absent if the job never started
---@field seconds integer
---@field start? integer
---@field limit_seconds? number  absent if it had none
---@field partition? string
---@field qos? string
---@field account? string
---@field user? string

M.FIELDS = text.split("tres seconds start limit_seconds partition qos account user", " ")

local RUN_FIELDS = tables.extend(tables.extend({ "restarts" }, jobs.IDENTITY), M.FIELDS)

---@class JobAllocations
---@field allocations? Allocation[]  absent if Slurm has no complete record of the job
---@field may_come? boolean  the cluster keeps accounts, which may yet hear of the job

---@param row core.JobRow  with `FIELDS`
---@return Allocation
function M.of_row(row)
  local allocation = {}
  for _, field in ipairs(M.FIELDS) do
    allocation[field] = row[field] ~= math.huge and row[field] or nil
  end
  return allocation
end

---A job that is cancelled after a requeue may get no further row.
---@param rows core.JobRow[]  the accounting's, one for each start of the job
---@param live? core.JobRow  the controller's
---@return boolean
local function is_complete(rows, live)
  local last = rows[#rows]
  if not last or last.state ~= "REQUEUED" then
    return #rows > (live and live.restarts or 0) and jobs.has_ended(last)
  elseif not live then
    return true
  end
  local ran_again = live.seconds > 0 and live.start ~= last.start
  return jobs.has_ended(live) and #rows >= live.restarts and not ran_again
end

---Raises if the controller does not answer.
---@param connection Connection
---@param folder Folder
---@param ended Attempt[]  one attempt of each job, all on the connection's cluster
---@return table<Attempt, JobAllocations> found  none for a job that has to be asked about again
---@return string? trouble  why the accounting did not answer
function M.of(connection, folder, ended)
  local queue = jobs.queue_of(connection, RUN_FIELDS, folder, ended)
  local found, others = {}, {}
  for _, attempt in ipairs(ended) do
    local live = jobs.rows_of(queue, attempt)[1]
    local submission = attempt.submission
    local has_shrunk = rounds.has_rounds(submission)
      and next(rounds.progress(folder, submission).lost)
    if live and jobs.has_ended(live) and live.restarts == 0 and not has_shrunk then
      found[attempt] = { allocations = { M.of_row(live) } }
    elseif not live or jobs.has_ended(live) or live.state == "COMPLETING" then
      others[#others + 1] = attempt
    end
  end

  local ids = tables.keys(tables.set(tables.map(jobs.submissions_of(others), tables.field("id"))))
  local flags = { "--allocations", "--duplicates" }
  local history, trouble = problem.catch(jobs.history_by_id, connection, RUN_FIELDS, ids, flags)
  local accounts = jobs.index(history or {}, folder, others)
  for _, attempt in ipairs(trouble and {} or others) do
    local live, rows = jobs.rows_of(queue, attempt)[1], jobs.rows_of(accounts, attempt)
    if is_complete(rows, live) then
      found[attempt] = { allocations = tables.map(rows, M.of_row) }
    elseif not live or not history and jobs.has_ended(live) then
      found[attempt] = { may_come = history ~= nil }
    end
  end
  return found, trouble
end

return M
