-- A table of the page. Rows beyond the first few wait in a template, which a browser reads but
-- does not lay out, so that a long table opens at once.
local markup = require "tidemark.util.markup"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local element = markup.element

local ROWS_IN_VIEW = 50
local MISSING, LONGEST_MARGIN = "–", #"±100.0%"

---Bytes that any table may take, however many others there are.
local LEAST_ROOM = 20000

-- HTML lets a cell go without its end tag, which spares a quarter of a long table's bytes.
local NUMBER, WORDS = markup.trusted("<td>"), markup.trusted("<td class=words>")
local TROUBLE = markup.trusted('<td class="words trouble">')

---Columns of Tidemark's own words, by which a row can be told to need attention.
local JUDGED = tables.set({ "trials", "status", "verdict" })

local function is_trouble(column, cell)
  return JUDGED[column.title] and (cell:find("failed") or cell:find("cancelled") or cell == "worse")
end

---@return string number, string remark  such as its margin
local function split(cell)
  return (cell or MISSING):match("^%s*(%S*)%s*(.-)%s*$")
end

---Remarks get the same width all down a column, so that the numbers line up.
---@param column Column
---@return fun(row: integer): Content
local function cell_writer(column)
  if not column.is_numeric then
    return function(row)
      local cell = column.cells[row]
      return { cell and is_trouble(column, cell) and TROUBLE or WORDS, cell or MISSING }
    end
  end
  local longest = 0
  for _, cell in pairs(column.cells) do
    longest = math.max(longest, #select(2, split(cell)))
  end
  local width = { class = longest > LONGEST_MARGIN and "wide" or nil }
  return function(row)
    local number, remark = split(column.cells[row])
    local small = longest > 0 and element("small", width, remark == "" and "" or " " .. remark)
    return { NUMBER, number, small or nil }
  end
end

---@param block ReportBlock
---@param room integer  bytes
---@return Markup
function M.write(block, room)
  local columns, in_view, waiting = assert(block.columns), {}, {}
  local writers = tables.map(columns, cell_writer)
  room = math.max(room, LEAST_ROOM)
  for row = 1, block.rows do
    local cells = tables.map(writers, function(write)
      return write(row)
    end)
    local line = element("tr", nil, cells)
    room = room - #line.source - 1
    if room < 0 then
      break
    end
    table.insert(row <= ROWS_IN_VIEW and in_view or waiting, line)
  end
  local titles = tables.map(columns, function(column)
    return element(
      "th",
      { scope = "col", class = not column.is_numeric and "words" or nil },
      column.title
    )
  end)
  local kept = #in_view + #waiting
  local cut =
    "To keep the file small, it holds only the first %d of %s; results --format csv has them all."
  return element("div", { class = "table" }, {
    element("div", { class = "scroller" }, {
      element("table", nil, {
        element("thead", nil, element("tr", nil, titles)),
        element("tbody", nil, markup.lines(in_view)),
      }),
    }),
    element("template", nil, markup.lines(waiting)),
    element(
      "p",
      { class = "count" },
      waiting[1] and ("%d of %d rows"):format(#in_view, kept) or ""
    ),
    kept < block.rows and element("p", nil, cut:format(kept, text.plural(block.rows, "row")))
      or nil,
  })
end

return M
