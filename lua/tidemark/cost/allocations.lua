-- Finds what Slurm allocated to a run's ended jobs. The controller is asked first, since the
-- accounting lags; only the accounting knows of jobs that are forgotten or were requeued.
local allocations = require "tidemark.backend.slurm.allocations"
local jobs = require "tidemark.backend.slurm.jobs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

local MOST_NAMES = 1000

---@class Bill
---@field allocations? Allocation[]  absent if Slurm has no whole record of the job
---@field may_come? boolean  the cluster keeps accounts, which may yet hear of it

local function key_of(name, element)
  return ("%s %d"):format(name, element)
end

---@param rows AllocationRow[]
---@return fun(job: Attempt[]): AllocationRow[]
local function indexed(rows)
  local index = {}
  for _, row in ipairs(rows) do
    local key = key_of(row.name, row.element)
    index[key] = tables.extend(index[key] or {}, { row })
  end
  return function(job)
    return index[key_of(job[1].submission.name, job[1].element)] or {}
  end
end

---@param ended Attempt[][]
---@param field "name"|"id"
---@return string[]
local function of_submissions(ended, field)
  return tables.keys(tables.set(tables.map(ended, function(job)
    return job[1].submission[field]
  end)))
end

---A job that is cancelled after a requeue may get no further row.
---@param rows AllocationRow[]
---@param live? AllocationRow
local function is_whole(rows, live)
  local last = rows[#rows]
  if not last or last.state ~= "REQUEUED" then
    return #rows > (live and live.restarts or 0) and jobs.ENDED[last.state]
  elseif not live then
    return true
  end
  local ran_again = live.allocation.seconds > 0 and live.allocation.start ~= last.allocation.start
  return jobs.ENDED[live.state] and #rows >= live.restarts and not ran_again
end

---Raises if the controller does not answer.
---@param connection Connection
---@param uid integer
---@param ended Attempt[][]  jobs of one cluster
---@param cluster? string
---@return table<Attempt[], Bill> bills  none for a job that has to be asked about again
---@return string? trouble  with the accounting
function M.of(connection, uid, ended, cluster)
  local names, filters = of_submissions(ended, "name"), { "--user=" .. uid }
  filters[2] = #names <= MOST_NAMES and "--name=" .. table.concat(names, ",") or nil
  local in_queue = indexed(allocations.in_queue(connection, filters, cluster))
  local bills, others = {}, {}
  for _, job in ipairs(ended) do
    local live = in_queue(job)[1]
    if live and jobs.ENDED[live.state] and live.restarts == 0 then
      bills[job] = { allocations = { live.allocation } }
    elseif not live or jobs.ENDED[live.state] or live.state == "COMPLETING" then
      others[#others + 1] = job
    end
  end

  local rows, trouble =
    problem.catch(allocations.in_accounts, connection, of_submissions(others, "id"), cluster)
  local in_accounts = indexed(rows or {})
  for _, job in ipairs(trouble and {} or others) do
    local live = in_queue(job)[1]
    if is_whole(in_accounts(job), live) then
      bills[job] = { allocations = tables.map(in_accounts(job), tables.field("allocation")) }
    elseif not live or not rows and jobs.ENDED[live.state] then
      bills[job] = { may_come = rows ~= nil }
    end
  end
  return bills, trouble
end

return M
