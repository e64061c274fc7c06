-- The section on the ratios of `run --paired`.
local blocks = require "tidemark.report.page.blocks"
local paired_text = require "tidemark.report.terminal.paired"
local results = require "tidemark.results"
local tables = require "tidemark.util.tables"

local M = {}

---A variant that is worse is what the run set out to find, and so is doubtful rather than bad.
---@param all Results
---@return ReportVerdict?, Section
function M.of(all)
  local rows = results.is_paired(all) and require("tidemark.results.paired").of(all)
  if not (rows and rows[1]) then
    return nil, { title = "Pairs", blocks = {} }
  end
  local is_good = tables.all(rows, function(row)
    return row.verdict == "same" or row.verdict == "better"
  end)
  local headline = paired_text.headline(rows)
  local legend = table.concat(tables.extend({ headline }, paired_text.legend(rows)), " ")
  local content = { blocks.paragraph(legend), blocks.table(paired_text.columns(rows), #rows) }
  local verdict = { tone = is_good and "good" or "doubtful", headline = headline:sub(1, -2) }
  return tables.merge(verdict, { remarks = {} }), { title = "Pairs", blocks = content }
end

return M
