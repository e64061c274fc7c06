-- Works out how an attempt ended, from its job's state and the records in its folder. This module
-- touches nothing, so it is tested without jobs.
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

---@alias TrialStatus "pending"|"passed"|"failed"|"cancelled"|"skipped"

---@class Outcome  how an attempt or a trial ends; "pending" means that it is to run again
---@field status TrialStatus
---@field reason? string
---@field message? string
---@field fault? boolean  the cluster is to blame, so it is worth a retry
---@field is_external? boolean  it is not the benchmark's fault, as with a signal from outside
---@field expected_failure? string  why it was known to fail, or the trial that it is skipped for
---@field unranked? string  why its values must not be compared with others
---@field warnings? string[]  reasons to doubt how its output was read
---@field score? SearchScore  its value to a search

---@class JobState  what a backend knows of an attempt's job
---@field phase "queued"|"running"|"ended"|"missing"  missing: the backend has no trace of it
---@field job? string
---@field found? { id: string, cluster?: string }  the submission's id
---@field why? string  why it waits
---@field hopeless? Outcome  set if it will never start, or never end
---@field cause? Outcome  what ended it, if that was not its script
---@field state? string  the backend's name for the state, for messages
---@field in_doubt? boolean  a kill has come or may be under way, and a status may be its effect
---@field sound_until? number  likewise for a status that was written later, by the job's own clock
---@field is_completing? boolean  its script is over or has been told to end
---@field restarts? integer
---@field is_suspended? boolean
---@field uncertain? boolean  a query failed that might have told more
---@field peak_memory_bytes? integer
---@field round? integer  of the attempt, in a job of rounds; the fields below are only for those
---@field is_ahead? boolean  that round has not begun
---@field is_late? boolean  an earlier round, or a part of one, has used some of the job's time
---@field is_over? boolean  that round has ended, whatever the job does next
---@field failure? Outcome  of the attempt, unless its script has passed
---@field unstarted? Outcome  of the attempt, if it has no folder
---@field hosts? string[]  that the running job still has

---@class LauncherReport  what the launcher, such as srun, wrote into an attempt's output
---@field cause? Outcome  what cut the command short, whatever the exit code
---@field launch_fault? Outcome  why the command did not start, if no rank failed
---@field lacks_tasks? boolean  some task could not be started
---@field signalled? boolean
---@field lacked_steps? boolean  the job had started as many steps as Slurm allows

---@class AttemptRecords: LauncherReport  with what the driver adds to those of job/records.lua
---@field last_errors? string  the end of its stderr, unless it passed
---@field sampled_dir? string  its folder, if it has telemetry and has not passed
---@field fenced? boolean  a driver fenced the folder, and died before it wrote the verdict
---@field followed? boolean  its pack went on to the next trial

---A trial that is only slow, or that passes unexpectedly, was measured as soundly as any other. To
---leave its values out would bias every median.
---@param ended { status: string, reason?: string }  a verdict, or a trial of some results
---@return boolean
function M.has_values(ended)
  local reason = ended.status == "failed" and ended.reason
  return ended.status == "passed" or reason == "expect" or reason == "unexpected_pass"
end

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

local EXIT_HINTS = { [126] = " (cannot be run)", [127] = " (library or command not found)" }

local function failed(reason, message)
  return { status = "failed", reason = reason, message = message }
end

---Returns the lowest rank that failed. Ranks that the launcher killed come last, since they are not
---the cause.
local function rank_to_blame(ranks)
  local function rank_order(rank)
    return (rank.code == 137 or rank.code == 143) and math.huge or rank.rank
  end
  local blamed = ranks[1]
  for _, rank in ipairs(ranks) do
    blamed = rank_order(rank) < rank_order(blamed) and rank or blamed
  end
  return blamed
end

---@param step StepRecord
---@return Outcome?
local function step_failure(step)
  local blamed = rank_to_blame(step.ranks)
  if step.code == 0 and not blamed then
    return nil
  elseif step.limit and (step.seconds or 0) >= step.limit then
    return failed("timeout", "stopped at its limit of " .. units.format_time(step.limit))
  end
  local code = blamed and blamed.code or step.code
  local who = blamed and ("rank %d on %s: "):format(blamed.rank, blamed.host) or ""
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

---A service can fail because the command did, so the command's failure is reported too. A command
---that was only stopped because of the service is not.
---@param status StatusRecord
---@return Outcome
local function with_failure_of_run(status)
  local fault, run = assert(status.fault), status.steps.run
  local failure = run and run.code ~= 143 and step_failure(run)
  if not failure then
    return fault
  end
  return failed(fault.reason, ("%s; the command too: %s"):format(fault.message, failure.message))
end

---@param records AttemptRecords
---@param end_of_job? Outcome
---@return Outcome
local function from_status(records, end_of_job)
  local status = assert(records.status)
  if records.cause then
    return records.cause
  elseif status.silence and status.fault and status.fault.reason == "hung" then
    return failed("hung", require("tidemark.run.engine.silence").message(status.silence))
  elseif status.fault then
    return with_failure_of_run(status)
  end
  for _, stage in ipairs(STAGES) do
    local failure = status.steps[stage.step] and step_failure(status.steps[stage.step])
    if failure and records.out_of_memory and stage.step == "run" then
      return failed("out_of_memory", "out of memory; " .. failure.message)
    elseif failure and records.launch_fault and #status.steps[stage.step].ranks == 0 then
      return records.launch_fault
    elseif failure then
      return failed(stage.reason or failure.reason, stage.label .. failure.message)
    end
  end
  local lacked_memory = records.out_of_memory or (end_of_job or {}).reason == "out_of_memory"
  if status.code ~= 0 and status.steps.run and lacked_memory then
    -- srun can exit with 0 when Slurm has killed its tasks before any could report.
    return failed("out_of_memory", "out of memory; no rank reported its end")
  elseif records.lacks_tasks and (status.has_tasks or status.code ~= 0) then
    -- srun can exit with 0 then, and the tasks that did start may have passed.
    return records.launch_fault or failed("lost", "srun could not start all of its tasks")
  elseif status.code ~= 0 or not (status.steps.run or status.steps.build) then
    return failed("lost", "its status record does not show that the command ran")
  end
  local teardown = status.steps.teardown and step_failure(status.steps.teardown)
  return { status = "passed", message = teardown and "teardown failed: " .. teardown.message }
end

---An acceptance check that lacks its tool has found nothing, and so has not failed.
---@param outcome Outcome  of such a check
---@param records AttemptRecords
---@return Outcome
function M.unless_untested(outcome, records)
  local errors = outcome.reason == "exit" and records.last_errors or ""
  local why = errors:match("not tested: ([^\n]+)")
  if not why and outcome.reason == "exit" and assert(outcome.message):find("exit code 12[67]") then
    why = errors:match("[^\n]*not found") or errors:match("([^\n]+)%s*$") or outcome.message
  end
  return why and { status = "skipped", reason = "untested", message = text.printable(why) }
    or outcome
end

local REQUEUED = {
  status = "failed",
  reason = "requeued",
  message = "Slurm requeued the job while this attempt ran",
  fault = true,
}

local EXPIRED = failed("timeout", "stopped at its time limit")
local SIGNALLED = failed("signal", "the job was sent a signal from outside")
SIGNALLED.is_external = true
local PACK_EXPIRED =
  { status = "pending", reason = "timeout", message = "its pack ran out of time" }
local OUT_OF_STEPS = { status = "pending", message = "its job could start no more steps" }
local AGAIN = { status = "pending" }

---A precaution is what the driver must do before it writes a verdict. "wait" says that the job is
---over but its folder may still change. "fence" says that a file must first be put in the place of
---the attempt's folder, so that no job can start the attempt later.
---@alias Precaution "wait"|"fence"

local function lost(message)
  return { status = "failed", reason = "lost", message = message, fault = true }
end

---Returns the outcome of an attempt whose job ended before it made the attempt's folder.
---@return Outcome?, Precaution
local function without_folder(attempt, job_state, is_overdue)
  local cause = job_state.cause
  if attempt.stopping then
    return attempt.stopping, "fence"
  elseif
    cause and (attempt.position == 1 and not job_state.is_late or cause.status == "cancelled")
  then
    return cause, "fence"
  elseif cause or attempt.awaits then
    return AGAIN, "fence"
  elseif job_state.unstarted then
    return job_state.unstarted, "fence"
  elseif not is_overdue then
    return nil, "wait"
  end
  local message = "the job ended (%s) without starting the trial; "
    .. "can the compute nodes write to the run folder, and has it room?"
  return lost(message:format(job_state.state or "no record")), "fence"
end

---Returns the outcome of an attempt that started, and has no status record that can be relied on.
---@param cause? Outcome
---@return Outcome?, Precaution?
local function cut_short(attempt, cause, job_state, records, is_overdue)
  -- Only one trial of a pack is hit by the kill; the status of another may just be late.
  local is_in_turn = #attempt.job > 1 and not job_state.round
  local may_be_late = not records.status and not is_overdue and (not cause or is_in_turn)
  -- The first round has had a trial's whole time, but some of its trials may not have needed that.
  local has_finished = job_state.round and records.status and not records.status.stopped
  local may_have_lacked_time = is_in_turn and attempt.position > 1
    or job_state.is_late
    or has_finished
  if records.expired then
    return EXPIRED
  elseif may_be_late then
    return nil, "wait"
  elseif attempt.stopping then
    return attempt.stopping
  elseif cause and cause.reason == "timeout" and may_have_lacked_time then
    return PACK_EXPIRED
  elseif cause then
    return cause
  elseif records.status then
    return SIGNALLED
  end
  local state = job_state.state and (" (%s)"):format(job_state.state) or ""
  return lost(records.shortfall or ("the job ended%s and left no status record"):format(state))
end

---Tells whether the attempt's folder has to be read.
---@param attempt Attempt
---@param job_state JobState
---@return boolean
function M.may_be_over(attempt, job_state)
  return job_state.phase == "ended"
    or job_state.phase == "missing"
    or (job_state.restarts or 0) > 0
    or job_state.is_over
    or job_state.phase == "running" and #attempt.job > 1 and not job_state.round
end

---@param records AttemptRecords
---@param job_state JobState
local function was_requeued(records, job_state)
  return (records.restarts or math.huge) < (job_state.restarts or 0)
end

---Tells whether the launcher's messages in the attempt's output can decide its outcome.
---@param job_state JobState
---@return boolean
function M.may_be_killed(job_state)
  return job_state.in_doubt or job_state.cause ~= nil or (job_state.restarts or 0) > 0
end

---A status that was written around a kill may be an effect of it, and then does not count. The
---clocks of the node and the controller cannot tell which came first. The status came first if the
---pack went on to its next trial, since a kill would have ended the pack.
---@param records AttemptRecords
---@param job_state JobState
local function has_reliable_status(records, job_state)
  local status = records.status
  if not status or status.stopped or records.signalled and M.may_be_killed(job_state) then
    return false
  elseif job_state.in_doubt and not records.followed and not was_requeued(records, job_state) then
    return false
  end
  return not job_state.sound_until or status.finished <= job_state.sound_until
end

---@param attempt Attempt
---@param job_state JobState
---@param records AttemptRecords
---@param is_overdue boolean  the job has been over for longer than files can be late
---@return Outcome? outcome  nil if it is not known yet; "passed" is still subject to the metrics
---@return Precaution?
function M.of(attempt, job_state, records, is_overdue)
  local by_status = has_reliable_status(records, job_state)
    and from_status(records, job_state.cause)
  if by_status and by_status.status == "passed" then
    return by_status
  elseif job_state.failure then
    return job_state.failure, not records.claimed and "fence" or nil
  elseif by_status then
    return records.lacked_steps and job_state.is_late and OUT_OF_STEPS or by_status
  end
  is_overdue = is_overdue and not job_state.uncertain
  if was_requeued(records, job_state) then
    return cut_short(attempt, REQUEUED, job_state, records, is_overdue)
  elseif job_state.phase == "queued" or job_state.phase == "running" and not job_state.is_over then
    return records.expired and EXPIRED or nil
  elseif records.claimed then
    return cut_short(attempt, job_state.cause, job_state, records, is_overdue)
  elseif job_state.phase == "missing" or records.fenced then
    return attempt.stopping or AGAIN, "fence"
  end
  return without_folder(attempt, job_state, is_overdue)
end

return M
