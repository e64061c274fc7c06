-- Writes a verdict for each open attempt whose outcome is known.
local expected_failure = require "tidemark.run.engine.expected_failure"
local outcomes = require "tidemark.run.engine.outcome"
local pairing = require "tidemark.run.engine.pairing"
local precision = require "tidemark.run.engine.precision"
local tables = require "tidemark.util.tables"

local M = {}

local RAN_AFTER_FAILURE =
  { status = "pending", message = "it ran after something that did not pass" }
local RAN_TOO_EARLY =
  { status = "pending", message = "it ran before all that it follows had ended" }

---@param job_state JobState
---@param records AttemptRecords
local function detail_of(job_state, records)
  local status = records.status or { steps = {} }
  local step = status.steps.run or status.steps.build
  local dir = records.sampled_dir
  local heat = dir
    and require("tidemark.run.measure.telemetry").heat_of_failure(dir, records.hosts or {})
  return {
    warnings = heat and { heat },
    hosts = records.hosts,
    hardware = records.hardware,
    seconds = step and step.seconds,
    peak_memory_bytes = status.peak_memory_bytes or job_state.peak_memory_bytes,
  }
end

---Tells whether the attempts that a job waited for in the queue are the last of their trials. If
---one of those trials is tried again, the job ran too early and its result does not count.
---@param earlier? Attempt[]
---@param must_pass boolean
---@return boolean? holds  nil while one of them is open
local function are_final(earlier, must_pass)
  for _, attempt in ipairs(earlier or {}) do
    local trial = attempt.trial
    if attempt.is_open then
      return nil
    elseif trial.status == "pending" or trial.serial ~= attempt.serial then
      return false
    elseif must_pass and trial.status ~= "passed" then
      return false
    end
  end
  return true
end

---Decides on an attempt whose script ran without an error.
---@param driver Driver
---@param attempt Attempt
---@param detail table  gains the metrics
---@return Outcome? outcome  nil if it cannot be judged yet, or not by this driver
local function judge(driver, attempt, detail)
  local has_what_it_needs = are_final(attempt.awaits, true)
  local is_in_order = are_final(attempt.submission.follows, false)
  if has_what_it_needs == nil or is_in_order == nil then
    return nil
  elseif not has_what_it_needs then
    return RAN_AFTER_FAILURE
  elseif not is_in_order then
    return RAN_TOO_EARLY
  elseif attempt.trial.kind ~= "trial" then
    return { status = "passed" }
  end
  local outcome, metrics = driver.measure(attempt.trial, attempt.serial, detail)
  detail.metrics, attempt.is_unjudged = metrics, not outcome
  detail.unranked, detail.warnings = outcome and outcome.unranked, outcome and outcome.warnings
  return outcome
end

---@param driver Driver
---@param attempt Attempt
---@param of_script Outcome
---@param records AttemptRecords
local function record_verdict(driver, attempt, of_script, records)
  local trial, job_state = attempt.trial, assert(attempt.job_state)
  local detail = detail_of(job_state, records)
  local outcome = of_script.status ~= "passed" and of_script or judge(driver, attempt, detail)
  if not outcome then
    return
  elseif records.claimed then
    if trial.kind == "trial" and (trial.member.policy or driver.policy).is_acceptance then
      outcome = outcomes.unless_untested(outcome, records)
    end
    outcome = expected_failure.apply(outcome, trial, driver.unit_of(trial).expected_failure)
  end
  local status, fault = outcome.status, outcome.fault
  if fault and trial.faults < (trial.member.policy or driver.policy).retries then
    status = "pending"
  end
  if status == "pending" and attempt.stopping then
    status = attempt.stopping.status
    outcome = status == "skipped" and attempt.stopping or outcome
  end
  local target = outcomes.has_values(outcome) and trial.siblings and trial.member.precision
  local allocation, turn
  if trial.turns then
    allocation, turn = pairing.turn_of(attempt, records, driver.is_local)
  end
  driver:record({
    event = "verdict",
    trial = trial.id,
    serial = attempt.serial,
    status = status,
    reason = outcome.reason,
    message = outcome.reason == "timeout" and attempt.overdue
      or outcome.message
      or of_script.message,
    score = outcome.score,
    expected_failure = outcome.expected_failure,
    is_external = outcome.is_external,
    counts = records.claimed or fault or nil,
    fault = fault,
    job = job_state.job,
    allocation = allocation,
    turn = turn,
    watched = target and precision.watched(target, detail) or nil,
    evidence = trial.hosts
      and require("tidemark.run.engine.diagnosis.evidence").of(driver, attempt, outcome, detail),
    detail = records.claimed and detail or nil,
  })
  local lacks_peak = records.claimed and not detail.peak_memory_bytes
  if lacks_peak and driver.session.peaks and #attempt.job == 1 and not job_state.round then
    table.insert(driver.lacking_peak, {
      trial = trial.id,
      serial = attempt.serial,
      job = job_state.job,
      cluster = attempt.submission.cluster,
    })
  end
end

---@param driver Driver
---@param attempt Attempt
---@return "gone"|"missed"|nil event  to write for it, if its job is over and it has no verdict yet
local function examine(driver, attempt)
  local job_state = assert(attempt.job_state)
  attempt.is_running = job_state.phase == "running" and not job_state.is_ahead
  if not outcomes.may_be_over(attempt, job_state) then
    return nil
  elseif job_state.phase == "missing" and not attempt.missed then
    -- The submission may still have been on its way when the backend was asked.
    return "missed"
  end
  local records = driver.inspect(attempt)
  attempt.is_running = records.claimed
  local waited = attempt.gone_at and driver.now() - attempt.gone_at or 0
  local is_overdue = waited >= driver.session.patience
  local outcome, precaution = outcomes.of(attempt, job_state, records, is_overdue)
  if precaution == "wait" or precaution == "fence" and not driver.fence(attempt) then
    return not attempt.gone_at and "gone" or nil
  elseif outcome then
    record_verdict(driver, attempt, outcome, records)
  end
end

---@param driver Driver
---@param attempts Attempt[]  each with its `job_state`, in the order of work
function M.record(driver, attempts)
  local ids_by_event = {}
  for _, attempt in ipairs(attempts) do
    driver.checkpoint()
    local event = examine(driver, attempt) --[[@as string?]]
    if not event and attempt.is_open and attempt.job_state.is_completing then
      event = not attempt.completing_at and "completing" or nil
    end
    if event then
      ids_by_event[event] = tables.extend(ids_by_event[event] or {}, { attempt.trial.id })
    end
  end
  for event, ids in tables.sorted_pairs(ids_by_event) do
    driver:record({ event = event, trials = ids, time = driver.date(), at = driver:reading() })
  end
end

return M
