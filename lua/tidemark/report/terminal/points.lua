-- The columns that tell points apart, for plans and for results.
local grid = require "tidemark.util.grid"
local labels = require "tidemark.plan.labels"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local function is_uniform(column, rows)
  for row = 2, rows do
    if column.cells[row] ~= column.cells[1] then
      return false
    end
  end
  return true
end

---@param maps table[]
---@return table<any, boolean> names  in any of them; true where some value is a table
local function names_in(maps)
  local names = {}
  for row = 1, #maps do
    for name, value in pairs(maps[row]) do
      names[name] = names[name] or type(value) == "table"
    end
  end
  return names
end

local function columns_named(names, maps)
  return tables.map(tables.keys(names), function(name)
    return grid.column(name, maps, tables.field(name))
  end)
end

---@param maps table[]  one for each row
---@return Column[] columns  one for each name in any of them
function M.columns_of(maps)
  return columns_named(names_in(maps), maps)
end

---@param rows PointDescription[]
---@return Column[]
local function param_columns(rows)
  local params = tables.map(rows, tables.field("params"))
  local names = names_in(params)
  for _, may_be_nested in pairs(names) do
    if may_be_nested then
      return M.columns_of(tables.map(params, labels.flatten))
    end
  end
  return columns_named(names, params)
end

---@param nodes table[]
---@return Column[] columns  those that have any value
local function columns_of_nodes(nodes)
  local axes = names_in(nodes)
  axes.label, axes.count, axes.hosts = nil, nil, nil
  local columns = tables.extend({
    grid.column("label", nodes, tables.field("label")),
    grid.column("nodes", nodes, tables.field("count")),
    grid.column("hosts", nodes, function(entry)
      return entry.hosts and text.hosts(entry.hosts)
    end),
  }, columns_named(axes, nodes))
  return tables.filter(columns, function(column)
    return next(column.cells)
  end)
end

---The points of a node entry share one description, which is spelled once.
---@param rows PointDescription[]
---@return Column[]
local function node_columns(rows)
  local distinct = {}
  local position = tables.memo(function(nodes)
    distinct[#distinct + 1] = nodes
    return #distinct
  end)
  local positions = {}
  for row = 1, #rows do
    positions[row] = position[rows[row].nodes]
  end
  local columns = columns_of_nodes(distinct)
  for _, column in ipairs(columns) do
    local cells, spelled = {}, column.cells
    for row = 1, #rows do
      cells[row] = spelled[positions[row]]
    end
    column.cells = cells
  end
  return columns
end

---Beyond a few parameters, those that are the same in every row only take up room.
local MOST_CONSTANTS = 3

---@param rows PointDescription[]
---@return Column[]
function M.columns(rows)
  local params = param_columns(rows)
  local varying = tables.filter(params, function(column)
    return not is_uniform(column, #rows)
  end)
  local member = grid.column("member", rows, tables.field("member"))
  local columns = tables.extend({ next(member.cells) and member }, node_columns(rows))
  local is_crowded = #params - #varying > MOST_CONSTANTS
  return tables.extend(columns, is_crowded and varying or params)
end

return M
