-- Tables of text, aligned for a terminal or written as Markdown.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

M.clip = core.text.clip
M.render = core.text.grid
M.width = core.text.width

---Writes four significant digits, or all digits before the point if it has more.
---@param value number
---@return string
function M.number(value)
  local size = math.abs(value)
  if math.tointeger(value) and size < 1e15 then
    return text.scalar(value)
  elseif size >= 1e15 or size < 1e-4 then
    return ("%.3e"):format(value)
  end
  local decimals = math.max(0, 3 - math.floor(math.log(size, 10)))
  return ("%." .. decimals .. "f"):format(value)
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
