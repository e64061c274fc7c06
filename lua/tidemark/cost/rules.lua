-- Turns a site's `cost` field, or a partition's billing weights, into rules for portable/tariff.
local calendar = require "tidemark.util.calendar"
local cost_fields = require "tidemark.recipe.fields.cost"
local origin = require "tidemark.recipe.lua.origin"
local problem = require "tidemark.util.problem"
local sites = require "tidemark.recipe.site"
local tables = require "tidemark.util.tables"
local units = require "tidemark.util.units"

local M = {}

---@class PlacedRule: Rule
---@field place Place

---@param weights table<string, number>  by TRES
---@return Term[]
local function terms_of(weights)
  return tables.map(tables.keys(weights), function(tres)
    return weights[tres] > 0 and tres ~= "billing" and { tres = tres, weight = weights[tres] }
      or nil
  end)
end

local function add_weights(rule, weights)
  if type(weights) == "string" then
    rule.terms = terms_of(assert(cost_fields.billing_weights(weights)))
    return
  end
  local by_tres = {}
  for name, weight in pairs(weights) do
    if type(weight) == "table" then
      rule.gpu_prices = {}
      for gpu_type, price in pairs(weight) do
        rule.gpu_prices[gpu_type:lower()] = price
      end
    else
      by_tres[cost_fields.TRES_OF[name] or name:lower()] = weight
    end
  end
  rule.terms = terms_of(by_tres)
end

---@param fields tm.CostRule  checked by the schema
---@param place Place
---@return PlacedRule
local function of_fields(fields, place)
  local partitions, minimum = cost_fields.partitions_of(fields), fields.minimum
  local rule = {
    place = place,
    unit = fields.unit or cost_fields.DEFAULT_UNIT,
    partitions = partitions and tables.set(partitions),
    from = fields.from and calendar.instant(fields.from),
    combine = fields.combine,
    rate = fields.rate,
  }
  for name, factor in pairs(fields.qos or {}) do
    rule.qos = rule.qos or {}
    rule.qos[name:lower()] = factor
  end
  if type(minimum) == "string" then
    rule.least_seconds = units.time(minimum)
  else
    rule.least_amount = minimum
  end
  if fields.weights then
    add_weights(rule, fields.weights)
  end
  return rule
end

---@param site Site
---@return PlacedRule[]
function M.of_site(site)
  local place = (sites.place(site) or origin.named("the site")):at("cost")
  local rules = {}
  for index, fields in ipairs(site.cost or {}) do
    rules[index] = of_fields(fields, place:at(index))
  end
  return rules
end

---@param partition core.Partition
---@param combine Combine
---@return PlacedRule
function M.of_partition(partition, combine)
  local label = "TRESBillingWeights of " .. partition.name
  local weights, message = cost_fields.billing_weights(partition.weights or "CPU=1")
  return {
    place = origin.named(label),
    unit = cost_fields.DEFAULT_UNIT,
    partitions = { [partition.name] = true },
    terms = terms_of(problem.check(weights, ("%s: %s"):format(label, message), "ESLURM")),
    combine = combine,
  }
end

return M
