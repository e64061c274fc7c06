-- From readings to `m`, the values that a recipe's functions see, and to the rows of the result.
local problem = require "tidemark.util.problem"
local rows = require "tidemark.run.measure.rows"
local series = require "tidemark.recipe.series"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@return Settled
local function compute(metric, m, p, trial)
  local ok, value = problem.pcall(metric.value, m, p, trial)
  if not ok then
    return { absence = tostring(value), is_broken = true }
  elseif value == nil or value == false then
    return { absence = "its function returned nothing" }
  end
  return rows.of(metric, value)
end

---@return string? lack  if the trial cannot pass with this
local function lack_of(metric, settled)
  if not settled.rows and (settled.is_broken or not metric.optional) then
    return ("no value for '%s': %s"):format(metric.name, settled.absence)
  end
end

---Computed metrics are worked out when first used, so they can use each other.
---@param metrics MetricSpec[]
---@param readings table<string, Reading>  of those that are not computed
---@param p table
---@param trial table
---@return { m: table, rows: Metric[] }? values
---@return string? lack  the first, which may be the cause of others
function M.settle(metrics, readings, p, trial)
  local m, by_name, settled, shown, started, first_lack = {}, {}, {}, {}, {}, nil
  local function keep(metric, outcome)
    settled[metric.name] = outcome
    first_lack = first_lack or lack_of(metric, outcome)
  end

  for _, metric in ipairs(metrics) do
    by_name[metric.name] = metric
    local reading = readings[metric.name]
    if reading then
      keep(metric, reading.value and rows.of(metric, reading.value) or reading)
    end
  end

  local function work_out(name)
    if not settled[name] then
      started[name] = true
      keep(by_name[name], compute(by_name[name], m, p, trial))
    end
    return settled[name].rows or {}
  end
  local function look_up(_, name)
    if not by_name[name] then
      error(
        ("no metric is called '%s'; %s"):format(name, text.suggest(name, tables.keys(by_name))),
        2
      )
    elseif started[name] and not settled[name] then
      error(("the metric '%s' depends on itself"):format(name), 2)
    end
    shown[name] = shown[name] or series.value_of(work_out(name))
    return shown[name]
  end
  -- A function that walks `m` sees all others, whichever happen to be worked out by then.
  local function each_value()
    local present = {}
    for _, metric in ipairs(metrics) do
      if settled[metric.name] or not started[metric.name] then
        present[metric.name] = look_up(m, metric.name)
      end
    end
    return tables.sorted_pairs(present)
  end
  setmetatable(m, { __index = look_up, __pairs = each_value })

  local all = {}
  for _, metric in ipairs(metrics) do
    if not first_lack then
      tables.extend(all, work_out(metric.name))
    end
  end
  if first_lack then
    return nil, first_lack
  end
  return { m = m, rows = all }
end

return M
