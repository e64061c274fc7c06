-- Fits a table that is wider than the terminal, without dropping a cell or cutting a number.
local core = require "tidemark.core"
local grid = require "tidemark.util.grid"
local tables = require "tidemark.util.tables"

local M = {}

---Text that is wrapped to fewer columns than this is hard to read.
local NARROWEST_TEXT = 24

---The key columns may take this share of each block. If they need more, the rows are numbered.
local KEYS_SHARE = 0.6

---Turns the first row of some columns into lines, each with a title and its cell.
---@param columns Column[]
---@param heading string
---@param width number
---@return string
local function listing(columns, heading, width)
  local titles = { title = heading, cells = tables.map(columns, tables.field("title")) }
  local values = { title = "", cells = {}, is_whole = true }
  for index, column in ipairs(columns) do
    values.cells[index] = column.cells[1]
  end
  titles.is_whole = true
  titles.width = math.min(core.text.column_width(titles, #columns), width // 2)
  values.width = width - titles.width - grid.GAP
  return (core.text.grid({ titles, values }, #columns):gsub("^\n", ""))
end

---Narrows the widest columns of text, whose cells then wrap, if that makes the table fit.
---@param columns Column[]
---@param rows integer
---@param width number
---@return boolean fits
local function wrap_text(columns, rows, width)
  local excess, spare, total_spare = grid.total_width(columns) - width, {}, 0
  for _, column in ipairs(columns) do
    local may_wrap = excess > 0 and not column.is_numeric and column.width > NARROWEST_TEXT
    local least = may_wrap and math.max(NARROWEST_TEXT, core.text.column_width(column, rows, true))
    spare[column] = least and column.width - least or 0
    total_spare = total_spare + spare[column]
  end
  if total_spare < excess then
    return false
  end
  for _, column in ipairs(tables.sorted_by(columns, tables.field("width"))) do
    -- The narrower columns give only what the wider ones cannot.
    total_spare = total_spare - spare[column]
    local taken = math.max(0, excess - total_spare)
    column.width, excess = column.width - taken, excess - taken
  end
  return true
end

---@param rows integer
---@return Column
local function row_numbers(rows)
  local column = { title = "row", cells = core.columns.new(), is_numeric = true }
  for row = 1, rows do
    column.cells[row] = row
  end
  column.width = core.text.column_width(column, rows)
  return column
end

---@param columns Column[]
---@param rows integer
---@param width number
---@return Column[][] blocks  tables that each begin with the same key columns
local function split(columns, rows, width)
  local keys = tables.filter(columns, tables.field("is_key"))
  keys[1] = keys[1] or columns[1]
  local others = tables.without(columns, keys)
  local room = width - grid.total_width(keys) - grid.GAP
  local has_room = tables.all(others, function(column)
    return column.width <= room or not column.is_numeric
  end)
  if not has_room or grid.total_width(keys) > KEYS_SHARE * width then
    keys, others = { row_numbers(rows) }, columns
    room = width - keys[1].width - grid.GAP
  end
  local blocks = {}
  for _, column in ipairs(others) do
    column.width = math.min(column.width, room)
    local last = blocks[#blocks]
    if last and grid.total_width(last) + grid.GAP + column.width <= width then
      table.insert(last, column)
    else
      table.insert(blocks, tables.extend(tables.merge(keys), { column }))
    end
  end
  return blocks
end

---One row is turned round. Otherwise the columns that never vary go above the table. If wrapping
---its text is not enough, the rest is split into blocks.
---@param columns Column[]  with their widths, which are changed
---@param rows integer
---@param width number
---@param write? fun(piece: string)  as for `grid.render`
---@return string
function M.render(columns, rows, width, write)
  if rows == 1 then
    return listing(columns, "", width)
  end
  -- A measured number stays in the table even if it is the same in every row.
  local constant = tables.filter(columns, function(column)
    return (column.is_key or not column.is_numeric) and grid.is_uniform(column, rows)
  end)
  local parts = {}
  if constant[1] and #constant < #columns then
    parts[1], columns = listing(constant, "In every row:", width), tables.without(columns, constant)
  end
  local blocks = wrap_text(columns, rows, width) and { columns } or split(columns, rows, width)
  for _, block in ipairs(blocks) do
    if write and parts[1] then
      write(table.remove(parts) .. "\n\n")
    end
    table.insert(parts, core.text.grid(block, rows, false, write))
  end
  return table.concat(parts, "\n\n")
end

return M
