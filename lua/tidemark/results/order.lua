-- Sorts trials by a value, keeping those of one point together.
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

---Sizes such as "64M" are ordered by their amount.
local function sort_key(value)
  if value == nil or type(value) == "number" then
    return value
  end
  local written = text.brief(value)
  return units.size(written, 1) or written
end

---Numbers come before text.
local function is_less(a, b)
  if type(a) ~= type(b) then
    return type(a) == "number"
  end
  return a < b
end

---Equal keys keep their order, and entries without a key go last in either direction.
local function comparison(is_descending)
  return function(a, b)
    if a.key == b.key then
      return a.index < b.index
    elseif a.key == nil or b.key == nil then
      return b.key == nil
    elseif is_descending then
      return is_less(b.key, a.key)
    end
    return is_less(a.key, b.key)
  end
end

local function typical_key(entries)
  local keys = tables.map(entries, tables.field("key"))
  if #keys > 0 and tables.all(keys, text.is_finite) then
    return stats.median(keys)
  end
  return keys[1]
end

---Points are ordered by the median of their trials.
---@param points TrialResult[][]  the trials of each
---@param value_of table<TrialResult, any>
---@param is_descending boolean
---@return TrialResult[]
function M.sorted(points, value_of, is_descending)
  local in_order, ranked = comparison(is_descending), {}
  for position, trials in ipairs(points) do
    local entries = {}
    for index, trial in ipairs(trials) do
      entries[index] = { trial = trial, index = index, key = sort_key(value_of[trial]) }
    end
    table.sort(entries, in_order)
    ranked[position] = { entries = entries, index = position, key = typical_key(entries) }
  end
  table.sort(ranked, in_order)
  return tables.map(tables.flat_map(ranked, tables.field("entries")), tables.field("trial"))
end

return M
