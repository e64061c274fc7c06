-- Sorts the trials of a member that are not submitted into those that are ready, those that have to
-- wait, and those that wait in vain.
local expected_failure = require "tidemark.run.engine.expected_failure"
local pairing = require "tidemark.run.engine.pairing"
local precision = require "tidemark.run.engine.precision"
local steps = require "tidemark.plan.search.steps"
local tables = require "tidemark.util.tables"

local M = {}

---Returns the outcome of the trials whose build or warm-up did not pass.
---@param failed Trial
---@param why? string  their point's `expected_failure`
---@return Outcome
local function outcome_after(failed, why)
  local verdict = assert(failed.verdict)
  local outcome = { status = failed.status, reason = verdict.reason, message = verdict.message }
  outcome.expected_failure = verdict.expected_failure
  if failed.status ~= "failed" or not verdict.counts then
    return outcome
  elseif failed.kind == "build" then
    outcome.reason = "build"
    outcome.expected_failure = expected_failure.is_own_failure(verdict) and why or nil
    return outcome
  end
  outcome.message = ("its warm-up failed: %s"):format(verdict.message)
  if not outcome.expected_failure then
    outcome.status, outcome.reason = "skipped", "dependency"
  end
  return outcome
end

---Tells whether a trial may be submitted, given the build or warm-up that it needs. If no driver
---stays, it is enough that the backend has that one's job, for which it can wait.
---@param before? Trial
---@param ahead? boolean
local function may_follow(before, ahead)
  if not before or before.status == "passed" then
    return true
  end
  return ahead and before.open and before.open.submission.id ~= nil
end

---@param decision Decision  which is told of the partners that must run again first
---@param turns Trial[]
---@return Trial[] ready  all of its trials that are left, or none until all of those can start
local function rest_of_turns(decision, turns)
  local limits, rest = decision.limits, {}
  for _, trial in ipairs(turns) do
    if trial.open or trial.status == "pending" and not may_follow(trial.after, limits.ahead) then
      return {}
    end
    rest[#rest + 1] = trial.status == "pending" and trial or nil
  end
  local stale = rest[1] and pairing.stale(turns, limits.allocation) or {}
  tables.extend(decision.reopened, stale)
  return stale[1] and {} or rest
end

---Sorts a member's waiting trials, and stops once `wanted` of them are ready, unless that is 0.
---@param decision Decision
---@return Trial[] ready, Trial[] blocked, Trial[] spare
local function sort_waiting(decision, member, wanted)
  local ready, blocked, spare, need_of = {}, {}, {}, precision.classifier()
  local ahead, last, is_seen = decision.limits.ahead, decision.state.last_submitted, {}
  if wanted > 0 and last and last.turns and last.member == member then
    -- Where each trial is a job of its own, turns that have begun go before all others.
    ready, is_seen[last.turns] = rest_of_turns(decision, last.turns), true
  end
  for trial in member:waiting() do
    local before = trial.after
    local need = steps.is_tentative(trial) and "held" or need_of(trial)
    local is_blocked = before and before.status ~= "passed" and before.status ~= "pending"
    if need == "spare" then
      table.insert(spare, trial)
    elseif need == "due" and is_blocked then
      table.insert(blocked, trial)
    elseif need == "due" and wanted > 0 and not trial.hosts and may_follow(before, ahead) then
      if not trial.turns then
        table.insert(ready, trial)
      elseif not is_seen[trial.turns] then
        ready, is_seen[trial.turns] =
          tables.extend(ready, rest_of_turns(decision, trial.turns)), true
      end
      -- Rounds are fewest if all the trials that share an allocation are placed at once.
      if #ready >= wanted and not decision.unit_of(trial).steps then
        break
      end
    end
  end
  return ready, blocked, spare
end

---@param decision Decision  which is told to stop the trials that wait in vain
---@param member Member
---@param wanted number
---@return Trial[] ready  at most so many, but turns and rounds are never split
function M.take(decision, member, wanted)
  local unit_of = decision.unit_of
  local ready, blocked, spare = sort_waiting(decision, member, wanted)
  decision:stop(spare, precision.SPARE)
  local function cause_of(trial)
    return ("%s %s"):format(trial.after.id, unit_of(trial).expected_failure or "")
  end
  for _, trials in ipairs(tables.group(blocked, cause_of)) do
    decision:stop(trials, outcome_after(trials[1].after, unit_of(trials[1]).expected_failure))
  end
  return ready
end

return M
