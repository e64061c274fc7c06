-- Keeps a run within a budget: a job is submitted only if what is spent, plus the most that it and
-- every job in flight can cost, still fits.
local amounts = require "tidemark.util.amounts"
local batches = require "tidemark.run.engine.batches"
local problem = require "tidemark.util.problem"
local selection = require "tidemark.run.engine.selection"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---This allows for rounding in sums, so that a job that fits exactly is not refused.
local ROUNDING = 1e-9

local FORM = "write a number and its unit, as in 500, 500EUR or 12.5GPU-hours"

---@alias GivenBudget number|string|table  as `--budget` has it, a list of such, or amounts by unit

---@param given GivenBudget
---@param flag string
---@return { amount: number, unit?: string }[]
local function parse(given, flag)
  local parts = {}
  for key, value in tables.sorted_pairs(type(given) == "table" and given or { given }) do
    ---@type any, string?
    local amount, unit = value, type(key) == "string" and key or nil
    if type(value) == "string" and not unit then
      local digits, rest = text.trim(value):match("^(%d*%.?%d+)%s*(.*)$")
      amount = digits and (rest == "" or rest:find("^%a")) and tonumber(digits)
      unit = rest ~= "" and rest or nil
    end
    if not text.is_finite(amount) or amount < 0 then
      problem.usage("%s: '%s' is not an amount; %s", flag, text.printable(text.brief(value)), FORM)
    end
    parts[#parts + 1] = { amount = amount, unit = unit }
  end
  return parts
end

---Gives each amount its unit. A unit that no job is charged in is refused, as it limits nothing.
---@param given GivenBudget
---@param charged Cost  in the units of the run's jobs
---@param flag string
---@return Cost
function M.resolve(given, charged, flag)
  local units, budget = tables.keys(charged), {}
  for _, part in ipairs(parse(given, flag)) do
    local unit = part.unit or #units == 1 and units[1]
    if not unit then
      local names = table.concat(units, " and ")
      problem.usage("%s: name its unit, since these jobs are charged in %s", flag, names)
    elseif not charged[unit] then
      local advice = text.suggest(unit, units)
      problem.usage("%s: no job is charged in '%s'; %s", flag, text.printable(unit), advice)
    elseif budget[unit] then
      problem.usage("%s: there are two for %s", flag, unit)
    else
      budget[unit] = part.amount
    end
  end
  if not next(budget) then
    problem.usage("%s: it is empty; %s", flag, FORM)
  end
  return budget
end

---@alias PriceOf fun(request: Request): Cost?, string?  the cost of a job, or why it is not known

---Requests that must cost the same are priced once.
---@param model CostModel
---@param method fun(model: CostModel, wanted: Request): Cost  `model.highest` or `model.worst`
---@return PriceOf
function M.prices(model, method)
  local by_spelling, by_request = {}, setmetatable({}, { __mode = "k" })
  return function(wanted)
    if not by_request[wanted] then
      local spelling = model:price_key(wanted)
      by_spelling[spelling] = by_spelling[spelling] or { problem.attempt(method, model, wanted) }
      by_request[wanted] = by_spelling[spelling]
    end
    local cost, failure = table.unpack(by_request[wanted], 1, 2)
    return cost, failure and failure.message
  end
end

---Refuses a budget that could not be kept.
---@param given GivenBudget
---@param model CostModel
---@param requests Request[]  of the jobs that may run
---@return Cost
function M.check(given, model, requests)
  parse(given, "--budget")
  problem.check(model:facts(), ("--budget needs Slurm: %s"):format(model.failure), "ESLURM")
  local charged, worst_of = {}, M.prices(model, model.worst)
  for _, wanted in ipairs(requests) do
    local cost, why = worst_of(wanted)
    if not cost then
      problem.usage("--budget needs the highest cost of each job, but %s", why)
    end
    amounts.add(charged, cost --[[@as Cost]])
  end
  return M.resolve(given, charged, "--budget")
end

---@class Spending  how a budget stands during one decision of the engine
---@field budget Cost
---@field spent Cost  including the worst case of ended jobs that can never be priced
---@field reserved Cost  the worst case of jobs in flight
---@field unknown? string  why one of those is not known
---@field is_holding? boolean

---@param state State
---@param worst_of fun(trials: Trial[], submission: Submission): Cost?, string?
---@return Spending
local function spending_so_far(state, worst_of)
  local charged = state.charges
  local spending = { budget = charged.budget, spent = tables.merge(charged.spent), reserved = {} }
  for _, submission in tables.sorted_pairs(charged.unpriced) do
    for index, job in ipairs(submission.jobs) do
      local charge = submission.charges[index - 1]
      if not charge or not charge.cost then
        local cost, why = worst_of(batches.trials_of(job), submission)
        amounts.add(charge and spending.spent or spending.reserved, cost or {})
        spending.unknown = spending.unknown or why
      end
    end
  end
  return spending
end

---@param spending Spending
---@param cost Cost
---@param reserved Cost
---@return string? unit  in which it does not fit
local function shortfall(spending, cost, reserved)
  for unit, limit in tables.sorted_pairs(spending.budget) do
    local needed = (spending.spent[unit] or 0) + (reserved[unit] or 0) + (cost[unit] or 0)
    if (cost[unit] or 0) > 0 and needed > limit * (1 + ROUNDING) then
      return unit
    end
  end
end

---@return Outcome
local function skipped(format, ...)
  return { status = "skipped", reason = "budget", message = format:format(...) }
end

---@param spending Spending
---@param cost Cost
---@return boolean|Outcome
local function consider(spending, cost)
  local unit = shortfall(spending, cost, {})
  if unit then
    local function written(amount)
      return amounts.format({ [unit] = amount or 0 })
    end
    local spent, budget = written(spending.spent[unit]), written(spending.budget[unit])
    local message = "its job can cost %s, and %s of the budget of %s is spent; "
      .. "`resume --budget` goes on"
    return skipped(message, written(cost[unit]), spent, budget)
  end
  -- Cheaper jobs do not overtake one that waits, or they could use up what it needs.
  spending.is_holding = spending.is_holding or shortfall(spending, cost, spending.reserved) ~= nil
  if not spending.is_holding then
    amounts.add(spending.reserved, cost)
  end
  return not spending.is_holding
end

---Returns the test that each job must pass to be submitted. It is valid for one decision only.
---@param state State  that has a budget
---@param unit_of fun(trial: Trial): FrozenPoint
---@param worst PriceOf
---@param on_hold fun()  called for each job that has to wait
---@return Admission
function M.admission(state, unit_of, worst, on_hold)
  local function worst_of(trials, submission)
    return worst(batches.request_of(trials, unit_of, nil, submission))
  end
  local spending
  return function(trials, held)
    spending = spending or spending_so_far(state, worst_of)
    local cost, why = worst_of(trials, held)
    if not cost or spending.unknown then
      return skipped("the highest cost of a job is not known: %s", why or spending.unknown)
    end
    local answer = consider(spending, cost)
    if not answer then
      on_hold()
    end
    return answer
  end
end

---Trials that were skipped for a dependency are included. The engine skips them again if need be.
---@param state State
---@return (integer|string)[] ids  of the trials that a new budget gives another chance
function M.to_reopen(state)
  local function skipped_for(reason)
    return tables.map(state.trials, function(trial)
      return trial.status == "skipped" and trial.verdict.reason == reason and trial.id or nil
    end)
  end
  local ids = skipped_for("budget")
  if #ids > 0 then
    tables.extend(ids, selection.to_repeat(state, ids))
    tables.extend(ids, skipped_for("dependency"))
  end
  return tables.keys(tables.set(ids))
end

return M
