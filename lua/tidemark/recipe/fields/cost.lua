-- The site's `cost` field, and the job that a rate is worked out for.
local T = require "tidemark.recipe.types"
local billing_weights = require "tidemark.recipe.fields.billing_weights"
local calendar = require "tidemark.util.calendar"
local common = require "tidemark.recipe.fields.common"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

M.DEFAULT_UNIT = "billing"

---The names that a table of weights may use, beside Slurm's own such as "gres/nvme".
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

local weight_text = T.refine(T.text, function(value, place)
  place:check(billing_weights.parse(value))
end)

local least_time = T.refine(T.text, function(value, place)
  if tonumber(value) then
    place:fail('write a time with its unit, as "%sm", or an amount without quotes', value)
  end
  place:check(units.time(value))
end, "a time with its unit")

local rule_fields = T.record("CostRule", {
  {
    "partition",
    common.not_empty(common.texts, "names no partition"),
    "Where it holds; by default in the partitions that no rule names.",
  },
  { "unit", unit, 'The currency; by default `"billing"`.' },
  { "from", date, 'For jobs that start on or after this date, such as `"2027-01-01"`.' },
  {
    "weights",
    T.either(weight_table, weight_text),
    "The price of an hour of `cpu`, `gpu`, `memory_gib` and `node`; or `TRESBillingWeights` text.",
  },
  {
    "combine",
    T.choice("sum", "max_tres", "max_tres_gres"),
    "How the weighted terms combine, as under Slurm's `PriorityFlags`; by default their sum.",
  },
  { "rate", T.func, "`function(job)`; the price of an hour, in place of `weights`." },
  { "qos", T.map(amount), "A factor for each QOS; others have 1." },
  {
    "minimum",
    T.either(amount, least_time),
    'The least that a job pays: an amount, or the price of a time such as `"15m"`.',
  },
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

local function refuse_rivals(rules, place)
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

M.rules = T.refine(T.list(rule, "a list of rules, as in { { weights = ... } }"), refuse_rivals)

M.budget = T.either(amount, T.text, T.table)

M.job = T.record("CostJob", {
  { "seconds", amount, "How long it ran.", required = true },
  { "cpus", amount, "CPUs in all, as Slurm counts them: a hardware thread may be one." },
  { "cores", amount, "Cores in all; equal to `cpus` unless Slurm says that cores have threads." },
  { "gpus", amount, "GPUs in all; by default none." },
  { "gpu_type", T.text, 'In lower case; `"a100+h100"` for a job that has both.' },
  { "gpu_types", T.map(amount), "GPUs by type." },
  { "memory_gib", amount, "Memory in all." },
  { "nodes", amount, "By default 1." },
  { "tres", T.map(amount), 'Other resources, such as `{ ["gres/nvme"] = 100 }`.' },
  { "partition", T.text, "By default the site's, else the cluster's." },
  { "qos", T.text, "The quality of service." },
  { "account", T.text, "The account that is charged." },
  { "user", T.text, "The job's owner." },
  { "limit_seconds", amount, "Its time limit." },
  { "start", T.either(amount, date), "A date, or seconds since 1970; by default now." },
})

return M
