-- Applies a point's `expected_failure` to the outcome of one of its trials.
local tables = require "tidemark.util.tables"

local M = {}

---These reasons say that the benchmark itself went wrong. Any other is the fault of the cluster or
---of the recipe, and says nothing about whether the known failure is still there.
local OWN_REASONS = tables.set({
  "exit",
  "signal",
  "timeout",
  "hung",
  "out_of_memory",
  "missing_metric",
  "check",
  "expect",
  "build",
  "setup",
  "service",
})

local UNEXPECTED_PASS = "it passed, so remove its expected_failure (%s)"

---@param outcome Outcome  of an attempt that started
---@return boolean
function M.is_own_failure(outcome)
  local is_own = OWN_REASONS[outcome.reason] and not outcome.is_external
  return outcome.status == "failed" and is_own or false
end

---@param outcome Outcome  of an attempt that started
---@param trial Trial
---@param why? string  the point's `expected_failure`
---@return Outcome
function M.apply(outcome, trial, why)
  if why and outcome.status == "passed" and trial.kind == "trial" then
    local failure = { status = "failed", reason = "unexpected_pass" }
    failure.message, failure.unranked = UNEXPECTED_PASS:format(why), outcome.unranked
    failure.warnings = outcome.warnings
    return failure
  elseif why and M.is_own_failure(outcome) then
    return tables.merge(outcome, { expected_failure = why })
  end
  return outcome
end

return M
