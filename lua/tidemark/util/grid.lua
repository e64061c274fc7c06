-- Tables of text, aligned for a terminal or written as Markdown.
local markdown = require "tidemark.util.markdown"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local LONGEST_CELL = 60

---Lines are joined in blocks of this many, since a Lua string for each line would waste memory.
local BLOCK_LINES = 4096

---@class Column
---@field title string
---@field cells table<integer, string>  by row; a gap is a missing value
---@field is_numeric? boolean
---@field is_whole? boolean  never shortened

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

local function is_wide(code)
  return code >= 0x2E80 and code <= 0xD7A3 or code >= 0xFF00 and code <= 0xFF60 or code >= 0x1F300
end

---@param cell string  valid UTF-8
---@return integer columns  that it takes in a terminal
function M.width(cell)
  local columns = #cell
  if cell:find("[\128-\255]") then
    columns = 0
    for _, code in utf8.codes(cell) do
      columns = columns + (is_wide(code) and 2 or 1)
    end
  end
  return columns
end

---@param line string  valid UTF-8
---@param most integer  characters
---@return string
function M.clip(line, most)
  if utf8.len(line) <= most then
    return line
  end
  local cut = utf8.offset(line, math.max(most - 2, 1))
  return line:sub(1, cut - 1) .. "..."
end

local function cell_text(column, value, as_markdown)
  local cell = text.printable(value)
  if as_markdown then
    return markdown.escape(cell)
  elseif column.is_whole then
    return cell
  end
  return M.clip(cell, LONGEST_CELL)
end

---@param cells table<integer, string>
---@return integer? widest  nil unless all cells are printable ASCII and need no shortening
local function plain_width(column, cells, rows)
  local widest = 0
  for row = 0, rows do
    if #cells[row] > widest then
      widest = #cells[row]
    end
  end
  local fits = column.is_whole or widest <= LONGEST_CELL
  return fits and table.concat(cells, "", 0, rows):find("^[ -~]*$") and widest or nil
end

---@param cells table<integer, string>  are replaced by what is shown of them
---@return integer widest
local function make_printable(column, cells, rows, as_markdown)
  local widest = as_markdown and 3 or 0
  local shown = tables.memo(function(cell)
    local written = cell_text(column, cell, as_markdown)
    widest = math.max(widest, M.width(written))
    return written
  end)
  for row = 0, rows do
    cells[row] = shown[cells[row]]
  end
  return widest
end

---@param is_padded boolean
---@return table cells  the title at 0, the rows, and Markdown's `rule`
local function lay_out(column, rows, as_markdown, is_padded)
  local given, cells = column.cells, { [0] = column.title }
  for row = 1, rows do
    cells[row] = given[row] or "-"
  end
  local plain = not as_markdown and plain_width(column, cells, rows)
  local widest = plain or make_printable(column, cells, rows, as_markdown)
  local padded = tables.memo(function(cell)
    local padding = (" "):rep(widest - M.width(cell))
    return column.is_numeric and padding .. cell or cell .. padding
  end)
  for row = 0, is_padded and rows or -1 do
    if #cells[row] ~= plain then
      cells[row] = padded[cells[row]]
    end
  end
  cells.rule = ("-"):rep(widest - 1) .. (column.is_numeric and ":" or "-")
  return cells
end

---@class Frame
---@field left string
---@field gap string
---@field right string

local PLAIN = { left = "", gap = "  ", right = "" }
local MARKDOWN = { left = "| ", gap = " | ", right = " |" }

---@param laid_out table[]
---@param frame Frame
---@return string lines  without blanks at their ends
local function join_rows(laid_out, frame, first, last)
  local parts, count = { frame.left }, 1
  local gap, line_break = frame.gap, frame.right .. "\n" .. frame.left
  for row = first, last do
    for index = 1, #laid_out do
      parts[count + 1], parts[count + 2] = laid_out[index][row], gap
      count = count + 2
    end
    parts[count] = line_break
  end
  parts[count] = frame.right .. "\n"
  local lines = table.concat(parts)
  return lines:find(" \n", 1, true) and (lines:gsub("%f[ ] +\n", "\n")) or lines
end

---@param columns Column[]
---@param rows integer
---@param as_markdown? boolean
---@return string
function M.render(columns, rows, as_markdown)
  local laid_out, frame = {}, as_markdown and MARKDOWN or PLAIN
  for index, column in ipairs(columns) do
    local is_padded = as_markdown or column.is_numeric or index < #columns
    laid_out[index] = lay_out(column, rows, as_markdown, is_padded)
  end
  local blocks = { join_rows(laid_out, frame, 0, 0) }
  if as_markdown then
    local rules = tables.map(laid_out, tables.field("rule"))
    blocks[2] = frame.left .. table.concat(rules, frame.gap) .. frame.right .. "\n"
  end
  for first = 1, rows, BLOCK_LINES do
    blocks[#blocks + 1] = join_rows(laid_out, frame, first, math.min(first + BLOCK_LINES - 1, rows))
  end
  blocks[#blocks] = blocks[#blocks]:sub(1, -2)
  return table.concat(blocks)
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
