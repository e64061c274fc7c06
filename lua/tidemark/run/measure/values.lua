-- Turns readings into the rows of a result, which are finite, scaled and have each key once, and
-- into `m`, the table of values that a recipe's functions see.
local problem = require "tidemark.util.problem"
local series = require "tidemark.recipe.series"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@return MetricReading
local function broken(format, ...)
  return { absence = text.printable(format:format(...)), is_broken = true }
end

---@return number? value, MetricReading? failure
local function scaled(value, factor)
  if type(value) ~= "number" then
    return nil, broken("it is the %s '%s', not a number", type(value), text.brief(value))
  end
  if factor and factor ~= 1 then
    -- The product is a float, since integers would wrap around.
    value = (value + 0.0) * factor
  end
  if value ~= value then
    return nil, { absence = "NaN is not a value" }
  elseif not text.is_finite(value) then
    return nil, { absence = "infinity is not a value" }
  end
  return value
end

local function is_text(value)
  return type(value) == "string" and utf8.len(value) ~= nil
end

local function is_key(key)
  if type(key) ~= "table" then
    return false
  end
  for name, part in pairs(key) do
    local is_scalar = is_text(part) or text.is_finite(part) or type(part) == "boolean"
    if not is_text(name) or not is_scalar then
      return false
    end
  end
  return true
end

local ITEM_FIELDS = { "name", "value", "key", "unit", "better", "hidden" }
local IS_ITEM_FIELD = tables.set(ITEM_FIELDS)

---@return MetricReading? failure
local function check_item(item, seen)
  for field in pairs(item) do
    if not IS_ITEM_FIELD[field] then
      local advice = text.suggest(field, ITEM_FIELDS)
      return broken("a value has the unknown field '%s'; %s", field, advice)
    end
  end
  if item.key ~= nil and not is_key(item.key) then
    return broken("a key is a table such as { size = 8 }, not '%s'", text.brief(item.key))
  elseif item.unit ~= nil and not is_text(item.unit) then
    return broken("its unit is not text")
  elseif item.better ~= nil and item.better ~= "higher" and item.better ~= "lower" then
    return broken('better is "higher" or "lower", not \'%s\'', item.better)
  end
  local identity = text.canonical(item.key or {})
  if seen[identity] then
    return broken("two values have the key {%s}", text.assignments(item.key or {}))
  end
  seen[identity] = true
end

---@return (number|table)[] items
local function items_of(value)
  local known = series.rows_of(value)
  if known and #known == #value then
    -- The series' unit is dropped, since the function may have changed the numbers.
    local items = {}
    for index, row in ipairs(known) do
      items[index] = { key = row.key, value = value[index] }
    end
    return items
  elseif tables.is_list(value) then
    return value
  end
  return { type(value) == "table" and value or { value = value } }
end

---@param metric table  its name and settings, such as `scale` and `unit`
---@param value any  a number, `{ value=, key=, unit=, better= }`, or a list of either
---@return MetricReading
local function rows_of(metric, value)
  local rows, seen, is_scaled = {}, {}, (metric.scale or 1) ~= 1
  for index, item in ipairs(items_of(value)) do
    local bad_item = type(item) == "table" and check_item(item, seen)
    if bad_item then
      return bad_item
    elseif type(item) ~= "table" then
      item = { value = item, key = { index = index } }
    end
    local number, failure = scaled(item.value, metric.scale)
    if failure then
      return failure
    end
    rows[index] = {
      name = metric.name,
      key = tables.merge(item.key),
      value = number,
      unit = metric.unit or not is_scaled and item.unit or nil,
      better = metric.better or item.better,
    }
    -- A recipe that names a parser's hidden metric wants to see it.
    rows[index].hidden = (metric.hidden or item.hidden and not metric.from) and true or nil
  end
  return #rows > 0 and { rows = rows } or { absence = "its series is empty" }
end

---@return MetricReading
local function call_function(metric, m, p, trial)
  local ok, value = problem.pcall(metric.value, m, p, trial)
  if not ok then
    return { absence = tostring(value), is_broken = true, has_raised = true }
  elseif value == nil or value == false then
    return { absence = "its function returned nothing" }
  end
  return rows_of(metric, value)
end

---@class TrialValues
---@field m table
---@field rows Metric[]
---@field unsampled table<string, string>  by metric, the figure of telemetry that it lacks
---@field missed? string  the last such figure that a function has asked `m` for

---A computed metric is evaluated when it is first used, so such metrics can use each other. The
---first missing value fails the trial, since it may be the cause of others. That does not hold for
---a value of telemetry, or for one whose function read such a missing value.
---@param metrics MetricSpec[]
---@param readings table<string, MetricReading>  of those that are not computed
---@param p table
---@param trial table
---@return TrialValues
function M.compute(metrics, readings, p, trial)
  local m, by_name, done, shown, started, complaint = {}, {}, {}, {}, {}, nil
  local code, unsampled = nil, {}
  ---@type TrialValues
  local found = { m = m, rows = {}, unsampled = unsampled }
  local function keep(metric, reading, missed)
    done[metric.name] = reading
    if missed and not reading.rows then
      unsampled[metric.name] = missed
    elseif not (reading.rows or complaint) and (reading.is_broken or not metric.optional) then
      complaint = ("no value for '%s': %s"):format(metric.name, reading.absence)
      code = reading.has_raised and "EMETRIC" or "missing_metric"
    end
  end

  for _, metric in ipairs(metrics) do
    by_name[metric.name] = metric
    local reading = readings[metric.name]
    if reading then
      local missed = reading.is_sampled and (metric.from or metric.name) or nil
      -- A function must not take a part of the devices for all.
      unsampled[metric.name] = reading.is_partial and missed
      keep(metric, reading.value and rows_of(metric, reading.value) or reading, missed)
    end
  end

  local function evaluate(name)
    if not done[name] then
      started[name] = true
      local of_caller = found.missed
      found.missed = nil
      local reading = call_function(by_name[name], m, p, trial)
      keep(by_name[name], reading, found.missed)
      found.missed = of_caller
    end
    return done[name].rows or {}
  end
  local function look_up(_, name)
    if not by_name[name] then
      local advice = text.suggest(name, tables.keys(by_name))
      error(("no metric is called '%s'; %s"):format(name, advice), 2)
    elseif started[name] and not done[name] then
      error(("the metric '%s' depends on itself"):format(name), 2)
    end
    shown[name] = shown[name] or series.value_of(evaluate(name))
    if unsampled[name] then
      found.missed = unsampled[name]
      return nil
    end
    return shown[name]
  end
  -- A function that iterates over `m` sees all other metrics, even those not evaluated yet.
  local function each_value()
    local present = {}
    for _, metric in ipairs(metrics) do
      if not unsampled[metric.name] and (done[metric.name] or not started[metric.name]) then
        present[metric.name] = look_up(m, metric.name)
      end
    end
    return tables.sorted_pairs(present)
  end
  setmetatable(m, { __index = look_up, __pairs = each_value })

  for _, metric in ipairs(metrics) do
    if not complaint then
      tables.extend(found.rows, evaluate(metric.name))
    end
  end
  problem.check(not complaint, complaint, code)
  return found
end

return M
