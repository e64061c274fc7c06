-- Divides the charges of a run's jobs among its trials and points.
local amounts = require "tidemark.util.amounts"
local outcomes = require "tidemark.run.engine.outcome"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"

local M = {}

---@class CostFields
---@field cost? Cost  absent if a part of it is not known
---@field cost_estimated? boolean  absent with `cost`

---@class Priced: CostFields
---@field cost_per_hour? Cost

---@class RunCosts
---@field trials table<integer|string, Priced>  by id
---@field overheads table<string, CostFields>  warm-ups and the share of a build, by point
---@field remarks string[]  why costs are estimates, or absent

local NOBODY = {}

---@return CostFields
local function nothing()
  return { cost = {}, cost_estimated = false }
end

---@param total CostFields  changed in place
---@param part CostFields
---@param share? number
---@return CostFields total
local function add(total, part, share)
  if total.cost and part.cost then
    amounts.add(total.cost, part.cost, share)
    total.cost_estimated = total.cost_estimated or part.cost_estimated == true
  else
    total.cost, total.cost_estimated = nil, nil
  end
  return total
end

---A trial that shares an allocation uses only some of its nodes, so it lacks a rate of its own.
---@param unit FrozenPoint
---@param detail ChargeDetail
---@return Cost? rate  a copy, since equal rates are read into one table
local function own_rate(unit, detail)
  local has_job_to_itself = not unit.guest or #(unit.request.nodelist or {}) == detail.nodes
  return has_job_to_itself and detail.per_hour and tables.merge(detail.per_hour) or nil
end

---@param folder Folder
---@param job Attempt[]
---@param charge Charge|{}
---@param by_id table<integer|string, Priced>
local function divide(folder, job, charge, by_id)
  local detail = charge.detail or {}
  local expense = { cost = charge.cost, cost_estimated = charge.estimated }
  for position, attempt in ipairs(job) do
    local trial = attempt.trial
    add(by_id[trial.id], expense, detail.shares and detail.shares[position])
    if attempt.serial == trial.serial then
      by_id[trial.id].cost_per_hour = own_rate(folder:unit(trial), detail)
    end
  end
end

---@param charge Charge|{}
---@param job Attempt[]
---@return string?
local function remark_on(charge, job)
  if charge.why then
    local remark = charge.cost and "Costs with ~ are estimates: %s." or "Costs are missing: %s."
    return remark:format(charge.why)
  elseif not charge.cost and job[#job].trial.status ~= "pending" then
    return "Costs are missing: not every job has been priced yet; `results` tries again."
  end
end

---A build is shared equally among the points that need it. What a revision has replaced was paid
---for all the same, so it goes to the point with its id, or else to all points equally.
---@param folder Folder
---@param state State
---@param by_id table<integer|string, Priced>
---@return table<string, CostFields>
local function overheads_of(folder, state, by_id)
  local overheads, users, count = {}, {}, 0
  for _, trial in ipairs(state.trials) do
    local point = trial.kind ~= "build" and not trial.is_replaced and folder:unit(trial).id
    local before = trial.after
    if point and not overheads[point] then
      overheads[point], count = nothing(), count + 1
      if before and before.kind == "build" then
        users[before.id] = tables.extend(users[before.id] or {}, { point })
      end
    end
  end
  local unclaimed = nothing()
  for _, trial in ipairs(state.trials) do
    for _, point in ipairs(users[trial.id] or NOBODY) do
      add(overheads[point], by_id[trial.id], 1 / #users[trial.id])
    end
    if trial.kind ~= "trial" and trial.kind ~= "spare" and not users[trial.id] then
      add(overheads[folder:unit(trial).id] or unclaimed, by_id[trial.id])
    end
  end
  for _, overhead in pairs(state.revision and overheads or NOBODY) do
    add(overhead, unclaimed, 1 / count)
  end
  return overheads
end

---@param folder Folder
---@param state State  with details
---@return RunCosts
function M.of(folder, state)
  if not folder.manifest.prices then
    return { trials = {}, overheads = {}, remarks = {} }
  end
  local by_id, remarks = {}, {}
  for _, trial in ipairs(state.trials) do
    by_id[trial.id] = nothing()
  end
  for _, submission in tables.sorted_pairs(state.charges.submissions) do
    for index, job in ipairs(submission.jobs) do
      local charge = submission.charges[index - 1] or {}
      divide(folder, job, charge, by_id)
      remarks[#remarks + 1] = remark_on(charge, job)
    end
  end
  local overheads = overheads_of(folder, state, by_id)
  return { trials = by_id, overheads = overheads, remarks = tables.keys(tables.set(remarks)) }
end

---@param costs RunCosts
---@param trials TrialResult[]  which gain the fields of `Priced`
---@return TrialResult[] trials
function M.annotate(costs, trials)
  for _, trial in ipairs(trials) do
    local priced = costs.trials[trial.id]
    if priced then
      trial.cost, trial.cost_estimated = priced.cost, priced.cost_estimated
      trial.cost_per_hour = priced.cost_per_hour
    end
  end
  return trials
end

---@param parts CostFields[]
---@return CostFields
function M.sum(parts)
  local total = nothing()
  for _, part in ipairs(parts) do
    add(total, part)
  end
  return total
end

---@param trials TrialResult[]
---@param field "cost"|"cost_per_hour"
---@return Cost? medians  over the trials that have values, unless one of them lacks the field
local function median_of(trials, field)
  local by_unit = {}
  for _, trial in ipairs(trials) do
    if outcomes.has_values(trial) and not trial[field] then
      return nil
    end
    for unit, amount in pairs(outcomes.has_values(trial) and trial[field] or {}) do
      by_unit[unit] = tables.extend(by_unit[unit] or {}, { amount })
    end
  end
  local medians = {}
  for unit, values in pairs(by_unit) do
    medians[unit] = stats.median(values)
  end
  return next(medians) and medians or nil
end

---@class PointCosts: Priced
---@field overhead_cost? Cost
---@field trial_cost? Cost

---@param overhead CostFields  of a point
---@param trials TrialResult[]  its own
---@return PointCosts
function M.of_point(overhead, trials)
  local costs = add(M.sum(trials), overhead) --[[@as PointCosts]]
  costs.overhead_cost, costs.trial_cost = overhead.cost, median_of(trials, "cost")
  costs.cost_per_hour = median_of(trials, "cost_per_hour")
  return costs
end

return M
