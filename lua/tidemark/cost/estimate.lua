-- Estimates the most that a plan can cost, which is when every attempt that it allows, retries
-- included, runs until its time limit.
local amounts = require "tidemark.util.amounts"
local budgets = require "tidemark.cost.budget"
local models = require "tidemark.cost.model"
local packs = require "tidemark.job.packs"
local plans = require "tidemark.plan"
local point_table = require "tidemark.plan.point_table"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Estimate
---@field max_cost? Cost  absent if a part of it is not known
---@field with_overrun? Cost  if Slurm also ends each job as late as it may
---@field groups? PointGroups
---@field notes string[]
---@field why? string  the reason that `max_cost` is absent
---@field is_offline? boolean  Slurm could not be asked about cores and defaults

---@class PointGroup  points or builds that are priced together, as they have one request
---@field request? Request
---@field count integer
---@field jobs integer  of each point
---@field choice? { size: integer }  a search runs only so many of the points that share this
---@field max_cost? Cost  of each point, with its warm-ups

---The group of a point, by whether it shares an allocation and then by its request.
---@alias PointGroups table<boolean, table<Request, PointGroup>>

---@param plan Plan
---@return string[] hosts  of all pinned points that can share an allocation
local function shared_hosts(plan)
  local hosts = {}
  for _, point in ipairs(point_table.kinds(plan.points)) do
    tables.extend(hosts, point.shares_allocation and point.request.nodelist or nil)
  end
  return tables.keys(tables.set(hosts))
end

---A pack can be split at any time, so each trial is priced as a pack of one, with a pack's spare
---time. A trial that shares an allocation also pays for the other nodes, which wait for it.
---@param point PlannedPoint
---@param pack integer
---@param hosts string[]
---@return Request
local function packed_request(point, pack, hosts)
  local request = tables.merge(point.request)
  request.time = request.time and packs.seconds(request.time, 1)
  if point.shares_allocation and request.nodelist then
    request.count, request.nodelist = math.min(#hosts, pack * #request.nodelist), hosts
  end
  return request
end

---@param point PlannedPoint
---@return any key  equal for points that cost the same
local function group_key(point)
  local request = point.request
  if point.search or not request then
    return point
  elseif point.shares_allocation and request.nodelist then
    -- Such a point is priced on the hosts of all, whichever are its own.
    return text.canonical(tables.merge(request, { nodelist = #request.nodelist }))
  end
  return request
end

---@param plan Plan  of one recipe
---@param groups PointGroup[]
---@param of_points PointGroups
local function add_groups(plan, groups, of_points)
  local policy, hosts = plan.policy, shared_hosts(plan)
  local attempts, choice = 1 + policy.retries, { size = 0 }
  for _, build in ipairs(plan.builds) do
    if not (build.skip or build.is_duplicate) then
      groups[#groups + 1] = { request = build.request, count = 1, jobs = attempts }
    end
  end
  local function new_group(point)
    local request, role = point.request, point.search and point.search.role
    request = request and policy.pack and packed_request(point, policy.pack, hosts) or request
    local jobs = (policy.repeats + policy.warmup) * attempts
    choice.size = choice.size + (role == "tentative" and 1 or 0)
    groups[#groups + 1] = { request = request, count = 0, jobs = jobs, choice = role and choice }
    return groups[#groups]
  end
  local by_key = {}
  for _, kind in ipairs(point_table.kinds(plan.points)) do
    if not kind.skip then
      local key = group_key(kind)
      local group = by_key[key] or new_group(kind)
      by_key[key], group.count = group, group.count + point_table.count_of(plan.points, kind)
      if kind.request then
        of_points[kind.shares_allocation or false][kind.request] = group
      end
    end
  end
end

---@param groups PointGroup[]
---@param cost_of PriceOf
---@return Cost? total  if each search takes its most expensive points
local function total_of(groups, cost_of)
  local total = {}
  local function choice_of(group)
    return group.choice or false
  end
  for _, alike in ipairs(tables.group(groups, choice_of)) do
    local by_unit = {}
    for _, group in ipairs(alike) do
      local cost = cost_of(group.request)
      if not cost then
        return nil
      end
      for unit, amount in pairs(cost) do
        by_unit[unit] = tables.extend(by_unit[unit] or {}, { amount * group.jobs * group.count })
      end
    end
    for unit, sums in pairs(by_unit) do
      table.sort(sums)
      local taken = alike[1].choice and alike[1].choice.size or #sums
      for rank = math.max(1, #sums - taken + 1), #sums do
        total[unit] = (total[unit] or 0) + sums[rank]
      end
    end
  end
  return total
end

---@param plan Plan
---@return PointGroup[] groups, PointGroups of_points
local function groups_of(plan)
  local groups, of_points = {}, { [true] = {}, [false] = {} }
  for _, part in ipairs(plans.parts(plan)) do
    add_groups(part, groups, of_points)
  end
  return groups, of_points
end

---@param plan Plan
---@param model CostModel
---@return Estimate
local function estimate_of(plan, model)
  local groups, of_points = groups_of(plan)
  local highest_of = budgets.prices(model, model.highest)
  ---@type Estimate
  local estimate = { groups = of_points, notes = {} }
  for _, group in ipairs(groups) do
    ---@type Cost?, string?
    local cost, why = nil, "only Slurm could complete a request"
    if group.request then
      cost, why = highest_of(group.request)
    end
    group.max_cost, estimate.why = cost and amounts.add({}, cost, group.jobs), estimate.why or why
  end
  if not estimate.why then
    estimate.max_cost = total_of(groups, highest_of)
    estimate.with_overrun = total_of(groups, budgets.prices(model, model.worst))
  end
  estimate.is_offline = model.failure ~= nil
  return estimate
end

---@param estimate Estimate
---@return string[] sentences
local function describe(estimate)
  if not estimate.max_cost then
    return { ("The highest cost is not known: %s."):format(text.printable(estimate.why)) }
  elseif not next(estimate.max_cost) then
    return {}
  end
  local late = "Slurm may let jobs run on without end"
  if estimate.with_overrun then
    late = amounts.format(estimate.with_overrun) .. " if Slurm ends each as late as it may"
  end
  local sentence = "Highest cost: %s, with every job at its time limit (%s)."
  local sentences = { sentence:format(amounts.format(estimate.max_cost), late) }
  if estimate.is_offline then
    sentences[2] = "Slurm could not be asked, so that is the price of what is requested; "
      .. "whole cores, whole nodes or default memory may add to it."
  end
  return sentences
end

---@param plan Plan
local function need_slurm(plan)
  if plan.backend ~= "slurm" then
    problem.usage("--budget needs Slurm; trials on the %s backend cost nothing", plan.backend)
  end
end

---@param plan Plan
---@param given GivenBudget
---@return Cost budget  which has been checked against the plan's jobs
function M.budget(plan, given)
  need_slurm(plan)
  local requests = tables.map((groups_of(plan)), tables.field("request"))
  return budgets.check(given, models.of_plan(plan), requests)
end

---@param worst Cost
---@param given GivenBudget
---@return string
local function describe_budget(worst, given)
  local budget = budgets.resolve(given, worst, "--budget")
  for unit, amount in pairs(budget) do
    if worst[unit] > amount then
      local sentence = "A budget of %s may not last; trials that do not fit would be skipped."
      return sentence:format(amounts.format(budget))
    end
  end
  return ("A budget of %s is enough."):format(amounts.format(budget))
end

---@param plan Plan
---@param given? GivenBudget
---@return Estimate
function M.of(plan, given)
  need_slurm(plan)
  local estimate = estimate_of(plan, models.of_plan(plan))
  estimate.notes = describe(estimate)
  if given then
    local worst = estimate.with_overrun
    local verdict = worst and describe_budget(worst, given)
    table.insert(estimate.notes, verdict or "Without a known worst case, no budget can be kept.")
  end
  return estimate
end

return M
