-- What became of an attempt, from what its backend says and what its folder shows. It touches
-- nothing, so it is tested without jobs.
local tables = require "tidemark.util.tables"
local units = require "tidemark.util.units"

local M = {}

---@class Cause: Conclusion
---@field fault? boolean  the cluster's doing, so worth a retry

---@class JobState  what a backend knows of an attempt's job
---@field phase "queued"|"running"|"ended"|"missing"  missing: no trace of it
---@field job? string
---@field found? { id: string, cluster?: string }  the submission's id
---@field why? string  it waits
---@field hopeless? Conclusion  it will never start, or never end
---@field cause? Cause  what ended it, other than its script
---@field state? string  the backend's word, for messages
---@field sound_until? number  a status that was written later may be the work of the kill
---@field restarts? integer
---@field uncertain? boolean  a query failed that might have told more
---@field peak_memory_bytes? integer

---@class Disturbance  what the launcher said in an attempt's output
---@field cause? Cause  what cut the command short, whatever the exit code
---@field launch_fault? Cause  why the command did not start, if no rank failed
---@field signalled? boolean

---@class Inspection: Evidence, Disturbance
---@field fenced? boolean  by a driver that died before saying so
---@field followed? boolean  its pack went on to the next trial

---@class Outcome: Cause
---@field status? string  absent with `waits` or `measure`
---@field waits? boolean  the job is over, but its folder may still change
---@field measure? boolean  it ran well, and its metrics decide
---@field unstarted? boolean  it holds only if the folder can be fenced

local SIGNALS = {
  [1] = "HUP",
  [2] = "INT",
  [4] = "ILL",
  [6] = "ABRT",
  [7] = "BUS",
  [8] = "FPE",
  [9] = "KILL, often for want of memory",
  [11] = "SEGV",
  [13] = "PIPE",
  [15] = "TERM",
}

---How long before a kill `sound_until` can lie.
local UNCLEAR_SECONDS = 2

local EXIT_HINTS = { [126] = " (cannot be run)", [127] = " (command not found)" }

local function failed(reason, message)
  return { status = "failed", reason = reason, message = message }
end

---Ranks that the launcher killed are not the cause.
local function first_to_fail(ranks)
  local function rank_order(rank)
    return (rank.code == 137 or rank.code == 143) and math.huge or rank.rank
  end
  local culprit = ranks[1]
  for _, rank in ipairs(ranks) do
    culprit = rank_order(rank) < rank_order(culprit) and rank or culprit
  end
  return culprit
end

---@param step StepRecord
---@return Outcome?
local function step_failure(step)
  local culprit = first_to_fail(step.ranks)
  if step.code == 0 and not culprit then
    return nil
  elseif step.limit and step.seconds >= step.limit then
    return failed("timeout", "stopped at its limit of " .. units.format_time(step.limit))
  end
  local code = culprit and culprit.code or step.code
  local who = culprit and ("rank %d on %s: "):format(culprit.rank, culprit.host) or ""
  if code > 128 and code <= 128 + 64 then
    local name = SIGNALS[code - 128] and (" (%s)"):format(SIGNALS[code - 128]) or ""
    return failed("signal", ("%skilled by signal %d%s"):format(who, code - 128, name))
  end
  return failed("exit", ("%sexit code %d%s"):format(who, code, EXIT_HINTS[code] or ""))
end

local STAGES = {
  { step = "prepare", reason = "setup", label = "loading modules or writing files failed: " },
  { step = "build", reason = "build", label = "the build failed: " },
  { step = "setup", reason = "setup", label = "setup failed: " },
  { step = "run", label = "" },
}

---A service can fail because the command has, so that is told too, unless it was stopped for it.
---@param status StatusRecord
---@return Conclusion
local function with_failure_of_run(status)
  local fault, run = assert(status.fault), status.steps.run
  local failure = run and run.code ~= 143 and step_failure(run)
  if not failure then
    return fault
  end
  return failed(fault.reason, ("%s; the command too: %s"):format(fault.message, failure.message))
end

---@param evidence Inspection
---@param end_of_job? Cause
---@return Outcome
local function from_status(evidence, end_of_job)
  local status = assert(evidence.status)
  if evidence.cause then
    return evidence.cause --[[@as Outcome]]
  elseif status.fault then
    return with_failure_of_run(status) --[[@as Outcome]]
  end
  for _, stage in ipairs(STAGES) do
    local failure = status.steps[stage.step] and step_failure(status.steps[stage.step])
    if failure and evidence.out_of_memory and stage.step == "run" then
      return failed("out_of_memory", "out of memory; " .. failure.message)
    elseif failure and evidence.launch_fault and #status.steps[stage.step].ranks == 0 then
      return evidence.launch_fault --[[@as Outcome]]
    elseif failure then
      return failed(stage.reason or failure.reason, stage.label .. failure.message)
    end
  end
  local lacked_memory = evidence.out_of_memory or (end_of_job or {}).reason == "out_of_memory"
  if status.code ~= 0 and status.steps.run and lacked_memory then
    -- srun can exit with 0 when Slurm has killed its tasks before any could report.
    return failed("out_of_memory", "out of memory; no rank reported its end")
  elseif status.code ~= 0 or not (status.steps.run or status.steps.build) then
    return failed("lost", "its status record does not show that the command ran")
  end
  local teardown = status.steps.teardown and step_failure(status.steps.teardown)
  return { measure = true, message = teardown and "teardown failed: " .. teardown.message }
end

local REQUEUED = {
  status = "failed",
  reason = "requeued",
  message = "Slurm requeued the job while this attempt ran",
  fault = true,
}

local EXPIRED = failed("timeout", "stopped at its time limit")
local CROWDED_OUT = { status = "pending", reason = "timeout", message = "its pack ran out of time" }
local AGAIN = { status = "pending" }
local WAIT = { waits = true }

local function lost(message)
  return { status = "failed", reason = "lost", message = message, fault = true }
end

local function unstarted(conclusion)
  return tables.merge(conclusion, { unstarted = true })
end

---@return Outcome
local function without_folder(attempt, job_state, is_overdue)
  local cause = job_state.cause
  if attempt.stopping then
    return unstarted(attempt.stopping)
  elseif cause and (attempt.position == 1 or cause.status == "cancelled") then
    return unstarted(cause)
  elseif cause or attempt.awaits then
    return unstarted(AGAIN)
  elseif not is_overdue then
    return WAIT
  end
  local message = "the job ended (%s) without starting the trial; "
    .. "can the compute nodes write to the run folder, and has it room?"
  return unstarted(lost(message:format(job_state.state or "no record")))
end

---@param cause? Cause
---@return Outcome
local function cut_short(attempt, cause, job_state, evidence, is_overdue)
  -- The victim in a pack is only one of its trials; the status of another may just be late.
  local may_be_late = not evidence.status and not is_overdue and (not cause or #attempt.job > 1)
  if evidence.expired then
    return EXPIRED
  elseif may_be_late then
    return WAIT
  elseif attempt.stopping then
    return attempt.stopping
  elseif cause and cause.reason == "timeout" and attempt.position > 1 then
    return CROWDED_OUT
  elseif cause then
    return cause --[[@as Outcome]]
  elseif evidence.status then
    return failed("signal", "the job was sent a signal from outside")
  end
  local state = job_state.state and (" (%s)"):format(job_state.state) or ""
  return lost(evidence.shortfall or ("the job ended%s and left no status record"):format(state))
end

---Whether the folder has to be looked at.
---@param attempt Attempt
---@param job_state JobState
---@return boolean
function M.may_be_over(attempt, job_state)
  return job_state.phase == "ended"
    or job_state.phase == "missing"
    or (job_state.restarts or 0) > 0
    or job_state.phase == "running" and #attempt.job > 1
end

---Slurm's clock cannot tell the last seconds before a kill from the kill. A pack can: the kill
---ends its script, so a success that was followed by another trial came before.
---@param evidence Inspection
---@param job_state JobState
local function is_sound(evidence, job_state)
  local status = evidence.status
  if not status or status.stopped then
    return false
  end
  local sound_until = job_state.sound_until or math.huge
  if evidence.followed and status.code == 0 and not evidence.signalled then
    sound_until = sound_until + UNCLEAR_SECONDS
  end
  return status.finished <= sound_until
end

---@param attempt Attempt
---@param job_state JobState
---@param evidence Inspection
---@param is_overdue boolean  the job has been over for longer than files can be late
---@return Outcome? outcome  nil while the job lives
function M.of(attempt, job_state, evidence, is_overdue)
  if is_sound(evidence, job_state) then
    return from_status(evidence, job_state.cause)
  end
  is_overdue = is_overdue and not job_state.uncertain
  if (evidence.restarts or math.huge) < (job_state.restarts or 0) then
    return cut_short(attempt, REQUEUED, job_state, evidence, is_overdue)
  elseif job_state.phase == "queued" or job_state.phase == "running" then
    return evidence.expired and EXPIRED or nil
  elseif evidence.claimed then
    return cut_short(attempt, job_state.cause, job_state, evidence, is_overdue)
  elseif job_state.phase == "missing" or evidence.fenced then
    return unstarted(attempt.stopping or AGAIN)
  end
  return without_folder(attempt, job_state, is_overdue)
end

return M
