-- Results as a table: a row for each point, and for each key of its series.
local costs = require "tidemark.report.terminal.costs"
local fs = require "tidemark.util.fs"
local grid = require "tidemark.util.grid"
local precision = require "tidemark.run.engine.precision"
local result_summaries = require "tidemark.results.summaries"
local results_of = require "tidemark.results"
local scaling = require "tidemark.results.scaling"
local searches = require "tidemark.report.terminal.search"
local stats = require "tidemark.util.stats"
local status = require "tidemark.report.terminal.status"
local tables = require "tidemark.util.tables"
local terminal_points = require "tidemark.report.terminal.points"
local text = require "tidemark.util.text"

local M = {}

---Without metrics, what the command printed is the result; for a few points it is worth a look.
local MOST_OUTPUTS = 100
local OUTPUT_LINES = 4

---In percent; less would print as 0.0.
local LEAST_MARGIN = 0.1

local MARGIN = "Values are medians; ± spans the 95% confidence interval."
local TOO_FEW = "Fewer than " .. stats.LEAST_FOR_INTERVAL .. " trials are too few for an interval."

local IMPRECISE = "The precision that `repeats` asks for is not reached at %s."

local NO_SPEEDUP = "No speed-up: it takes two points along %s with a value of %s above 0, "
  .. "and for a time the `kind` of scaling."

local function has_passed(trial)
  return trial.status == "passed"
end

local ALL_PASSED = tables.memo(function(count)
  return status.counts({ passed = count })
end)

---@param trials TrialResult[]
---@return string standing, integer passed
local function tally(trials)
  local counts = { passed = 0 }
  for _, trial in ipairs(trials) do
    counts[trial.status] = (counts[trial.status] or 0) + 1
  end
  local unranked = #trials - #result_summaries.ranked(trials)
  if counts.passed == #trials and unranked == 0 then
    return ALL_PASSED[#trials], #trials
  end
  local mark = unranked == counts.passed and " (unranked)" or (" (%d unranked)"):format(unranked)
  return status.counts(counts) .. (unranked > 0 and mark or ""), counts.passed
end

---How far the interval reaches from the median, on its longer side.
---@param summary Summary
local function margin(summary)
  local reach = math.max(summary.ci[2] - summary.median, summary.median - summary.ci[1])
  if reach == 0 then
    return ""
  elseif summary.median == 0 then
    return " ±" .. grid.number(reach)
  end
  return (" ±%.1f%%"):format(math.max(100 * reach / math.abs(summary.median), LEAST_MARGIN))
end

---What follows a median: its margin, the count if some trials lack the metric, and outliers.
---@param summary Summary
local function remark(summary, passed)
  local words = summary.ci and margin(summary) or ""
  if summary.n < passed then
    words = ("%s (n=%d)"):format(words, summary.n)
  end
  if #summary.outliers > 0 then
    words = ("%s (%s)"):format(words, text.plural(#summary.outliers, "outlier"))
  end
  return words
end

local NO_KEY = {}

local function key_text(summary)
  return result_summaries.key_text(summary.key)
end

---@param metrics Summary[]
---@return Summary[][] summaries  of each row, of which there is at least one
local function split_by_key(metrics)
  for _, summary in ipairs(metrics) do
    if next(summary.key) then
      return tables.group(metrics, key_text)
    end
  end
  return { metrics }
end

---@param rows table[]  which gain those of the subject
---@param subject any
---@param trials TrialResult[]
---@param metrics Summary[]
local function add_rows(rows, subject, trials, metrics)
  local standing, passed = tally(trials)
  for _, summaries in ipairs(split_by_key(metrics)) do
    rows[#rows + 1] = {
      subject = subject,
      trials = trials,
      passed = passed,
      standing = standing,
      summaries = summaries,
      key = summaries[1] and summaries[1].key or NO_KEY,
    }
  end
end

---Remarks are padded alike, so that the medians line up.
---@param title string
---@param found { medians: table<integer, number>, remarks: table<integer, string> }  by row
local function metric_column(title, found)
  local column, widest = { title = title, cells = {}, is_numeric = true, is_whole = true }, 0
  for _, words in pairs(found.remarks) do
    widest = math.max(widest, utf8.len(words) or 0)
  end
  for row, words in pairs(found.remarks) do
    local padding = (" "):rep(widest - utf8.len(words))
    column.cells[row] = grid.number(found.medians[row]) .. words .. padding
  end
  return column
end

local function metric_columns(rows)
  local by_title = {}
  for index, row in ipairs(rows) do
    for _, summary in ipairs(row.summaries) do
      local title = summary.unit and ("%s (%s)"):format(summary.name, summary.unit) or summary.name
      local found = by_title[title] or { medians = {}, remarks = {} }
      found.medians[index], found.remarks[index] = summary.median, remark(summary, row.passed)
      by_title[title] = found
    end
  end
  return tables.map(tables.keys(by_title), function(title)
    return metric_column(title, by_title[title])
  end)
end

local function seconds_column(rows)
  local column = grid.column("seconds", rows, function(row)
    local seconds = tables.map(tables.filter(row.trials, has_passed), tables.field("seconds"))
    return seconds[1] and ("%.3f"):format(stats.median(seconds))
  end)
  column.is_numeric = true
  return column
end

local function measured_columns(rows)
  local columns = terminal_points.columns_of(tables.map(rows, tables.field("key")))
  columns[#columns + 1] = grid.column("trials", rows, tables.field("standing"))
  local metrics = metric_columns(rows)
  if #metrics == 0 then
    return tables.extend(columns, { seconds_column(rows) }), false
  end
  return tables.extend(columns, metrics), true
end

---@return Column[]
local function scaling_columns(rows)
  local speedup = { title = "speed-up", cells = {}, is_numeric = true }
  local efficiency = { title = "efficiency", cells = {}, is_numeric = true }
  local entries_of = tables.memo(scaling.entries)
  for index, row in ipairs(rows) do
    local entry = row.subject.scaling[1] and tables.map(row.summaries, entries_of[row.subject])[1]
    if entry then
      speedup.cells[index] = ("%.2f"):format(entry.speedup)
      efficiency.cells[index] = ("%.0f%%"):format(100 * entry.efficiency)
    end
  end
  return next(speedup.cells) and { speedup, efficiency } or {}
end

local function output_column(results, rows)
  return grid.column("output", rows, function(row)
    local trial = tables.find(row.trials, has_passed)
    if trial then
      local lines = fs.tail(results_of.path_of(results, trial) .. "/stdout", OUTPUT_LINES)
      return lines[1] and table.concat(lines, " | ")
    end
  end)
end

---@param results Results
---@param per_cost? boolean
---@return Column[] columns, integer rows
function M.columns(results, per_cost)
  local rows = {}
  for index, trials in ipairs(results_of.by_point(results)) do
    add_rows(rows, results.points[index], trials, results.points[index].metrics)
  end
  local points = tables.map(rows, tables.field("subject"))
  local columns = terminal_points.columns(points)
  if not results.run then
    local runs = grid.column("run", points, tables.field("run"))
    runs.is_whole = true
    table.insert(columns, 1, runs)
  end
  local measured, has_metrics = measured_columns(rows)
  tables.extend(columns, measured)
  tables.extend(columns, scaling_columns(rows))
  tables.extend(columns, per_cost and costs.columns(rows) or nil)
  tables.extend(columns, searches.columns(results.searches, points))
  if not has_metrics and #rows <= MOST_OUTPUTS then
    local output = output_column(results, rows)
    columns[#columns + 1] = next(output.cells) and output or nil
  end
  return columns, #rows
end

---@param results Results
---@param as_markdown? boolean
---@param per_cost? boolean
---@return string
function M.table(results, as_markdown, per_cost)
  if #results.trials == 0 then
    return "no trials"
  end
  local columns, rows = M.columns(results, per_cost)
  return grid.render(columns, rows, as_markdown)
end

---@param results Results
---@return string[] sentences  on the runs that asked for a speed-up and have none
local function scaling_gaps(results)
  local function recipe_of(point)
    return point.run .. "\0" .. (point.member or "")
  end
  return tables.map(tables.group(results.points, recipe_of), function(points)
    local wanted = tables.find(results_of.source(results, points[1].run).scalings, function(one)
      return one.member == points[1].member
    end)
    local is_scaled = false
    for _, point in ipairs(points) do
      is_scaled = is_scaled or #point.scaling > 0
    end
    if wanted and not is_scaled then
      return text.printable(NO_SPEEDUP:format(wanted.over, wanted.metric))
    end
  end)
end

---@param point PointResult
---@param aim Precision
local function is_precise(point, aim)
  local watched = tables.filter(point.metrics, function(summary)
    return summary.name == (aim.metric or summary.name)
  end)
  for _, summary in ipairs(watched) do
    local ci = summary.ci or {}
    if not precision.is_tight(summary.median, ci[1], ci[2], aim.share) then
      return false
    end
  end
  return #watched > 0 or #point.metrics == 0
end

---@param results Results
---@return string? sentence
local function imprecision(results)
  local short = tables.filter(results.points, function(point)
    local aim = results_of.source(results, point.run).precisions[point.member or ""]
    return aim and not is_precise(point, aim)
  end)
  return short[1] and IMPRECISE:format(text.plural(#short, "point"))
end

---What a reader of the table needs to know.
---@param results Results
---@param per_cost? boolean
---@return string[] sentences
function M.legend(results, per_cost)
  local has_interval, has_too_few = false, false
  for _, point in ipairs(results.points) do
    for _, summary in ipairs(point.metrics) do
      has_interval = has_interval or summary.ci ~= nil
      has_too_few = has_too_few or summary.ci == nil
    end
  end
  local sentences = {}
  sentences[#sentences + 1] = has_interval and MARGIN or nil
  sentences[#sentences + 1] = has_too_few and TOO_FEW or nil
  sentences[#sentences + 1] = imprecision(results)
  local unranked = tables.filter(results.trials, tables.field("unranked"))
  for _, alike in ipairs(tables.group(unranked, tables.field("unranked"))) do
    local count = text.plural(#alike, "trial")
    sentences[#sentences + 1] = ("%s unranked: %s"):format(count, text.printable(alike[1].unranked))
  end
  tables.extend(sentences, scaling_gaps(results))
  return tables.extend(sentences, costs.legend(results, per_cost))
end

---@param title string
---@param order any[]
---@param groups table<any, Results>
---@return string
function M.groups(title, order, groups)
  local rows = {}
  for _, key in ipairs(order) do
    add_rows(rows, key, groups[key].trials, result_summaries.of(groups[key].trials))
  end
  local columns = { grid.column(title, rows, tables.field("subject")) }
  return grid.render(tables.extend(columns, (measured_columns(rows))), #rows)
end

return M
