-- The steps of a search whose points are chosen as the run goes. Their trials exist from the start,
-- each step on a point of its own, so they are counted, cancelled and skipped like any others. They
-- are not submitted until the step's point has been chosen.
local tables = require "tidemark.util.tables"

local M = {}

---@class AdaptiveStep
---@field trials Trial[]  its warm-ups, then its trials
---@field is_chosen boolean

---@param trial Trial
---@return boolean
function M.is_tentative(trial)
  return trial.step ~= nil and not trial.step.is_chosen
end

---@param trial Trial
local function is_pending(trial)
  return trial.status == "pending"
end

---@param member Member
---@return AdaptiveStep[] steps  that wait for their points
function M.open(member)
  return tables.filter(member.steps, function(step)
    return not step.is_chosen and tables.any(step.trials, is_pending)
  end)
end

---@param step AdaptiveStep
---@param point integer
local function move(step, point)
  for _, trial in ipairs(step.trials) do
    trial.point = point
  end
end

---If another step has this point, the two steps swap their points.
---@param step AdaptiveStep
---@param point integer
---@param build? Trial  the one that builds it
function M.choose(step, point, build)
  local first = step.trials[1]
  for _, other in ipairs(first.member.steps) do
    if other.trials[1].point == point then
      move(other, first.point)
      break
    end
  end
  move(step, point)
  step.is_chosen = true
  for _, trial in ipairs(step.trials) do
    if trial == first or first.kind == "trial" then
      trial.after = build
    end
  end
end

---A step that never started, as when the budget ran out, is chosen anew when the run resumes.
---@param step AdaptiveStep
function M.reconsider(step)
  step.is_chosen = tables.any(step.trials, function(trial)
    return trial.serial > 0
  end)
end

return M
