-- Adds up what jobs used and cost over a period, by group: `cost usage`.
local amounts = require "tidemark.util.amounts"
local core = require "tidemark.core"
local periods = require "tidemark.cost.accounting.period"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local usage_totals = require "tidemark.cost.accounting.totals"

local M = {}

M.GROUPINGS = { "account", "user", "partition", "qos", "gpu_type", "job" }

local HOUR = 3600

local NO_GPUS = "GPUs are not known: no job in the dump has one, and Slurm could not be asked "
  .. "whether slurm.conf has gres/gpu in AccountingStorageTRES. If it has, give --assume-no-gpus."

---@class UsageRow  also the values that it is grouped by; what is not known is absent
---@field jobs integer
---@field cpu_hours number
---@field gpu_hours? number
---@field gpus_per_job? number
---@field cost? Cost

---@class UsageReport
---@field format integer
---@field by string[]
---@field rows UsageRow[]
---@field total UsageRow
---@field damaged { line: integer, message: string }[]
---@field damaged_rows integer
---@field notes string[]

---@param written string  such as "account,user"
---@return string[]
function M.groupings(written)
  local names, is_known = text.split(written:lower():gsub("-", "_"), ", "), tables.set(M.GROUPINGS)
  for _, name in ipairs(names) do
    if not is_known[name] then
      local advice = text.suggest(name, M.GROUPINGS)
      problem.usage("--by: cannot group by '%s'; %s", text.printable(name), advice)
    end
  end
  return tables.map(tables.group(names, tostring), tables.field(1))
end

---@param group UsageGroup
---@return UsageRow
local function row_of(group)
  local row = group.values --[[@as UsageRow]]
  row.jobs, row.cpu_hours = group.jobs, group.cpu_seconds / HOUR
  row.gpu_hours = group.gpu_seconds and group.gpu_seconds / HOUR
  row.gpus_per_job = group.gpus and group.jobs > 0 and group.gpus / group.jobs or nil
  row.cost = group.unpriced == 0 and group.amounts or nil
  return row
end

local function add_known(one, other)
  return one and other and one + other
end

---@param groups UsageGroup[]
---@return UsageGroup
local function sum_of(groups)
  local sum = { values = {}, amounts = {}, jobs = 0, unpriced = 0 }
  sum.gpus, sum.cpu_seconds, sum.gpu_seconds = 0, 0, 0
  for _, group in ipairs(groups) do
    sum.jobs, sum.unpriced = sum.jobs + group.jobs, sum.unpriced + group.unpriced
    sum.cpu_seconds = sum.cpu_seconds + group.cpu_seconds
    sum.gpu_seconds = add_known(sum.gpu_seconds, group.gpu_seconds)
    sum.gpus = add_known(sum.gpus, group.gpus)
    amounts.add(sum.amounts, group.amounts)
  end
  return sum
end

---@param totals UsageTotals
local function forget_gpus(totals)
  for _, group in ipairs(totals.groups) do
    group.gpus, group.gpu_seconds = nil, nil
    group.unpriced = group.unpriced + (group.reads_gpus and 1 or 0)
  end
  table.insert(totals.notes, NO_GPUS)
end

---Job 9 comes before job 10.
---@param groups UsageGroup[]
---@param by string[]
local function sort(groups, by)
  for _, group in ipairs(groups) do
    group.key = table.concat(
      tables.map(by, function(name)
        local value = group.values[name] or ""
        return name == "job" and text.natural_key(value) or value
      end),
      "\1"
    )
  end
  table.sort(groups, function(one, other)
    return one.key < other.key
  end)
end

---@param options TotalsOptions
---@param assumes_no_gpus? boolean  believe a dump without GPUs even if Slurm cannot be asked
---@return UsageReport
function M.report(options, assumes_no_gpus)
  local totals = usage_totals.run(options)
  if #totals.groups > 0 and not (totals.has_gpus or assumes_no_gpus or options.model:facts()) then
    forget_gpus(totals)
  end
  if totals.running > 0 then
    local note = "Still running, and counted for the time so far: %s."
    table.insert(totals.notes, note:format(text.plural(totals.running, "job")))
  end
  sort(totals.groups, options.by)
  local array = core.json.array
  return tables.merge(periods.view(options.period), {
    format = 1,
    by = array(options.by),
    total = row_of(sum_of(totals.groups)),
    rows = array(tables.map(totals.groups, row_of)),
    damaged = array(totals.damaged),
    damaged_rows = totals.damaged_rows,
    notes = array(totals.notes),
  })
end

return M
