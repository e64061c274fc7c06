-- The verdict on each node, with which a run of acceptance checks ends.
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

local TITLES = { accepted = "accepted", faulty = "faulty", untested = "not tested" }
local STYLES = { accepted = "passed", faulty = "failed", untested = "skipped" }

local MOST_VERDICTS, INDENT = 40, (" "):rep(12)

---@param acceptance Acceptance
---@return string sentence
function M.headline(acceptance)
  local counts = tables.map({ "accepted", "faulty", "untested" }, function(status)
    local count = acceptance.counts[status]
    return count > 0 and ("%d %s"):format(count, TITLES[status]) or nil
  end)
  local verdict = acceptance.ok and "ACCEPTED" or acceptance.finished and "NOT ACCEPTED" or "SO FAR"
  if not counts[1] then
    return verdict .. ": no node was tested"
  end
  local has_other_failure = acceptance.counts.accepted == #acceptance.nodes and not acceptance.ok
  return ("%s: of %s, %s%s"):format(
    verdict,
    text.plural(#acceptance.nodes, "node"),
    table.concat(counts, ", "),
    has_other_failure and ", but the run has not passed" or ""
  )
end

---@param nodes NodeVerdict[]  that have one verdict
---@param paint fun(style: string, words: string): string
---@return string lines
local function describe(nodes, paint)
  local status, message = nodes[1].status, nodes[1].message
  local words = text.hosts(tables.map(nodes, tables.field("host")))
  words = text.printable(message and words .. "  " .. message or words)
  local width = terminal.table_width(math.huge) - #INDENT
  local title = paint(STYLES[status], TITLES[status]) .. INDENT:sub(#TITLES[status] + 1)
  return title
    .. (#words <= width and words or table.concat(text.wrap(words, width), "\n" .. INDENT))
end

---@param acceptance Acceptance
---@param paint? fun(style: string, words: string): string
---@return string lines
function M.report(acceptance, paint)
  local lines = tables.map(acceptance.notes, text.printable)
  for _, status in ipairs({ "accepted", "untested", "faulty" }) do
    local nodes = tables.filter(acceptance.nodes, function(node)
      return node.status == status
    end)
    local verdicts = tables.group(nodes, function(node)
      return node.message or ""
    end)
    tables.extend(
      lines,
      wording.abridged(verdicts, MOST_VERDICTS, function(alike)
        return describe(alike, paint or function(_, words)
          return words
        end)
      end)
    )
  end
  if acceptance.exclude ~= "" then
    table.insert(lines, "to keep jobs away: --exclude=" .. text.printable(acceptance.exclude))
  end
  return table.concat(tables.extend(lines, { M.headline(acceptance) }), "\n")
end

return M
