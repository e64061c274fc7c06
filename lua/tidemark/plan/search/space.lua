-- Gives each candidate of a search a place: a number on every axis along which candidates differ.
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

---@class SearchAxis
---@field name string
---@field ordered boolean  then its values lie evenly from 0 to 1; otherwise they are only numbered

---@param value any
---@return number? amount  of a number, or of text such as "0.5" or "64M"
local function amount_of(value)
  if type(value) == "string" then
    return tonumber(value) or units.size(value, 1)
  end
  return type(value) == "number" and value or nil
end

---Values are placed by their rank, so that 1, 2, 4 and 8 are evenly spaced, as their author meant.
---@param amounts table<string, number>  by level
---@return table<string, number> positions
local function spread(amounts)
  local sorted = tables.keys(tables.set(tables.map(tables.keys(amounts), function(level)
    return amounts[level]
  end)))
  local position_of, positions = {}, {}
  for rank, amount in ipairs(sorted) do
    position_of[amount] = (rank - 1) / math.max(1, #sorted - 1)
  end
  for level, amount in pairs(amounts) do
    positions[level] = position_of[amount]
  end
  return positions
end

---@param rows table<string, any>[]
---@param name string
---@return number[]? positions  by row; nil if all rows agree
---@return boolean? ordered
local function positions_on(rows, name)
  local levels, numbered, amounts, count, ordered = {}, {}, {}, 0, true
  for index, row in ipairs(rows) do
    local level = row[name] == nil and "" or text.canonical(row[name])
    if not numbered[level] then
      count = count + 1
      numbered[level], amounts[level] = count, amount_of(row[name])
      ordered = ordered and amounts[level] ~= nil
    end
    levels[index] = level
  end
  if count == 1 then
    return nil
  end
  local positions = ordered and spread(amounts) or numbered
  return tables.map(levels, function(level)
    return positions[level]
  end), ordered
end

---@param rows table<string, any>[]  what tells each candidate from the others, by name
---@return SearchAxis[] axes
---@return number[][] places  by row
function M.of(rows)
  local names, axes, places = {}, {}, {}
  for index, row in ipairs(rows) do
    places[index] = {}
    for name in pairs(row) do
      names[name] = true
    end
  end
  for _, name in ipairs(tables.keys(names)) do
    local positions, ordered = positions_on(rows, name)
    axes[#axes + 1] = positions and { name = name, ordered = ordered }
    for index, position in ipairs(positions or {}) do
      places[index][#axes] = position
    end
  end
  return axes, places
end

return M
