-- Writes a report as plain text or as Markdown. Both leave out the detail and limit the rest, so
-- that it fits a terminal, a pull request or a ticket.
local grid = require "tidemark.util.grid"
local markdown = require "tidemark.util.markdown"
local outline = require "tidemark.report.page.outline"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local text_plot = require "tidemark.report.plot.text"

local MOST_ROWS = 100

---@class Dialect  each function takes plain text
---@field heading fun(words: string, level: integer): string
---@field paragraph fun(words: string): string
---@field emphasis fun(words: string): string
---@field item fun(words: string): string
---@field verbatim fun(lines: string[]): string
---@field is_markdown? boolean
---@field width? integer  of a chart

local function list(dialect, items)
  return items[1] and table.concat(tables.map(items, dialect.item), "\n")
end

---@type table<string, fun(block: ReportBlock, dialect: Dialect): string[]>
local WRITERS = {}

function WRITERS.paragraph(block, dialect)
  return { dialect.paragraph(block.words) }
end

function WRITERS.finding(block, dialect)
  return { dialect.paragraph(block.words), list(dialect, block.lines) }
end

function WRITERS.heading(block, dialect)
  return { dialect.heading(block.words, 3) }
end

function WRITERS.overview(block, dialect)
  local overview = require "tidemark.report.terminal.overview"
  return {
    dialect.is_markdown and overview.markdown(block.results)
      or overview.text(block.results, { is_whole = true }),
  }
end

function WRITERS.verbatim(block, dialect)
  return { dialect.paragraph(block.words .. ":"), dialect.verbatim(block.lines) }
end

function WRITERS.facts(block, dialect)
  local items = tables.map(block.facts, function(fact)
    return fact[1] .. ": " .. fact[2]
  end)
  return { list(dialect, items) }
end

function WRITERS.fold(block, dialect)
  local is_missed = block.blocks[1].charts or block.blocks[1].id
  return { is_missed and dialect.paragraph(("The HTML report has %s."):format(block.words)) }
end

function WRITERS.table(block, dialect)
  local rows = math.min(assert(block.rows), block.is_whole and math.maxinteger or MOST_ROWS)
  local parts = { grid.render(block.columns, rows, dialect.is_markdown) }
  if block.rows > rows then
    parts[2] = dialect.paragraph(("The first %d of %d rows."):format(MOST_ROWS, block.rows))
  end
  return parts
end

function WRITERS.charts(block, dialect)
  return tables.map(block.charts, function(chart)
    local lines = text_plot.draw(chart, dialect.width)
    return dialect.is_markdown and dialect.verbatim(lines) or table.concat(lines, "\n")
  end)
end

---@param subject ReportSubject
---@param dialect Dialect
---@return string
local function render(subject, dialect)
  local report = outline.of(subject)
  local verdict = report.verdict
  local parts = { dialect.heading(report.title, 1), dialect.emphasis(verdict.headline .. ".") }
  parts[#parts + 1] = verdict.remarks[1] and dialect.paragraph(table.concat(verdict.remarks, " "))
  tables.extend(parts, tables.map(report.notes, dialect.paragraph))
  parts[#parts + 1] = report.description and dialect.paragraph(report.description)
  local highlights = tables.map(report.highlights, function(highlight)
    local amount = text.trim(highlight.value .. " " .. highlight.unit)
    return ("%s: %s (%s)"):format(highlight.title, amount, highlight.place)
  end)
  parts[#parts + 1] = list(dialect, highlights)
  for _, section in ipairs(report.sections) do
    parts[#parts + 1] = dialect.heading(section.title, 2)
    for _, block in ipairs(section.blocks) do
      tables.extend(parts, WRITERS[block.kind](block, dialect))
    end
  end
  return table.concat(parts, "\n\n") .. "\n"
end

---@type Dialect
local MARKDOWN = {
  is_markdown = true,
  paragraph = markdown.paragraph,
  verbatim = markdown.verbatim,
  heading = function(words, level)
    return ("#"):rep(level) .. " " .. markdown.escape(words)
  end,
  emphasis = function(words)
    return "**" .. markdown.escape(words) .. "**"
  end,
  item = function(words)
    return "- " .. markdown.paragraph(words)
  end,
}

local UNDERLINES = { "=", "-" }

---@return Dialect
local function plain_dialect()
  local width = text_plot.terminal_width()
  local function paragraph(words)
    return table.concat(text.wrap(words, width), "\n")
  end
  return {
    width = width,
    paragraph = paragraph,
    emphasis = paragraph,
    heading = function(words, level)
      local title, rule = text.printable(words), UNDERLINES[level]
      return rule and title .. "\n" .. rule:rep(math.min(grid.width(title), width)) or title
    end,
    item = function(words)
      return "  " .. text.printable(words)
    end,
    verbatim = function(lines)
      return "  | " .. table.concat(tables.map(lines, text.printable), "\n  | ")
    end,
  }
end

---@type table<string, ReportFormat>
return {
  markdown = {
    default_path = "report.md",
    render = function(subject)
      return render(subject, MARKDOWN)
    end,
  },
  text = {
    default_path = "-",
    render = function(subject)
      return render(subject, plain_dialect())
    end,
  },
}
