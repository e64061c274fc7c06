-- The most that a plan can cost: every attempt that it allows, each until its time limit.
local amounts = require "tidemark.util.amounts"
local batches = require "tidemark.run.engine.batches"
local budgets = require "tidemark.cost.budget"
local models = require "tidemark.cost.model"
local plans = require "tidemark.plan"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Estimate
---@field max_cost? Cost  absent if a part of it is not known
---@field with_overrun? Cost  if Slurm also ends each job as late as it may
---@field by_point table<string, Lot>
---@field notes string[]
---@field why? string  there is no `max_cost`
---@field is_offline? boolean  Slurm could not be asked about cores and defaults

---@class Lot  points or builds whose jobs have one request
---@field request? Request
---@field count integer
---@field jobs integer  of each
---@field choice? { size: integer }  a search runs only so many of the points that share this
---@field max_cost? Cost  of each, with its warm-ups

---@param plan Plan
---@return string[] hosts  that a pack of guests may span
local function guest_hosts(plan)
  local hosts = {}
  for _, point in ipairs(plan.points) do
    tables.extend(hosts, point.shares_allocation and point.request.nodelist or nil)
  end
  return tables.keys(tables.set(hosts))
end

---Packs can be split at any time, so a trial counts as a job with all the slack of a pack. A guest
---also keeps the other nodes of its pack waiting.
---@param point PlannedPoint
---@param pack integer
---@param hosts string[]
---@return Request
local function packed_request(point, pack, hosts)
  local request = tables.merge(point.request)
  request.time = request.time and batches.pack_seconds(request.time, 1)
  if point.shares_allocation and request.nodelist then
    request.count, request.nodelist = math.min(#hosts, pack * #request.nodelist), hosts
  end
  return request
end

---@param plan Plan  of one recipe
---@param lots Lot[]
---@param by_point table<string, Lot>
local function add_lots(plan, lots, by_point)
  local policy, hosts = plan.policy, guest_hosts(plan)
  local attempts, choice = 1 + policy.retries, { size = 0 }
  for _, build in ipairs(plan.builds) do
    table.insert(lots, { request = build.request, count = 1, jobs = attempts })
  end
  local function new_lot(point)
    local request, role = point.request, point.search and point.search.role
    request = request and policy.pack and packed_request(point, policy.pack, hosts) or request
    local jobs = (policy.repeats + policy.warmup) * attempts
    choice.size = choice.size + (role == "tentative" and 1 or 0)
    lots[#lots + 1] = { request = request, count = 0, jobs = jobs, choice = role and choice }
    return lots[#lots]
  end
  local by_request = {}
  for _, point in ipairs(plan.points) do
    if not point.skip then
      local key = not point.search and not point.shares_allocation and point.request or point
      local lot = by_request[key] or new_lot(point)
      by_request[key], by_point[point.id], lot.count = lot, lot, lot.count + 1
    end
  end
end

---@param model CostModel
---@param wanted? Request
---@return { max_cost?: Cost, with_overrun?: Cost, why?: string } price  of one job
local function price(model, wanted)
  if not wanted then
    return { why = "only Slurm could complete a request" }
  end
  local cost, failure = problem.attempt(model.highest, model, wanted)
  if not cost then
    return { why = failure.message }
  end
  return { max_cost = cost, with_overrun = (problem.attempt(model.worst, model, wanted)) }
end

---@param lots Lot[]
---@param cost_of fun(lot: Lot): Cost?  of one of its jobs
---@return Cost? total  if each search takes its dearest points
local function total_of(lots, cost_of)
  local total = {}
  local function choice_of(lot)
    return lot.choice or false
  end
  for _, alike in ipairs(tables.group(lots, choice_of)) do
    local by_unit = {}
    for _, lot in ipairs(alike) do
      local cost = cost_of(lot)
      if not cost then
        return nil
      end
      for unit, amount in pairs(cost) do
        by_unit[unit] = tables.extend(by_unit[unit] or {}, { amount * lot.jobs * lot.count })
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
---@return Lot[] lots, table<string, Lot> by_point
local function lots_of(plan)
  local lots, by_point = {}, {}
  for _, part in ipairs(plans.parts(plan)) do
    add_lots(part, lots, by_point)
  end
  return lots, by_point
end

---@param plan Plan
---@param model CostModel
---@return Estimate
local function outlook_of(plan, model)
  local lots, by_point = lots_of(plan)
  local prices, price_of = {}, {}
  ---@type Estimate
  local outlook = { by_point = by_point, notes = {} }
  for _, lot in ipairs(lots) do
    local key = lot.request or "none"
    if not prices[key] then
      local spelling = text.canonical(key)
      prices[spelling] = prices[spelling] or price(model, lot.request)
      prices[key] = prices[spelling]
    end
    price_of[lot], outlook.why = prices[key], outlook.why or prices[key].why
    lot.max_cost = prices[key].max_cost and amounts.add({}, prices[key].max_cost, lot.jobs)
  end
  for _, field in ipairs({ "max_cost", "with_overrun" }) do
    outlook[field] = total_of(lots, function(lot)
      return price_of[lot][field]
    end)
  end
  outlook.is_offline = model.failure ~= nil
  return outlook
end

---@param outlook Estimate
---@return string[] sentences
local function describe(outlook)
  if not outlook.max_cost then
    return { ("The highest cost is not known: %s."):format(text.printable(outlook.why)) }
  elseif not next(outlook.max_cost) then
    return {}
  end
  local late = "Slurm may let jobs run on without end"
  if outlook.with_overrun then
    late = amounts.format(outlook.with_overrun) .. " if Slurm ends each as late as it may"
  end
  local sentence = "Highest cost: %s, with every job at its time limit (%s)."
  local sentences = { sentence:format(amounts.format(outlook.max_cost), late) }
  if outlook.is_offline then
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
---@return Cost budget  one that can be kept
function M.budget(plan, given)
  need_slurm(plan)
  local requests = tables.map((lots_of(plan)), tables.field("request"))
  return budgets.check(given, models.new(plan.site), requests)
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
  local outlook = outlook_of(plan, models.new(plan.site))
  outlook.notes = describe(outlook)
  if given then
    local worst = outlook.with_overrun
    local verdict = worst and describe_budget(worst, given)
    table.insert(outlook.notes, verdict or "Without a known worst case, no budget can be kept.")
  end
  return outlook
end

return M
