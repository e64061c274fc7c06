-- The blocks that a report is made of, in any format. Every string in a block is plain text.
local tables = require "tidemark.util.tables"

local M = {}

---@class ReportBlock
---@field kind "paragraph"|"heading"|"table"|"charts"|"verbatim"|"facts"|"fold"|"overview"|"finding"
---@field words? string
---@field tone? Severity  of a finding
---@field id? string  by which the page links to a heading
---@field results? Results  of an overview
---@field overview? Overview
---@field columns? Column[]
---@field rows? integer
---@field is_whole? boolean  every format shows all rows of this table, also without a script
---@field charts? Chart[]
---@field lines? string[]
---@field facts? string[][]  names and values
---@field blocks? ReportBlock[]

---@class Column
---@field troubles? table<integer, boolean>  the rows whose cells the page marks

---@class Section
---@field title string
---@field blocks ReportBlock[]

---The sentences that the commands print start in lower case, and a report capitalizes them.
---@param sentence string
---@return string
function M.capitalized(sentence)
  return (sentence:gsub("^%l", string.upper))
end

---@param words string
---@return ReportBlock
function M.paragraph(words)
  return { kind = "paragraph", words = words }
end

---@param words string
---@param tone Severity
---@param details string[]
---@return ReportBlock
function M.finding(words, tone, details)
  return { kind = "finding", words = words, tone = tone, lines = details }
end

---@param words string
---@param id? string
---@return ReportBlock
function M.heading(words, id)
  return { kind = "heading", words = words, id = id }
end

---@param columns Column[]
---@param rows integer
---@return ReportBlock
function M.table(columns, rows)
  return { kind = "table", columns = columns, rows = rows }
end

---@param columns Column[]
---@param rows integer
---@return ReportBlock
function M.whole_table(columns, rows)
  for _, column in ipairs(columns) do
    column.is_whole = true
  end
  return { kind = "table", columns = columns, rows = rows, is_whole = true }
end

---@param charts Chart[]
---@return ReportBlock
function M.charts(charts)
  return { kind = "charts", charts = charts }
end

---@param title string
---@param lines string[]
---@return ReportBlock
function M.verbatim(title, lines)
  return { kind = "verbatim", words = title, lines = lines }
end

---@param facts string[][]  those without a value are left out
---@return ReportBlock
function M.facts(facts)
  local known = tables.filter(facts, function(fact)
    return fact[2] and fact[2] ~= ""
  end)
  return { kind = "facts", facts = known }
end

---A fold holds detail, which the HTML page shows on request and the text formats leave out.
---@param title string
---@param blocks ReportBlock[]
---@return ReportBlock
function M.fold(title, blocks)
  return { kind = "fold", words = title, blocks = blocks }
end

return M
