-- Refuses a recipe whose long axes give too many points, before the schema has looked at each of
-- their values. It reads only lengths, of fields that have not been checked yet.
local limits = require "tidemark.recipe.limits"
local markers = require "tidemark.recipe.markers"
local tables = require "tidemark.util.tables"

local M = {}

---Shorter axes are checked in no time. Planning counts those, after `--set` may have replaced them.
local LONG = 1000000

local function table_in(value)
  return type(value) == "table" and value or {}
end

---@param map table
---@param only_marked? boolean  a plain list among resources may be one value
---@return number points, integer longest
local function product(map, only_marked)
  local points, longest = 1.0, 0
  for _, value in pairs(map) do
    local kind = markers.kind(value)
    if kind == "axis" or not only_marked and not kind then
      local length = math.max(1, #table_in(value))
      points, longest = points * length, math.max(longest, length)
    end
  end
  return points, longest
end

---@param fields table  of a recipe
---@param place Place
function M.check(fields, place)
  local total, values = 0, 0
  for _, row in ipairs(table_in(fields.points)[1] and fields.points or { {} }) do
    row = table_in(row)
    local nodes = table_in(row.nodes or fields.nodes)
    for _, entry in ipairs(nodes[1] and not markers.kind(nodes) and nodes or { nodes }) do
      entry = table_in(entry)
      local params =
        tables.merge(table_in(fields.params), table_in(entry.params), table_in(row.params))
      local points, longest = product(params)
      local sizes, most = math.max(1, #entry), #entry
      if not markers.kind(entry) then
        sizes, most = product(entry, true)
      end
      total, values = total + points * sizes, math.max(values, longest, most)
    end
  end
  if values > LONG and total > limits.POINTS then
    place:at("params"):fail("the matrix has more than %d points; split the recipe", limits.POINTS)
  end
end

return M
