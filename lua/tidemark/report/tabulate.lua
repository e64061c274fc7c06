-- Builds the columns of tables, for the terminal and for the page alike.
local core = require "tidemark.core"
local grid = require "tidemark.util.grid"
local labels = require "tidemark.plan.labels"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class ColumnSpec
---@field [1] string  the title
---@field [2]? string|fun(row: any): any  the field that it shows; by default that of the title
---@field text? fun(value: any): string?  spells a value
---@field number? fun(value: any): string?  likewise, for a column that is aligned as numbers
---@field is_whole? boolean  its cells are never shortened
---@field is_key? boolean  it tells the rows apart

---@param rows table[]
---@param spec string|ColumnSpec  a string is both the title and the field
---@return Column
function M.column(rows, spec)
  spec = type(spec) == "string" and { spec } or spec --[[@as ColumnSpec]]
  local source, spell = spec[2] or spec[1], spec.text or spec.number
  local value_of = type(source) == "function" and source or tables.field(source)
  local column = { title = spec[1], cells = {}, is_numeric = true }
  if spell then
    for row = 1, #rows do
      local value = value_of(rows[row])
      column.cells[row] = value and spell(value) or nil
    end
    column.is_numeric = spec.number ~= nil or next(column.cells) == nil
  else
    column = grid.column(spec[1], rows, value_of)
  end
  column.is_whole, column.is_key = spec.is_whole, spec.is_key
  return column
end

---@param rows table[]
---@param specs (string|ColumnSpec)[]
---@return Column[]
function M.columns(rows, specs)
  return tables.map(specs, function(spec)
    return M.column(rows, spec)
  end)
end

---@param rows table[]
---@param specs (string|ColumnSpec)[]
---@return string table  for a terminal
function M.render(rows, specs)
  return grid.render(M.columns(rows, specs), #rows)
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
---@return fun(title: string, row: integer, cell: string, name?: string) put
function M.collect(style)
  local columns = {}
  local by_title = tables.memo(function(title)
    columns[#columns + 1] = tables.merge(style, { title = title, cells = {} })
    return columns[#columns]
  end)
  return columns,
    function(title, row, cell, name)
      local column = by_title[title]
      column.cells[row], column.name = cell, name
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

---A key is never shortened, since two rows could then look the same.
---@param columns Column[]
---@return Column[] columns  the same list
local function as_keys(columns)
  for _, column in ipairs(columns) do
    column.is_key, column.is_whole = true, true
  end
  return columns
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

---@param rows { key: table }[]
---@return Column[] columns  one for each name in the key of a series
function M.keys(rows)
  local keys = tables.map(rows, tables.field("key"))
  return as_keys(M.columns(keys, tables.keys(names_in(keys))))
end

---@param rows PointDescription[]
---@return Column[]
function M.params(rows)
  local params = tables.map(rows, tables.field("params"))
  local names = names_in(params)
  for _, may_be_nested in pairs(names) do
    if may_be_nested then
      local flat = tables.map(params, labels.flatten)
      return M.columns(flat, tables.keys(names_in(flat)))
    end
  end
  return M.columns(params, tables.keys(names))
end

---@param columns Column[]  with a cell for each of the values of `stored`
---@param stored core.Column
---@param name? string  the title of the one that also shows its integers
---@return Column[] columns  the same list, with a cell for each row
function M.by_row(columns, stored, name)
  for _, column in ipairs(columns) do
    column.cells = core.columns.mapped(stored, column.cells, column.title ~= name)
  end
  return columns
end

local function itself(value)
  return value
end

---@param name string
---@param stored core.Column
---@return Column[] columns  with a cell for each value; several if the values have fields
local function value_columns(name, stored)
  local values, has_integers = core.columns.values(stored)
  local is_nested = false
  for index = 1, #values do
    is_nested = is_nested or type(values[index]) == "table"
  end
  if not is_nested then
    return { grid.column(name, values, itself) }
  end
  local rows = {}
  for index = 1, #values do
    rows[index] = { params = { [name] = values[index] } }
  end
  -- A last row stands for the integers, which need their column even if no other value is in it.
  rows[#rows + 1] = has_integers and { params = { [name] = 0 } } or nil
  return M.params(rows)
end

---@param by_name table<string, core.Column>  the fields of many records, such as parameters
---@return Column[] columns  whose cells may be integers, and cannot be listed by `pairs`
function M.stored(by_name)
  local columns = {}
  for name, stored in pairs(by_name) do
    tables.extend(columns, M.by_row(value_columns(name, stored), stored, name))
  end
  return M.sorted(columns)
end

---@param nodes table[]
---@return Column[] columns  those that have any value
local function columns_of_nodes(nodes)
  local axes = names_in(nodes)
  axes.label, axes.environment, axes.count, axes.hosts = nil, nil, nil, nil
  local specs = { "label", "environment", { "nodes", "count" }, { "hosts", text = text.hosts } }
  return M.filled(M.columns(nodes, tables.extend(specs, tables.keys(axes))))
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

local function is_labelled_by_partition(row)
  return row.nodes.label == row.nodes.partition
end

---Parameters that are the same in every row are left out if there are more than this.
local MOST_CONSTANTS = 3

---@param params Column[]
---@param rows integer
---@param with_constants? boolean  leaves no parameter out
---@return Column[] columns  those that help to tell the rows apart
function M.telling(params, rows, with_constants)
  local varying = tables.filter(params, function(column)
    return not grid.is_uniform(column, rows)
  end)
  return as_keys((with_constants or #params - #varying <= MOST_CONSTANTS) and params or varying)
end

---@param rows PointDescription[]
---@param with_constants? boolean  keeps a label that only repeats the partition
---@return Column[] columns  of the member and the nodes
function M.places(rows, with_constants)
  local columns = tables.extend(M.filled({ M.column(rows, "member") }), node_columns(rows))
  -- A point that has no other label gets its partition as one.
  return as_keys(tables.filter(columns, function(column)
    local is_label = column.title == "label" and not with_constants
    return not (is_label and tables.all(rows, is_labelled_by_partition))
  end))
end

---@param rows PointDescription[]
---@param with_constants? boolean  leaves no parameter out
---@return Column[] columns  that tell the points apart
function M.points(rows, with_constants)
  local params = M.telling(M.params(rows), #rows, with_constants)
  return tables.extend(M.places(rows, with_constants), params)
end

---@param rows PointDescription[]
---@return integer count  of the parameters that `points` leaves out
function M.left_out(rows)
  local may_be_crowded = rows[1] and #M.params({ rows[1] }) > MOST_CONSTANTS
  local constants = #tables.filter(may_be_crowded and M.params(rows) or {}, function(column)
    return grid.is_uniform(column, #rows)
  end)
  return constants > MOST_CONSTANTS and constants or 0
end

return M
