-- Turns what the backend has seen of open attempts into verdicts.
local outcomes = require "tidemark.run.engine.outcome"
local precision = require "tidemark.run.engine.precision"
local tables = require "tidemark.util.tables"

local M = {}

local UNFOUNDED = { status = "pending", message = "it ran after something that did not pass" }
local PREMATURE = { status = "pending", message = "it ran before all that it follows had ended" }

---@param job_state JobState
---@param evidence Evidence
local function detail_of(job_state, evidence)
  local status = evidence.status or { steps = {} }
  local step = status.steps.run or status.steps.build
  return {
    hosts = evidence.hosts,
    hardware = evidence.hardware,
    seconds = step and step.seconds,
    peak_memory_bytes = status.peak_memory_bytes or job_state.peak_memory_bytes,
  }
end

---A job that went ahead counts only if the attempts before it turn out to be the last word.
---@param earlier? Attempt[]
---@param must_pass boolean
---@return boolean? holds  nil while one of them is open
local function rests_on(earlier, must_pass)
  for _, attempt in ipairs(earlier or {}) do
    local trial = attempt.trial
    if trial.open == attempt then
      return nil
    elseif trial.status == "pending" or trial.serial ~= attempt.serial then
      return false
    elseif must_pass and trial.status ~= "passed" then
      return false
    end
  end
  return true
end

---@param driver Driver
---@param attempt Attempt
---@param outcome Outcome
---@param detail table  gains the metrics
---@return Conclusion? conclusion  nil if it cannot be judged yet, or not here
local function judge(driver, attempt, outcome, detail)
  if not outcome.measure then
    return outcome --[[@as Conclusion]]
  end
  local is_founded = rests_on(attempt.awaits, true)
  local is_timely = rests_on(attempt.submission.follows, false)
  if is_founded == nil or is_timely == nil then
    return nil
  elseif not is_founded then
    return UNFOUNDED
  elseif not is_timely then
    return PREMATURE
  elseif attempt.trial.kind ~= "trial" then
    return { status = "passed" }
  end
  local conclusion, metrics = driver.measure(attempt.trial, attempt.serial, detail)
  detail.metrics, attempt.is_unjudged = metrics, not conclusion
  detail.unranked = conclusion and conclusion.unranked
  return conclusion
end

---@param driver Driver
---@param attempt Attempt
---@param outcome Outcome
---@param evidence Evidence
local function conclude(driver, attempt, outcome, evidence)
  local trial, job_state = attempt.trial, assert(attempt.job_state)
  local detail = detail_of(job_state, evidence)
  local conclusion = judge(driver, attempt, outcome, detail)
  if not conclusion then
    return
  end
  local status = conclusion.status
  if outcome.fault and trial.faults < (trial.member.policy or driver.policy).retries then
    status = "pending"
  end
  if status == "pending" and attempt.stopping then
    status = attempt.stopping.status
    conclusion = status == "skipped" and attempt.stopping or conclusion
  end
  local aim = status == "passed" and trial.siblings and trial.member.precision
  driver:record({
    event = "verdict",
    trial = trial.id,
    serial = attempt.serial,
    status = status,
    reason = conclusion.reason,
    message = conclusion.message or outcome.message,
    score = conclusion.score,
    counts = evidence.claimed or outcome.fault or nil,
    fault = outcome.fault,
    job = job_state.job,
    watched = aim and precision.watched(aim, detail) or nil,
    detail = evidence.claimed and detail or nil,
  })
  local lacks_peak = evidence.claimed and not detail.peak_memory_bytes
  if lacks_peak and driver.session.peaks and #attempt.job == 1 then
    table.insert(driver.unmeasured, {
      trial = trial.id,
      serial = attempt.serial,
      job = job_state.job,
      cluster = attempt.submission.cluster,
    })
  end
end

---@param driver Driver
---@param attempt Attempt
---@return "gone"|"missed"|nil note  what to remember of it, if it is over and cannot be settled yet
local function consider(driver, attempt)
  local job_state = assert(attempt.job_state)
  attempt.is_running = job_state.phase == "running"
  if not outcomes.may_be_over(attempt, job_state) then
    return nil
  elseif job_state.phase == "missing" and not attempt.missed then
    -- A submission can be on its way while the question is asked.
    return "missed"
  end
  local evidence = driver.inspect(attempt)
  attempt.is_running = evidence.claimed
  local waited = attempt.gone_at and driver.now() - attempt.gone_at or 0
  local outcome = outcomes.of(attempt, job_state, evidence, waited >= driver.session.patience)
  if not outcome then
    return nil
  elseif outcome.waits or outcome.unstarted and not driver.fence(attempt) then
    return not attempt.gone_at and "gone" or nil
  end
  conclude(driver, attempt, outcome, evidence)
end

---@param driver Driver
---@param attempts Attempt[]  each with its job_state, in the order of work
function M.all(driver, attempts)
  local notes = {}
  for _, attempt in ipairs(attempts) do
    driver.checkpoint()
    local note = consider(driver, attempt)
    if note then
      notes[note] = tables.extend(notes[note] or {}, { attempt.trial.id })
    end
  end
  for note, ids in tables.sorted_pairs(notes) do
    driver:record({ event = note, trials = ids, time = driver.now() })
  end
end

return M
