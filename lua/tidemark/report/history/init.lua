-- The statements on a history, for the terminal and for reports. What changed in one run makes one
-- finding, so that a thousand series that fell together take a few lines.
local findings = require "tidemark.report.history.finding"
local histories = require "tidemark.results.history"
local names = require "tidemark.report.history.names"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local MOST_OF_A_KIND = 5

M.LEAD = "A fact that changed in the same run is a lead, not proof. To prove it, let both "
  .. "variants take turns on the same nodes with `run --paired`."

---@class HistoryStatement
---@field label string  such as "worse" or "slow night"
---@field tone Severity
---@field sentence string
---@field details string[]
---@field rows SeriesRow[]
---@field has_facts? boolean

---@alias Origins table<SeriesRow, RowOrigin>

local GAPS = {
  stopped = { "has", "have", "%s %s had no value in the newest %s; the last was on %s" },
  ["too few"] = { "has", "have", "%s %s values in only %s, up to %s; it takes %d runs to judge" },
}

---@param label "stopped"|"too few"
---@return fun(context: HistoryContext, rows: SeriesRow[]): HistoryStatement
local function gap_stater(label)
  return function(context, rows)
    local subject, is_plural = names.subject(context, rows)
    local forms, runs = GAPS[label], text.plural(assert(rows[1].runs), "run")
    local verb, date = forms[is_plural and 2 or 1], names.date(context.origins[rows[1]].run)
    runs = label == "stopped" and runs == "1 run" and "run" or runs
    return {
      label = label,
      tone = "doubtful",
      rows = rows,
      sentence = forms[3]:format(subject, verb, runs, date, histories.LEAST_RUNS),
      details = rows[2] and names.abridged(rows, names.title) or {},
    }
  end
end

---Drifts and slow hosts show at a different run in each series, so the run does not part them.
---@param context HistoryContext
---@return fun(row: HistoryFinding): string
local function grouper(context)
  return function(row)
    local origin = context.origins[row]
    local when = row.runs or (row.kind == "drift" or row.host) and "" or origin.run.number
    local parts = { origin.series.scope.number, when, row.kind or "", row.verdict or "" }
    local state = row.recovered and "recovered" or tostring(row.accepted)
    return table.concat(parts, " ") .. " " .. state .. " " .. (row.host or "")
  end
end

local RANKS = { bad = 1, doubtful = 2, good = 3 }

---All that fails is stated. Of the rest, only the newest few of each label are.
---@param history History
---@return HistoryStatement[] statements  the gravest first
---@return string? left_out  a sentence
function M.statements(history)
  local context, all = histories.context(history), {}
  local function add(rows, state)
    for _, group in ipairs(tables.group(rows, grouper(context))) do
      all[#all + 1] = state(context, group)
    end
  end
  for _, list in ipairs({ "changes", "hosts", "suspects", "outliers" }) do
    add(history[list], findings.state)
  end
  add(history.stopped, gap_stater("stopped"))
  add(history.unjudged, gap_stater("too few"))
  local counts, left_out = {}, {}
  local sorted = tables.sorted_by(all, function(statement)
    return RANKS[statement.tone], -context.origins[statement.rows[1]].run.number
  end)
  local shown = tables.filter(sorted, function(statement)
    local label = statement.label
    counts[label] = (counts[label] or 0) + 1
    local is_shown = statement.tone == "bad" or counts[label] <= MOST_OF_A_KIND
    left_out[label] = not is_shown and (left_out[label] or 0) + 1 or left_out[label]
    return is_shown
  end)
  local parts = tables.map(tables.keys(left_out), function(label)
    return ("%s (%d)"):format(label, left_out[label])
  end)
  local sentence = "Older findings are left out: %s. `tidemark history --format json` has all."
  return shown, parts[1] and sentence:format(table.concat(parts, ", "))
end

return M
