-- What `history` prints. A terminal shows the end of the output, so the verdict comes last.
local history_text = require "tidemark.report.history"
local history_verdict = require "tidemark.report.history.verdict"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local STYLES = { bad = "failed", doubtful = "cancelled", good = "passed" }

local function unpainted(_, words)
  return words
end

---Sentences are not wrapped, so that each can be found with grep in a log.
---@param history History
---@param paint? fun(style: string, text: string): string
---@return string
function M.report(history, paint)
  paint = paint or unpainted
  local statements, left_out = history_text.statements(history)
  local paragraphs = tables.map(statements, function(statement)
    local label = paint(STYLES[statement.tone], statement.label .. ":")
    local lines = { label .. " " .. text.printable(statement.sentence) .. "." }
    return table.concat(tables.extend(lines, tables.map(statement.details, text.printable)), "\n  ")
  end)
  local ending = tables.map(history.notes, text.printable)
  ending[#ending + 1] = left_out
  ending[#ending + 1] = tables.any(statements, tables.field("has_facts")) and history_text.LEAD
    or nil
  local tone, headline = history_verdict.of(history)
  local advice = tone == "bad" and history.series > 0 and " If that is to stay, add --accept."
  ending[#ending + 1] = paint(STYLES[tone], headline .. ".") .. (advice or "")
  table.insert(paragraphs, table.concat(ending, "\n"))
  return table.concat(paragraphs, "\n\n")
end

return M
