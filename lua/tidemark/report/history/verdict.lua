-- The verdict on a history, in one line.
local histories = require "tidemark.results.history"
local names = require "tidemark.report.history.names"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@param history History
---@param rows SeriesRow[]
---@return integer series  that the rows are about
local function count_series(history, rows)
  local origins = histories.context(history).origins
  return #tables.group(rows, function(row)
    return origins[row].series
  end)
end

local function is_no_gain(row)
  return row.verdict ~= "better"
end

local function has_no_direction(row)
  return row.verdict == "changed" and not (row.accepted or row.recovered)
end

---@param history History
---@return string? words  such as "1 is suspect and 2 have too few runs to judge"
local function doubts_of(history)
  local doubts = tables.map({
    { tables.filter(history.suspects, is_no_gain), "is", "are", "suspect" },
    {
      tables.filter(history.changes, has_no_direction),
      "has",
      "have",
      "changed without a `better`",
    },
    { tables.filter(history.hosts, is_no_gain), "is", "are", "always off on some host" },
    { history.stopped, "has", "have", "no value in the newest run" },
    { history.unjudged, "has", "have", "too few runs to judge" },
  }, function(doubt)
    local count = count_series(history, doubt[1])
    return count > 0 and ("%d %s %s"):format(count, doubt[count == 1 and 2 or 3], doubt[4]) or nil
  end)
  local last = table.remove(doubts)
  return doubts[1] and table.concat(doubts, ", ") .. " and " .. last or last
end

---@param history History
---@return Severity tone, string headline
function M.of(history)
  local runs = histories.context(history).runs
  if history.series == 0 then
    return "bad", "Nothing was judged: " .. (runs[1] and "no run has a value" or "there is no run")
  end
  local span = names.date(runs[1]) .. " to " .. names.date(runs[#runs])
  span = names.date(runs[1]) == names.date(runs[#runs]) and "on " .. names.date(runs[1])
    or "from " .. span
  span = ("%s %s"):format(text.plural(#runs, "run"), span)
  local doubts = doubts_of(history)
  local failing = count_series(history, tables.filter(history.changes, histories.fails))
  local all, notes = names.count(history.series), text.plural(#history.notes, "note")
  notes = history.notes[1] and ("; see the %s on the runs"):format(notes:gsub("^1 ", "")) or ""
  if failing > 0 then
    local rest = doubts and "; " .. doubts or ""
    return "bad", ("%d of %s got worse in %s%s%s"):format(failing, all, span, rest, notes)
  elseif #history.unjudged == history.series then
    return "doubtful", ("Too few runs to judge any of %s in %s%s"):format(all, span, notes)
  elseif doubts then
    return "doubtful", ("Of %s in %s, %s%s"):format(all, span, doubts, notes)
  end
  local has_loss = tables.any(history.changes, is_no_gain)
  local words = has_loss and "Each change for the worse in %s over %s is accepted or has recovered"
    or "No change for the worse in %s over %s"
  return history.notes[1] and "doubtful" or "good", words:format(all, span) .. notes
end

return M
