-- One page that needs no network. It is whole without its script, which adds sorting, filtering
-- and saving.
local data_files = require "tidemark.util.data_files"
local html_table = require "tidemark.report.page.html.table"
local markup = require "tidemark.util.markup"
local outline = require "tidemark.report.page.outline"
local svg = require "tidemark.report.plot.svg"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = { default_path = "report.html" }

local element = markup.element

---Bytes. With the rest of the page, these keep it small enough to mail.
local ROOM_FOR_CHARTS, ROOM_FOR_TABLES = 1200000, 3200000

local POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
local SIGNS = { good = "✓", doubtful = "!", bad = "✕" }

---@class Room  what is left of it
---@field charts integer  bytes
---@field tables integer  bytes
---@field rows integer  of the tables that are yet to come

---@type table<string, fun(block: ReportBlock, room: Room): Content>
local WRITERS = {}

---@param blocks ReportBlock[]
---@param room Room
---@return Markup
local function write_all(blocks, room)
  return markup.lines(tables.map(blocks, function(block)
    return WRITERS[block.kind](block, room)
  end))
end

function WRITERS.paragraph(block)
  return element("p", nil, block.words)
end

function WRITERS.heading(block)
  return element("h3", nil, block.words)
end

function WRITERS.verbatim(block)
  local caption = element("figcaption", nil, block.words)
  return element(
    "figure",
    { class = "log" },
    { caption, element("pre", nil, markup.lines(block.lines)) }
  )
end

function WRITERS.facts(block)
  return element(
    "dl",
    nil,
    tables.map(block.facts, function(fact)
      return { element("dt", nil, fact[1]), element("dd", nil, fact[2]) }
    end)
  )
end

function WRITERS.fold(block, room)
  return element(
    "details",
    nil,
    { element("summary", nil, block.words), write_all(block.blocks, room) }
  )
end

function WRITERS.charts(block, room)
  local figures = tables.map(block.charts, function(chart)
    local picture = svg.draw(chart)
    if #picture.source <= room.charts then
      room.charts = room.charts - #picture.source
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

---Each table has its share of the room, and leaves what it does not need to the later ones.
function WRITERS.table(block, room)
  local written = html_table.write(block, room.tables * block.rows // math.max(room.rows, 1))
  room.tables, room.rows = room.tables - #written.source, room.rows - block.rows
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

---@param highlight Highlight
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
    element("style", nil, markup.trusted(data_files.read("report/page/html/page.css"))),
  })
end

---@param subject ReportSubject
---@return string
function M.render(subject)
  local report = outline.of(subject)
  local room = { charts = ROOM_FOR_CHARTS, tables = ROOM_FOR_TABLES }
  room.rows = count_rows(report.sections)
  local sections = tables.map(report.sections, function(section)
    local content = { element("h2", nil, section.title), write_all(section.blocks, room) }
    return element("section", { id = section.title:lower() }, content)
  end)
  local body = markup.lines({
    header(report),
    element("main", nil, markup.lines(sections)),
    element("footer", nil, "Written by Tidemark " .. require "tidemark.util.version"),
    element("script", nil, markup.trusted(data_files.read("report/page/html/page.js"))),
  })
  local page = { element("head", nil, head(report)), element("body", nil, body) }
  return "<!DOCTYPE html>\n" .. markup.render(element("html", { lang = "en" }, page)) .. "\n"
end

return M
