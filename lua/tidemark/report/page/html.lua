-- Writes a report as one HTML page that needs no network. The page is complete without its script,
-- which adds sorting, filtering and saving.
local data_files = require "tidemark.util.data_files"
local markup = require "tidemark.util.markup"
local outline = require "tidemark.report.page.outline"
local source_of = require("tidemark.results").source
local svg = require "tidemark.report.plot.svg"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = { default_path = "report.html" }

local element = markup.element

---These limits keep the whole page small enough to mail.
local CHART_BYTES, TABLE_BYTES = 1200000, 3200000

local POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
local SIGNS = { good = "✓", doubtful = "!", bad = "✕" }

local ROWS_IN_VIEW = 50
local MISSING, LONGEST_MARGIN = "–", #"±100.0%"

---Any table may take this much, however many others there are.
local LEAST_TABLE_BYTES = 20000

-- HTML lets a cell go without its end tag, which spares a quarter of a long table's bytes.
local NUMBER, WORDS = markup.trusted("<td>"), markup.trusted("<td class=words>")
local TROUBLE = markup.trusted('<td class="words trouble">')
local BAD_NUMBER = markup.trusted("<td class=trouble>")

---These columns hold Tidemark's own words, so a failure can be recognized in them and coloured.
local STATUS_COLUMNS = tables.set({ "trials", "status", "verdict" })

local function is_trouble(column, cell)
  return STATUS_COLUMNS[column.title]
    and (
      cell:gsub("failed as expected", ""):find("failed")
      or cell:find("cancelled")
      or cell == "worse"
    )
end

---@return string number, string remark  such as its margin
local function split(cell)
  return (cell or MISSING):match("^%s*(%S*)%s*(.-)%s*$")
end

---Remarks get the same width all down a column, so that the numbers line up.
---@param column Column
---@return fun(row: integer): Content
local function cell_writer(column)
  if column.troubles then
    local plain, marked = WORDS, TROUBLE
    if column.is_numeric then
      plain, marked = NUMBER, BAD_NUMBER
    end
    return function(row)
      return { column.troubles[row] and marked or plain, column.cells[row] or MISSING }
    end
  elseif not column.is_numeric then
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

---Rows beyond the first few go into a template, which a browser reads but does not lay out, so
---that a long table opens at once.
---@param block ReportBlock
---@param bytes integer  the most that its rows may take
---@return Markup
function M.table(block, bytes)
  local columns, in_view, hidden = assert(block.columns), {}, {}
  local writers = tables.map(columns, cell_writer)
  bytes = block.is_whole and math.maxinteger or math.max(bytes, LEAST_TABLE_BYTES)
  for row = 1, block.rows do
    local cells = tables.map(writers, function(write)
      return write(row)
    end)
    local line = element("tr", nil, cells)
    bytes = bytes - #line.source - 1
    if bytes < 0 then
      break
    end
    table.insert((block.is_whole or row <= ROWS_IN_VIEW) and in_view or hidden, line)
  end
  local titles = tables.map(columns, function(column)
    local class = not column.is_numeric and "words" or nil
    return element("th", { scope = "col", class = class }, column.title)
  end)
  local kept = #in_view + #hidden
  local count = hidden[1] and ("%d of %d rows"):format(#in_view, kept) or ""
  local cut =
    "To keep the file small, it holds only the first %d of %s; results --format csv has them all."
  return element("div", { class = block.is_whole and "table whole" or "table" }, {
    element("div", { class = "scroller" }, {
      element("table", nil, {
        element("thead", nil, element("tr", nil, titles)),
        element("tbody", nil, markup.lines(in_view)),
      }),
    }),
    element("template", nil, markup.lines(hidden)),
    element("p", { class = "count" }, count),
    kept < block.rows and element("p", nil, cut:format(kept, text.plural(block.rows, "row")))
      or nil,
  })
end

---@class ByteBudget  what is left of those limits
---@field charts integer  bytes
---@field tables integer  bytes
---@field rows integer  of the tables that are yet to come

---@type table<string, fun(block: ReportBlock, budget: ByteBudget): Content>
local WRITERS = {}

---@param blocks ReportBlock[]
---@param budget ByteBudget
---@return Markup
local function write_all(blocks, budget)
  return markup.lines(tables.map(blocks, function(block)
    return WRITERS[block.kind](block, budget)
  end))
end

function WRITERS.paragraph(block)
  return element("p", nil, block.words)
end

function WRITERS.finding(block)
  local details = tables.map(block.lines, function(line)
    return element("li", nil, line)
  end)
  local content = { element("p", nil, block.words), details[1] and element("ul", nil, details) }
  return element("div", { class = "finding " .. block.tone }, content)
end

function WRITERS.heading(block)
  return element("h3", { id = block.id }, block.words)
end

function WRITERS.overview(block)
  local backend = source_of(block.results, block.results.run).manifest.backend
  return require("tidemark.report.page.overview").write(block.overview, backend)
end

function WRITERS.verbatim(block)
  local caption = element("figcaption", nil, block.words)
  local lines = element("pre", nil, markup.lines(block.lines))
  return element("figure", { class = "log" }, { caption, lines })
end

function WRITERS.facts(block)
  local entries = tables.map(block.facts, function(fact)
    return { element("dt", nil, fact[1]), element("dd", nil, fact[2]) }
  end)
  return element("dl", nil, entries)
end

function WRITERS.fold(block, budget)
  local summary = element("summary", nil, block.words)
  return element("details", nil, { summary, write_all(block.blocks, budget) })
end

function WRITERS.charts(block, budget)
  local figures = tables.map(block.charts, function(chart)
    local picture = svg.draw(chart)
    if #picture.source <= budget.charts then
      budget.charts = budget.charts - #picture.source
      return element("figure", { class = "chart" }, picture)
    end
  end)
  local lacking = text.plural(#block.charts - #figures, "plot")
  local note = ("Left out to keep the file small: %s. To choose, use --only."):format(lacking)
  return {
    element("div", { class = "charts" }, markup.lines(figures)),
    #figures < #block.charts and element("p", nil, note) or nil,
  }
end

---Each table gets a share of the bytes by its rows, and leaves what it does not need to the later
---ones.
function WRITERS.table(block, budget)
  local written = M.table(block, budget.tables * block.rows // math.max(budget.rows, 1))
  budget.tables, budget.rows = budget.tables - #written.source, budget.rows - block.rows
  return written
end

---@param holders { blocks?: ReportBlock[], rows?: integer }[]
---@return integer
local function count_rows(holders)
  local rows = 0
  for _, holder in ipairs(holders) do
    rows = rows + (holder.rows or 0) + count_rows(holder.blocks or {})
  end
  return rows
end

---@param highlight BestValue
local function tile(highlight)
  return element("li", nil, {
    element("span", nil, highlight.title),
    element("strong", nil, { highlight.value, " ", element("small", nil, highlight.unit) }),
    element("span", nil, highlight.place),
  })
end

---@param report ReportOutline
local function header(report)
  local verdict = report.verdict
  local links = tables.map(report.sections, function(section)
    return element("a", { href = "#" .. section.title:lower() }, section.title)
  end)
  local sign = element("span", { class = "sign", ["aria-hidden"] = "true" }, SIGNS[verdict.tone])
  return element("header", nil, {
    element("p", { class = "byline" }, report.byline),
    element("h1", nil, report.title),
    report.description and element("p", { class = "description" }, report.description) or "",
    element("div", { id = "verdict", class = verdict.tone }, {
      sign,
      element("strong", nil, verdict.headline),
      verdict.remarks[1] and element("p", nil, table.concat(verdict.remarks, " ")),
    }),
    tables.map(report.notes, function(note)
      return element("p", { class = "note" }, note)
    end),
    element("ul", { class = "highlights" }, tables.map(report.highlights, tile)),
    element("nav", nil, links),
  })
end

---@param report ReportOutline
local function head(report)
  return markup.lines({
    element("meta", { charset = "utf-8" }),
    element("meta", { ["http-equiv"] = "Content-Security-Policy", content = POLICY }),
    element("meta", { name = "viewport", content = "width=device-width, initial-scale=1" }),
    element("title", nil, report.title .. ": " .. report.verdict.headline),
    element("style", nil, markup.trusted(data_files.read("report/page/page.css"))),
  })
end

---@param subject ReportSubject
---@return string
function M.render(subject)
  local report = outline.of(subject)
  local budget = { charts = CHART_BYTES, tables = TABLE_BYTES }
  budget.rows = count_rows(report.sections)
  local sections = tables.map(report.sections, function(section)
    local content = { element("h2", nil, section.title), write_all(section.blocks, budget) }
    return element("section", { id = section.title:lower() }, content)
  end)
  local body = markup.lines({
    header(report),
    element("main", nil, markup.lines(sections)),
    element("footer", nil, "Written by Tidemark " .. require "tidemark.util.version"),
    element("script", nil, markup.trusted(data_files.read("report/page/page.js"))),
  })
  local page = { element("head", nil, head(report)), element("body", nil, body) }
  return "<!DOCTYPE html>\n" .. markup.render(element("html", { lang = "en" }, page)) .. "\n"
end

return M
