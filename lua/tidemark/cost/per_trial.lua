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
---@field overheads table<string, CostFields>  warm-ups and the share of a build, by point
---@field remarks string[]  why costs are estimates, or absent

---@class TrialPrices
---@field by_id table<integer|string, Priced>  of the trials that the state has
---@field routine table<integer, integer>  for each of the others, a place in `distinct`
---@field distinct Priced[]  of whole jobs
---@field shares table<integer, number>  of their jobs' costs, for those of them that were packed

local NOBODY = {}

---@return CostFields
local function nothing()
  return { cost = {}, cost_estimated = false }
end

---Most points share this table.
local NO_OVERHEAD = nothing()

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
---@return Cost? rate
local function own_rate(unit, detail)
  local has_job_to_itself = not unit.guest or #(unit.request.nodelist or {}) == detail.nodes
  return has_job_to_itself and detail.per_hour or nil
end

---@param priced Priced  of a trial, which is changed
---@param charge Charge|{}  of a job
---@param position? integer  of the trial's attempt in that job; by default it pays for all
---@param unit? FrozenPoint  the trial's, if that attempt is its last
---@return Priced priced
local function add_share(priced, charge, position, unit)
  local detail = charge.detail or NOBODY
  local expense = { cost = charge.cost, cost_estimated = charge.estimated }
  add(priced, expense, (detail.shares or NOBODY)[position])
  if unit then
    -- Equal rates are read into one table, so each trial gets a copy.
    local rate = own_rate(unit, detail)
    priced.cost_per_hour = rate and tables.merge(rate)
  end
  return priced
end

---Equal costs and rates are read into one table, so most jobs have the price of an earlier one.
---@param state State  with `routine`
---@param prices TrialPrices  which is filled
local function price_routine(state, prices)
  local routine, submissions = assert(state.routine), state.charges.submissions
  local by_cost = tables.memo(function()
    return { [true] = {}, [false] = {} }
  end)
  for id, _, kind, name, element, position in routine:each() do
    local charge, unit = submissions[name].charges[element] or NOBODY, routine.kinds[kind]
    local detail = charge.detail or NOBODY
    local by_rate = by_cost[charge.cost or false][charge.estimated == true] --[[@as table]]
    local rate = own_rate(unit, detail) or NOBODY
    if not by_rate[rate] then
      table.insert(prices.distinct, add_share(nothing() --[[@as Priced]], charge, nil, unit))
      by_rate[rate] = #prices.distinct
    end
    prices.routine[id], prices.shares[id] = by_rate[rate], (detail.shares or NOBODY)[position]
  end
end

---@param charge Charge|{}
---@param job Attempt[]  empty if its trials are routine
---@return string?
local function remark_on(charge, job)
  if charge.why then
    local remark = charge.cost and "Costs with ~ are estimates: %s." or "Costs are missing: %s."
    return remark:format(charge.why)
  elseif not charge.cost and not (job[1] and job[#job].trial.status == "pending") then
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
  local function note(point, before)
    if not overheads[point] then
      overheads[point], count = NO_OVERHEAD, count + 1
      if before and before.kind == "build" then
        users[before.id] = tables.extend(users[before.id] or {}, { point })
      end
    end
  end
  for _, trial in ipairs(state.trials) do
    if trial.kind ~= "build" and not trial.is_replaced then
      note(folder:unit(trial).id, trial.after)
    end
  end
  if state.routine then
    local seen = {}
    for _, point, _, _, _, _, after in state.routine:each() do
      if not seen[point] then
        seen[point] = true
        note(state.routine.reader:point(point), state.by_id[after])
      end
    end
  end
  local function own(point)
    overheads[point] = overheads[point] ~= NO_OVERHEAD and overheads[point] or nothing()
    return overheads[point]
  end
  local unclaimed = nothing()
  for _, trial in ipairs(state.trials) do
    for _, point in ipairs(users[trial.id] or NOBODY) do
      add(own(point), by_id[trial.id], 1 / #users[trial.id])
    end
    if trial.kind ~= "trial" and trial.kind ~= "spare" and not users[trial.id] then
      local point = folder:unit(trial).id
      add(overheads[point] and own(point) or unclaimed, by_id[trial.id])
    end
  end
  for point in pairs(state.revision and overheads or NOBODY) do
    add(own(point), unclaimed, 1 / count)
  end
  return overheads
end

---@param folder Folder
---@param state State  with details
---@return RunCosts, TrialPrices
function M.of(folder, state)
  local by_id, remarks = {}, {}
  local prices = { by_id = by_id, routine = {}, distinct = {}, shares = {} }
  if not folder.manifest.prices then
    return { overheads = {}, remarks = {} }, prices
  end
  for _, trial in ipairs(state.trials) do
    by_id[trial.id] = nothing()
  end
  for _, submission in tables.sorted_pairs(state.charges.submissions) do
    for index, job in ipairs(submission.jobs) do
      local charge = submission.charges[index - 1] or NOBODY
      for position, attempt in ipairs(job) do
        local trial = attempt.trial
        local unit = attempt.serial == trial.serial and folder:unit(trial) or nil
        add_share(by_id[trial.id], charge, position, unit)
      end
      remarks[#remarks + 1] = remark_on(charge, job)
    end
  end
  if state.routine then
    price_routine(state, prices)
  end
  local overheads = overheads_of(folder, state, by_id)
  return { overheads = overheads, remarks = tables.keys(tables.set(remarks)) }, prices
end

M.nothing, M.add = nothing, add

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
---@param trials TrialResult[]  its own, of which only the costs and the status count
---@return PointCosts
function M.of_point(overhead, trials)
  local costs = nothing() --[[@as PointCosts]]
  for _, trial in ipairs(trials) do
    add(costs, trial)
  end
  add(costs, overhead)
  costs.overhead_cost, costs.trial_cost =
    overhead.cost and tables.merge(overhead.cost), median_of(trials, "cost")
  costs.cost_per_hour = median_of(trials, "cost_per_hour")
  return costs
end

return M
