-- These types describe a site's field `cost`, and a job that is to be priced.
local T = require "tidemark.recipe.types"
local calendar = require "tidemark.util.calendar"
local common = require "tidemark.recipe.fields.common"
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

M.DEFAULT_UNIT = "billing"

---A table of weights may use these names, and also Slurm's own, such as "gres/nvme".
M.TRES_OF = { cpu = "cpu", gpu = "gres/gpu", memory_gib = "mem", node = "node" }

local amount = T.refine(T.number, function(value, place)
  if value < 0 then
    place:fail("expected a number from 0 up, got %s", text.scalar(value))
  end
end, "a number from 0 up")

local date = T.refine(T.text, function(value, place)
  place:check(calendar.instant(value))
end, "a date as text")

local unit = T.refine(T.text, function(value, place)
  if not value:find("^%a[%w_-]*$") then
    place:fail('a unit is a word of letters, digits, - and _, such as "GPU-hours"')
  end
end)

local function check_weight_name(name, place)
  if name:lower():find("^gres/gpu") then
    place:fail("write gpu = WEIGHT, or gpu = { TYPE = WEIGHT }")
  elseif not M.TRES_OF[name] and not name:find("^%a+/.") then
    place:fail("unknown resource; %s", text.suggest(name, tables.keys(M.TRES_OF)))
  end
end

local weight_table = T.refine(
  T.map(T.either(amount, T.map(amount)), check_weight_name),
  function(weights, place)
    for name, weight in tables.sorted_pairs(weights) do
      if name ~= "gpu" then
        T.check(amount, weight, place:at(name))
      end
    end
  end
)

---@param written string  as TRESBillingWeights has it
---@return table<string, number>? weights, string? message
function M.billing_weights(written)
  local weights, message = core.slurm.weights(written)
  return weights, message and text.printable(message)
end

local weight_text = T.refine(T.text, function(value, place)
  place:check(M.billing_weights(value))
end)

local least_time = T.refine(T.text, function(value, place)
  if tonumber(value) then
    place:fail('write a time with its unit, as "%sm", or an amount without quotes', value)
  end
  place:check(units.time(value))
end, "a time with its unit")

local rule_fields = T.record("CostRule", {
  T.field("partition", common.not_empty(common.texts, "names no partition")) [[
    The rule applies in these partitions. By default it applies in those that no rule names.]],
  T.field("unit", unit) [[
    Prices are in this unit, such as `"EUR"` or `"GPU-hours"`. The default is `"billing"`.]],
  T.field("from", date) "The rule applies to jobs that start on or after this date.",
  T.field("weights", T.either(weight_table, weight_text)) [[
    These are the prices of one hour of a `cpu`, a `gpu`, a `memory_gib` and a `node`, and `gpu` may
    be a table by type. A string is read as Slurm reads `TRESBillingWeights`. Give either `weights`
    or `rate`.]],
  T.field("combine", T.choice("sum", "max_tres", "max_tres_gres")) [[
    The weighted resources are added up by default. The other two choices work like Slurm's
    `PriorityFlags` of the same names.]],
  T.field("rate", T.func) [[
    This `function(job)` returns the price of one hour of a job, which has the fields of
    `tm.CostJob`. It must not return less for a job that has more.]],
  T.field("qos", T.map(amount)) [[
    The price of a job in one of these QOSs is multiplied by its factor.]],
  T.field("minimum", T.either(amount, least_time)) [[
    A job pays at least this amount, or at least the price of this much time.]],
})

local rule = T.refine(rule_fields, function(fields, place)
  local has_gpu_types = type(fields.weights) == "table" and type(fields.weights.gpu) == "table"
  if (fields.weights == nil) == (fields.rate == nil) then
    place:fail("give either weights or rate")
  elseif fields.combine and (fields.rate or has_gpu_types) then
    place:at("combine"):fail("goes only with weights that are plain numbers")
  end
end)

---@param fields tm.CostRule
---@return string[]? partitions
function M.partitions_of(fields)
  local named = fields.partition
  if type(named) == "string" then
    return text.split(named, ", ")
  end
  return named
end

local function refuse_duplicates(rules, place)
  local first_with = {}
  for index, fields in ipairs(rules) do
    local from = fields.from and calendar.instant(fields.from) or "always"
    for _, partition in ipairs(M.partitions_of(fields) or { "" }) do
      local key = text.canonical({ partition, fields.unit or M.DEFAULT_UNIT, from })
      if first_with[key] then
        local message = "rule %d has the same partition, unit and date, so only one could hold"
        place:at(index):fail(message, first_with[key])
      end
      first_with[key] = index
    end
  end
end

M.rules = T.refine(T.list(rule, "a list of rules, as in { { weights = ... } }"), refuse_duplicates)

M.budget = T.either(amount, T.text, T.table)

M.job = T.record("CostJob", {
  T.required("seconds", amount) "The job ran for this many seconds.",
  T.field("cpus", amount) [[
    The job has this many CPUs in all, as Slurm counts them, so a hardware thread may be one.]],
  T.field("cores", amount) [[
    The job has this many cores in all. That equals `cpus`, unless Slurm says that cores have
    several threads.]],
  T.field("gpus", amount) "The job has this many GPUs in all. The default is none.",
  T.field("gpu_type", T.text) [[
    The GPUs are of this type, in lower case. A job with two types has `"a100+h100"`.]],
  T.field("gpu_types", T.map(amount)) "The job has this many GPUs of each type.",
  T.field("memory_gib", amount) "The job has this many GiB of memory in all.",
  T.field("nodes", amount) "The job has this many nodes. The default is 1.",
  T.field("tres", T.map(amount)) [[
    The job has these other resources, as in `{ ["gres/nvme"] = 100 }`.]],
  T.field("partition", T.text) [[
    The job runs in this partition. The default is the site's, or else the cluster's.]],
  T.field("qos", T.text) "The job has this quality of service.",
  T.field("account", T.text) "This account is charged.",
  T.field("user", T.text) "The job belongs to this user.",
  T.field("limit_seconds", amount) "The job's time limit is this many seconds.",
  T.field("start", T.either(amount, date)) [[
    The job starts at this date, or this many seconds after the start of 1970. The default is
    now.]],
})

return M
