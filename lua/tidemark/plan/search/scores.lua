-- How each point of a search has done, over all its trials.
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"

local M = {}

local BY_PRECEDENCE = { "tentative", "pending", "failed", "unrewarded", "rewarded" }

---@class Standing
---@field point integer  its place in the plan
---@field status "tentative"|"pending"|"failed"|"unrewarded"|"unmeasured"|"rewarded"
---@field scores SearchScore[]  of the trials that passed
---@field reward? number  the median; only if it is "rewarded"

---A fault of the cluster says nothing about the point.
---@param trial Trial
local function is_points_failure(trial)
  local verdict = trial.verdict
  return trial.status == "failed" and verdict ~= nil and not verdict.fault
end

---@param trials Trial[]  of one point, with its warm-ups
---@return Standing
local function standing_of(trials)
  local scores, seen = {}, {}
  for _, trial in ipairs(trials) do
    if trial.step and not trial.step.is_chosen then
      seen.tentative = true
    elseif trial.status == "pending" then
      seen.pending = true
    elseif is_points_failure(trial) then
      seen.failed = true
    elseif trial.status == "passed" and trial.kind == "trial" then
      local score = trial.verdict.score or {}
      scores[#scores + 1], seen[score.reward and "rewarded" or "unrewarded"] = score, true
    end
  end
  local status = tables.find(BY_PRECEDENCE, function(name)
    return seen[name]
  end)
  local standing = { point = trials[1].point, status = status or "unmeasured", scores = scores }
  if status == "rewarded" then
    standing.reward = stats.median(tables.map(scores, tables.field("reward")))
  end
  return standing
end

---@param member Member
---@return Standing[] standings  in the order of the steps
function M.of(member)
  local trials = tables.filter(member.trials, function(trial)
    return trial.kind ~= "build"
  end)
  return tables.map(tables.group(trials, tables.field("point")), standing_of)
end

return M
