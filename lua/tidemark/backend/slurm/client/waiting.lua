-- Waits for a job and finds out how it ended. `sbatch --wait` is no use for this: it exits with 0
-- for a job that was cancelled in the queue or that the controller has forgotten.
local core = require "tidemark.core"
local jobs = require "tidemark.backend.slurm.jobs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

local SHORTEST_PAUSE, LONGEST_PAUSE = 0.5, 30

---The accounting may learn of a job's end this long after the controller has forgotten it.
local ACCOUNTING_LAG = 60

local FIELDS = { "exit_code", "reason" }

---@class JobEnd
---@field state string
---@field exit_code integer  128 + N after signal N; never 0 unless the job completed
---@field ok boolean

---@class WaitProgress
---@field endings table<string, JobEnd|false>  by element, which the controller forgets one by one
---@field is_array? boolean
---@field forgotten_at? number
---@field note string  the job's last known state, for a message

---@param row core.JobRow
---@return JobEnd|false ending  false while the job has not ended
local function ending_of(row)
  if not jobs.has_ended(row) or not row.exit_code then
    return false
  end
  local code = row.exit_code == 0 and row.state ~= "COMPLETED" and 1 or row.exit_code
  return { state = row.state, exit_code = code, ok = code == 0 }
end

---@return JobEnd? ending  nil unless every element has one
local function highest_code(endings)
  local found
  for _, ending in tables.sorted_pairs(endings) do
    if not ending then
      return nil
    elseif not found or ending.exit_code > found.exit_code then
      found = ending
    end
  end
  return found
end

---Adds the endings that the controller did not give.
local function ask_accounting(connection, id, endings)
  local rows = jobs.history_by_id(connection, { "exit_code" }, { id }, { "--allocations" })
  for _, row in ipairs(problem.check(rows, "the cluster keeps no accounts", "ENOACCOUNTS")) do
    endings[row.id] = endings[row.id] or ending_of(row)
  end
end

---@return JobEnd? ending  nil while the accounting may yet catch up
local function final_ending(connection, id, progress)
  -- An array may have had more elements than were ever seen here.
  if highest_code(progress.endings) and not progress.is_array then
    return highest_code(progress.endings)
  end
  local _, message, code = problem.catch(ask_accounting, connection, id, progress.endings)
  local found = highest_code(progress.endings)
  progress.forgotten_at = progress.forgotten_at or core.system.monotonic()
  progress.note = "the controller does not know all of it"

  local waited = core.system.monotonic() - progress.forgotten_at
  if not found and (code == "ENOACCOUNTS" or waited > ACCOUNTING_LAG) then
    local why = message or "the accounting has no record of its end"
    problem.raise("ELOST", ("job %s is gone, with no exit code: %s"):format(id, why))
  end
  return found
end

---@return JobEnd? ending  nil while the job goes on
local function poll(connection, id, progress)
  local is_over = true
  for _, row in ipairs(jobs.queue_by_id(connection, FIELDS, { id })) do
    progress.endings[row.id] = ending_of(row)
    progress.is_array = progress.is_array or row.id ~= id
    if not jobs.has_ended(row) then
      is_over = false
      progress.note = ("it is %s (%s)"):format(row.state, row.reason or "no reason given")
    end
  end
  if is_over then
    return final_ending(connection, id, progress)
  end
end

---Waiting goes on while the controller or the executor is down, since that says nothing of the job.
---@param connection Connection
---@param id string
---@param seconds? number  by default no deadline
---@return JobEnd ending  of an array, that of the element with the highest code
function M.wait(connection, id, seconds)
  local began = core.system.monotonic()
  local progress = { endings = {}, note = "" }
  while true do
    local found, message, code = problem.catch(poll, connection, id, progress)
    if found then
      return found
    elseif code == "ELOST" or code == "ENOSLURM" then
      problem.raise(code, message)
    end

    local waited = core.system.monotonic() - began
    local left = (seconds or math.huge) - waited
    if left <= 0 then
      local note = message or progress.note
      problem.raise("ETIMEDOUT", ("job %s has not ended: %s"):format(id, note))
    end
    core.process.wait({}, math.min(left, LONGEST_PAUSE, SHORTEST_PAUSE + waited / 10))
    if connection.on_wait then
      connection.on_wait()
    end
  end
end

return M
