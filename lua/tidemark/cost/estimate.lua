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
---@field jobs number  of each point; a round counts as one, which its points share
---@field choice? { size: integer }  a search runs only so many of the points that share this
---@field max_cost? Cost  of each point, with its warm-ups

---The group of a point, by whether it shares an allocation and then by its request.
---@alias PointGroups table<boolean, table<Request, PointGroup>>

---@param point PlannedPoint
---@return string[]? hosts  if it is pinned to them, and can share an allocation
local function own_hosts(point)
  return point.shares_allocation and point.request.nodelist or nil
end

---A pack can be split at any time, so each round is priced as a pack of one, with a pack's spare
---time. A round also pays for the nodes that wait for it.
---@param request Request
---@param sharing PlannedPoint[]  those that its job may be for
---@return Request
local function round_request(request, sharing)
  local hosts = tables.keys(tables.set(tables.flat_map(sharing, own_hosts)))
  request = tables.merge(request, hosts[1] and { count = #hosts, nodelist = hosts })
  request.time = request.time and packs.seconds(request.time, 1)
  return request
end

---@param points PlannedPoint[]  that share an allocation
---@param width number  the most trials that may run at once
---@return integer rounds  for one trial of each
local function count_rounds(points, width)
  local lists = tables.group(points, function(point)
    return point.pairing and point.pairing.group or {}
  end)
  local rounds = 0
  for _, stage in ipairs(packs.stages(lists, own_hosts, width)) do
    rounds = rounds + packs.length(stage)
  end
  return rounds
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
---@param width number  the most jobs that its suite lets run at once
local function add_groups(plan, groups, of_points, width)
  local policy, kinds = plan.policy, point_table.kinds(plan.points)
  width = math.min(width, policy.jobs or math.huge, policy.max_parallel or math.huge)
  local attempts, choice = 1 + policy.retries, { size = 0 }
  for _, build in ipairs(plan.builds) do
    if not (build.skip or build.is_duplicate) then
      groups[#groups + 1] = { request = build.request, count = 1, jobs = attempts }
    end
  end
  local function new_group(point)
    local request, role = point.request, point.search and point.search.role
    if request and policy.pack then
      -- A search may choose any of its points to share a job.
      request = round_request(request, point.search and own_hosts(point) and kinds or {})
    end
    local jobs = (policy.repeats + policy.warmup) * attempts
    choice.size = choice.size + (role == "tentative" and 1 or 0)
    groups[#groups + 1] = { request = request, count = 0, jobs = jobs, choice = role and choice }
    return groups[#groups]
  end
  local by_key, sharing = {}, {}
  for _, kind in ipairs(kinds) do
    if not kind.skip then
      local key = group_key(kind)
      local group = by_key[key] or new_group(kind)
      by_key[key], group.count = group, group.count + point_table.count_of(plan.points, kind)
      if kind.request then
        of_points[kind.shares_allocation or false][kind.request] = group
      end
      if own_hosts(kind) and not kind.search then
        sharing[group] = sharing[group] or {}
        for _ = 1, point_table.count_of(plan.points, kind) do
          table.insert(sharing[group], kind)
        end
      end
    end
  end
  for group, points in pairs(sharing) do
    group.request = round_request(points[1].request, points)
    group.jobs = group.jobs * count_rounds(points, width) / #points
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
  local suite_of = {}
  for _, rules in ipairs(plan.members or {}) do
    suite_of[rules.id] = rules.suite
  end
  for _, part in
    ipairs(plans.parts(plan) --[=[@as MemberPlan[]]=])
  do
    local suite = suite_of[part.member] or plan.policy
    add_groups(part, groups, of_points, suite.max_parallel or math.huge)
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
