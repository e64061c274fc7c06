-- What a report is made of, whatever it is written as. Every string in a block is plain text.
local M = {}

---@class ReportBlock
---@field kind "paragraph"|"heading"|"table"|"charts"|"verbatim"|"facts"|"fold"
---@field words? string
---@field columns? Column[]
---@field rows? integer
---@field charts? Chart[]
---@field lines? string[]
---@field facts? string[][]  names and values
---@field blocks? ReportBlock[]

---@class Section
---@field title string
---@field blocks ReportBlock[]

---The commands word their findings without capitals.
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
---@return ReportBlock
function M.heading(words)
  return { kind = "heading", words = words }
end

---@param columns Column[]
---@param rows integer
---@return ReportBlock
function M.table(columns, rows)
  return { kind = "table", columns = columns, rows = rows }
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
  local known = {}
  for _, fact in ipairs(facts) do
    known[#known + 1] = fact[2] and fact[2] ~= "" and fact or nil
  end
  return { kind = "facts", facts = known }
end

---Detail, which a page shows on request and the short formats leave out.
---@param title string
---@param blocks ReportBlock[]
---@return ReportBlock
function M.fold(title, blocks)
  return { kind = "fold", words = title, blocks = blocks }
end

return M
