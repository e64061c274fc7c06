-- Says what a trial of a diagnosis tells about its hosts. A value is evidence, and so is a crash or
-- a hang. What befell the whole allocation is not.
local outcomes = require "tidemark.run.engine.outcome"
local series = require "tidemark.recipe.series"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Evidence  is kept in the verdict, since a driver does not read the details back
---@field seconds number  that it took, with its setup and services
---@field value? number
---@field better? "higher"|"lower"
---@field unit? string
---@field lack? string  why it has no value, although it ran well

---@class Verdict
---@field evidence? Evidence

---@param settings DiagnosisSettings
---@param rows Metric[]
---@return Metric? row, string? lack
local function chosen_row(settings, rows)
  local name, key = settings.metric, settings.key or {}
  local named = tables.filter(rows, function(row)
    return row.name == name
  end)
  local chosen = tables.filter(named, function(row)
    return series.has_parts(row.key, key)
  end)
  if not named[1] then
    local names = tables.keys(tables.set(tables.map(rows, tables.field("name"))))
    return nil, ("the trials have no metric '%s'; %s"):format(name, text.suggest(name, names))
  elseif not chosen[1] then
    local keys = next(named[1].key) and "its keys are " .. series.some_keys(named) or "it has none"
    return nil, ("'%s' has no key %s; %s"):format(name, text.assignments(key), keys)
  elseif chosen[2] then
    local lack = "'%s' has %d values (%s); choose one with --key"
    return nil, lack:format(name, #chosen, series.some_keys(chosen))
  elseif not chosen[1].better then
    return nil, ("'%s' does not say whether higher or lower is better"):format(name)
  elseif chosen[1].value < 0 or chosen[1].value == 0 and chosen[1].better == "higher" then
    -- Groups are compared by their ratios, so all such values would count as equal.
    return nil, ("'%s' is %g, and a diagnosis needs values above 0"):format(name, chosen[1].value)
  end
  return chosen[1]
end

---@param driver Driver
---@param attempt Attempt  that has ended
---@param outcome Outcome
---@param detail { metrics?: Metric[], seconds?: number }
---@return Evidence? evidence  nil unless it ran well
function M.of(driver, attempt, outcome, detail)
  if not outcomes.has_values(outcome) then
    return nil
  end
  local seen = attempt.took or driver.now() - (attempt.began or driver.now())
  local evidence = { seconds = math.ceil(math.max(detail.seconds or 0, seen)) }
  if attempt.trial.kind == "trial" then
    local row, lack = chosen_row(driver.state.diagnosis, detail.metrics or {})
    evidence.lack = lack
    if row then
      evidence.value, evidence.better, evidence.unit = row.value, row.better, row.unit
    end
  end
  return evidence
end

---@param trial Trial
---@return number?
function M.value(trial)
  return trial.verdict and trial.verdict.evidence and trial.verdict.evidence.value
end

---@param trial Trial  that has ended without a value
---@return string
function M.why_none(trial)
  local verdict = assert(trial.verdict)
  return (verdict.evidence or {}).lack or verdict.message or verdict.status
end

local NOT_OF_ITS_HOSTS = tables.set({ "build", "rejected", "unavailable", "preempted", "requeued" })

---A fault of the cluster ends a trial only after all its retries. If other groups did well
---meanwhile, it is one of this group's hosts, such as a node on which srun can start nothing.
---@param trial Trial  that has ended
---@param others_did_well boolean
---@return boolean
local function is_evidence(trial, others_did_well)
  local verdict = assert(trial.verdict)
  if verdict.evidence then
    return true
  elseif not verdict.serial and trial.after and trial.after.status == "failed" then
    return trial.after.kind == "warmup" and is_evidence(trial.after, others_did_well)
  elseif verdict.reason == "dependency" then
    return is_evidence(trial.after, others_did_well)
  elseif trial.status ~= "failed" or not verdict.serial or NOT_OF_ITS_HOSTS[verdict.reason] then
    return false
  elseif verdict.fault then
    return others_did_well
  end
  return not (verdict.is_external and verdict.reason == "signal")
end

---A trial without a value is in neither list if it has a lost host, since that explains it.
---@param state State
---@param round Trial[]
---@return Trial[] measured  that are evidence
---@return Trial[] hindered  that ended without being any
function M.split(state, round)
  local measured, hindered, any_value = {}, {}, tables.any(round, M.value)
  local function is_lost(host)
    return state.diagnosis.lost[host]
  end
  for _, trial in ipairs(round) do
    local has_ended = trial.kind == "trial" and trial.status ~= "pending"
    if has_ended and (M.value(trial) or not tables.any(trial.hosts, is_lost)) then
      table.insert(is_evidence(trial, any_value) and measured or hindered, trial)
    end
  end
  return measured, hindered
end

---@param state State
---@param rounds integer  how many to use
---@return { round: integer, hosts: string[], value?: number, trial: Trial }[]
function M.measurements(state, rounds)
  local measurements = {}
  for number = 1, rounds do
    for _, trial in ipairs((M.split(state, state.diagnosis.rounds[number]))) do
      measurements[#measurements + 1] =
        { round = number, hosts = trial.hosts, value = M.value(trial), trial = trial }
    end
  end
  return measurements
end

---@param trials Trial[]
---@return Evidence? evidence  of the first that has a value, which tells the unit and the direction
function M.example(trials)
  local trial = tables.find(trials, M.value)
  return trial and trial.verdict.evidence
end

return M
