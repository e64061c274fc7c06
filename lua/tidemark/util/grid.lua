-- Tables of text, aligned for a terminal or written as Markdown.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"

local M = {}

M.clip = core.text.clip
M.number = core.text.number
M.width = core.text.width

---The blanks between two columns.
M.GAP = 2

---@param columns Column[]  with their widths
---@return integer width  of their table
function M.total_width(columns)
  local total = -M.GAP
  for _, column in ipairs(columns) do
    total = total + column.width + M.GAP
  end
  return total
end

---@param column Column
---@param rows integer
---@return boolean
function M.is_uniform(column, rows)
  for row = 2, rows do
    if column.cells[row] ~= column.cells[1] then
      return false
    end
  end
  return true
end

---Lays out a table. Unless it is Markdown, no line is wider than the terminal.
---@param columns Column[]
---@param rows integer
---@param as_markdown? boolean
---@param write? fun(piece: string)  gets a long table in pieces, all but the last
---@return string rest  of the table
function M.render(columns, rows, as_markdown, write)
  if as_markdown then
    return core.text.grid(columns, rows, true, write)
  end
  local measured = tables.map(columns, function(column)
    return tables.merge(column, { width = core.text.column_width(column, rows) })
  end)
  local width = terminal.table_width()
  if M.total_width(measured) <= width then
    return core.text.grid(measured, rows, false, write)
  end
  return require("tidemark.util.wide_grid").render(measured, rows, width, write)
end

---@generic T
---@param title string
---@param items T[]
---@param value_of fun(item: T): any
---@return Column
function M.column(title, items, value_of)
  local column = { title = title, cells = {}, is_numeric = true }
  local function spell(value)
    column.is_numeric = column.is_numeric and type(value) == "number"
    return text.brief(value)
  end
  -- A large matrix repeats a few values, so each is spelled once. NaN cannot be a table's key.
  local cells, spelled = column.cells, tables.memo(spell)
  for row = 1, #items do
    local value = value_of(items[row])
    if value ~= nil then
      cells[row] = value == value and spelled[value] or spell(value)
    end
  end
  return column
end

return M
