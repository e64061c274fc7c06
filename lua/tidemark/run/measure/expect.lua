-- Checks a trial's metrics against the bounds in a recipe's `expect`.
local series = require "tidemark.recipe.series"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@return string? side
local function side_crossed(bound, value)
  if bound.min and value < bound.min then
    return "below the minimum of " .. text.scalar(bound.min)
  elseif bound.max and value > bound.max then
    return "above the maximum of " .. text.scalar(bound.max)
  end
end

local function name_with_key(name, key)
  return text.trim(name .. " " .. text.assignments(key or {}))
end

local function advice(bound, rows, named)
  if #named == 0 then
    local names = tables.keys(tables.set(tables.map(rows, tables.field("name"))))
    return #names > 0 and "; " .. text.suggest(bound.metric, names) or ""
  end
  return next(named[1].key) and "; its keys are " .. series.some_keys(named) or ""
end

---A bound without a value fails, since a misspelt name would otherwise pass.
---@return string? message
local function violation_of(bound, rows)
  local named = tables.filter(rows, function(row)
    return row.name == bound.metric
  end)
  local covered = tables.filter(named, function(row)
    return series.has_parts(row.key, bound.key or {})
  end)
  if #covered == 0 then
    local name = name_with_key(bound.metric, bound.key)
    return ("'%s' has no value to hold to its bounds%s"):format(name, advice(bound, rows, named))
  end
  for _, row in ipairs(covered) do
    local side = side_crossed(bound, row.value)
    if side then
      local amount = text.trim(text.scalar(row.value) .. " " .. (row.unit or ""))
      return ("%s is %s, %s"):format(name_with_key(row.name, row.key), amount, side)
    end
  end
end

---@param bounds table[]
---@param rows Metric[]
---@param label? string  of the point
---@return string? message  about the first bound that does not hold
function M.violation(bounds, rows, label)
  for _, bound in ipairs(bounds) do
    local applies = bound.label == nil or text.scalar(bound.label) == label
    local message = applies and violation_of(bound, rows)
    if message then
      return message
    end
  end
end

return M
