-- Builds the columns of tables, for the terminal and for the page alike.
local grid = require "tidemark.util.grid"
local labels = require "tidemark.plan.labels"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@generic T
---@param title string
---@param rows T[]
---@param cell_of fun(row: T): string|false|nil
---@return Column column  aligned as numbers, although its cells are already text
function M.numbers(title, rows, cell_of)
  local cells = {}
  for index = 1, #rows do
    cells[index] = cell_of(rows[index]) or nil
  end
  return { title = title, cells = cells, is_numeric = true }
end

---@param title string
---@param rows table[]
---@param name? string  of the field; by default the title
---@return Column
function M.field(title, rows, name)
  return grid.column(title, rows, tables.field(name or title))
end

---@param column Column
---@return Column column  the same, marked never to be shortened
function M.whole(column)
  column.is_whole = true
  return column
end

---@param columns Column[]
---@return Column[] columns  those that have a cell
function M.filled(columns)
  return tables.filter(columns, function(column)
    return next(column.cells)
  end)
end

---Collects columns whose titles only turn up as the rows are read.
---@param style table  the fields that each column gets, such as `is_numeric`
---@return Column[] columns  in the order of their first cells
---@return fun(title: string, row: integer, cell: string) put
function M.collect(style)
  local columns = {}
  local by_title = tables.memo(function(title)
    columns[#columns + 1] = tables.merge(style, { title = title, cells = {} })
    return columns[#columns]
  end)
  return columns, function(title, row, cell)
    by_title[title].cells[row] = cell
  end
end

---@param columns Column[]
---@return Column[] columns  the same list, sorted by title
function M.sorted(columns)
  table.sort(columns, function(a, b)
    return a.title < b.title
  end)
  return columns
end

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
    return M.field(name, maps)
  end)
end

---@param rows { key: table }[]
---@return Column[] columns  one for each name in the key of a series
function M.keys(rows)
  local keys = tables.map(rows, tables.field("key"))
  return columns_named(names_in(keys), keys)
end

---@param rows PointDescription[]
---@return Column[]
local function param_columns(rows)
  local params = tables.map(rows, tables.field("params"))
  local names = names_in(params)
  for _, may_be_nested in pairs(names) do
    if may_be_nested then
      local flat = tables.map(params, labels.flatten)
      return columns_named(names_in(flat), flat)
    end
  end
  return columns_named(names, params)
end

---@param nodes table[]
---@return Column[] columns  those that have any value
local function columns_of_nodes(nodes)
  local axes = names_in(nodes)
  axes.label, axes.count, axes.hosts = nil, nil, nil
  return M.filled(tables.extend({
    M.field("label", nodes),
    M.field("nodes", nodes, "count"),
    grid.column("hosts", nodes, function(entry)
      return entry.hosts and text.hosts(entry.hosts)
    end),
  }, columns_named(axes, nodes)))
end

---The points of one `nodes` entry share a table, so each table is turned into text only once.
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

---Parameters that are the same in every row are left out if there are more than this.
local MOST_CONSTANTS = 3

---@param rows PointDescription[]
---@return Column[] columns  that tell the points apart
function M.points(rows)
  local params = param_columns(rows)
  local varying = tables.filter(params, function(column)
    return not is_uniform(column, #rows)
  end)
  local columns = tables.extend(M.filled({ M.field("member", rows) }), node_columns(rows))
  local is_crowded = #params - #varying > MOST_CONSTANTS
  return tables.extend(columns, is_crowded and varying or params)
end

return M
