-- Waits for a job and finds out how it ended. `sbatch --wait` is no use for this: it exits with 0
-- for a job that was cancelled in the queue or that the controller has forgotten.
local core = require "tidemark.core"
local jobs = require "tidemark.backend.slurm.jobs"
local lookup = require "tidemark.backend.slurm.client.lookup"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

local SHORTEST_PAUSE, LONGEST_PAUSE = 0.5, 30

---The accounting may learn of a job's end this long after the controller has forgotten it.
local ACCOUNTING_PATIENCE = 60

local ACCOUNTING_FIELDS = { "JobID", "State", "ExitCode" }

---@class Ending
---@field state string
---@field exit_code integer  128 + N after signal N; never 0 unless the job completed
---@field ok boolean

---@class WaitProgress
---@field endings table<string, Ending|false>  by element, which the controller forgets one by one
---@field is_array? boolean
---@field forgotten_at? number
---@field note string  how the job stood when last asked

---@param state string
---@param exit? Exit
---@return Ending|false ending  false while it has none
local function ending_of(state, exit)
  if not jobs.ENDED[state] or not exit then
    return false
  end
  local code = exit.code
  if exit.signal > 0 then
    code = 128 + exit.signal
  elseif code == 0 and state ~= "COMPLETED" then
    code = 1
  end
  return { state = state, exit_code = code, ok = code == 0 }
end

---@return Ending? ending  nil unless every element has one
local function worst(endings)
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

local function element_ids(written)
  local id = core.slurm.job_id(written)
  if not id or not id.elements then
    return { written }
  end
  return tables.map(id.elements, function(element)
    return ("%s_%d"):format(id.job, element)
  end)
end

---Fills in what the controller did not tell.
local function ask_accounting(connection, job, endings)
  local filters = { "--allocations", "--jobs=" .. job.id }
  local rows = jobs.history_rows(connection, ACCOUNTING_FIELDS, filters, job.cluster)
  for _, row in ipairs(problem.check(rows, "the cluster keeps no accounts", "ENOACCOUNTS")) do
    local ending = ending_of(jobs.state_in(row), lookup.exit_of(row.ExitCode))
    for _, id in ipairs(element_ids(row.JobID or "")) do
      endings[id] = endings[id] or ending
    end
  end
end

---@return Ending? ending  nil while the accounting may yet catch up
local function conclude(connection, job, progress)
  -- An array may have had more elements than were ever seen here.
  if worst(progress.endings) and not progress.is_array then
    return worst(progress.endings)
  end
  local _, message, code = problem.catch(ask_accounting, connection, job, progress.endings)
  local found = worst(progress.endings)
  progress.forgotten_at = progress.forgotten_at or core.system.monotonic()
  progress.note = "the controller does not know all of it"

  local waited = core.system.monotonic() - progress.forgotten_at
  if not found and (code == "ENOACCOUNTS" or waited > ACCOUNTING_PATIENCE) then
    local why = message or "the accounting has no record of its end"
    problem.raise("ELOST", ("job %s is gone, with no exit code: %s"):format(job.id, why))
  end
  return found
end

---@return Ending? ending  nil while the job goes on
local function look(connection, job, progress)
  local is_over = true
  for _, entry in ipairs(lookup.entries(connection, "--jobs=" .. job.id, job.cluster)) do
    progress.endings[entry.id] = ending_of(entry.state, entry.exit)
    progress.is_array = progress.is_array or entry.id ~= job.id
    if lookup.is_unfinished(entry) then
      is_over = false
      progress.note = ("it is %s (%s)"):format(entry.state, entry.reason or "no reason given")
    end
  end
  if is_over then
    return conclude(connection, job, progress)
  end
end

---Outlasts a controller or an executor that is down: a failed query says nothing about a job.
---@param connection Connection
---@param job { id: string, cluster?: string }
---@param seconds? number  by default no deadline
---@return Ending ending  of an array, that of the element with the highest code
function M.wait(connection, job, seconds)
  local began = core.system.monotonic()
  local progress = { endings = {}, note = "" }
  while true do
    local found, message, code = problem.catch(look, connection, job, progress)
    if found then
      return found
    elseif code == "ELOST" or code == "ENOSLURM" then
      problem.raise(code, message)
    end

    local waited = core.system.monotonic() - began
    local left = (seconds or math.huge) - waited
    if left <= 0 then
      local note = message or progress.note
      problem.raise("ETIMEDOUT", ("job %s has not ended: %s"):format(job.id, note))
    end
    core.process.wait({}, math.min(left, LONGEST_PAUSE, SHORTEST_PAUSE + waited / 10))
    if connection.on_wait then
      connection.on_wait()
    end
  end
end

return M
