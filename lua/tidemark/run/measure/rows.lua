-- From what a reading or a function gives to the rows of a result: finite, scaled, each key once.
local series = require "tidemark.recipe.series"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Settled
---@field rows? Metric[]
---@field absence? string  why there are none
---@field is_broken? boolean  not merely absent, so not even an optional metric may pass

---@return Settled
local function broken(format, ...)
  return { absence = text.printable(format:format(...)), is_broken = true }
end

---@return number? value, Settled? instead
local function scaled(value, factor)
  if type(value) ~= "number" then
    return nil, broken("it is the %s '%s', not a number", type(value), text.brief(value))
  end
  if factor and factor ~= 1 then
    -- As a float, since integers wrap around.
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

local ITEM_FIELDS = { "name", "value", "key", "unit", "better" }
local IS_ITEM_FIELD = tables.set(ITEM_FIELDS)

---@return Settled? objection
local function object_to(item, seen)
  for field in pairs(item) do
    if not IS_ITEM_FIELD[field] then
      return broken(
        "a value has the unknown field '%s'; %s",
        field,
        text.suggest(field, ITEM_FIELDS)
      )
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
    -- Its unit is not kept: the function may have changed the numbers.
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

---@param metric { name: string, scale?: number, unit?: string, better?: string }
---@param value any  a number, `{ value=, key=, unit=, better= }`, or a list of either
---@return Settled
function M.of(metric, value)
  local rows, seen, is_scaled = {}, {}, (metric.scale or 1) ~= 1
  for index, item in ipairs(items_of(value)) do
    local objection = type(item) == "table" and object_to(item, seen)
    if objection then
      return objection
    elseif type(item) ~= "table" then
      item = { value = item, key = { index = index } }
    end
    local number, instead = scaled(item.value, metric.scale)
    if instead then
      return instead
    end
    rows[index] = {
      name = metric.name,
      key = tables.merge(item.key),
      value = number,
      unit = metric.unit or not is_scaled and item.unit or nil,
      better = metric.better or item.better,
    }
  end
  return #rows > 0 and { rows = rows } or { absence = "its series is empty" }
end

return M
