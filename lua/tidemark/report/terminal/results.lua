-- The table that `results` prints: a row for each point, and for each key of its series.
local by_point = require("tidemark.results").by_point
local costs = require "tidemark.report.terminal.costs"
local fs = require "tidemark.util.fs"
local grid = require "tidemark.util.grid"
local outcomes = require "tidemark.run.engine.outcome"
local required_words = require "tidemark.report.required"
local path_of = require("tidemark.results").path_of
local scaling = require "tidemark.results.scaling"
local search = require "tidemark.report.terminal.search"
local source_of = require("tidemark.results").source
local stats = require "tidemark.util.stats"
local summaries = require "tidemark.results.summaries"
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

---A recipe without metrics shows what its command printed, if it has at most this many rows.
local MOST_OUTPUTS = 100
local OUTPUT_LINES = 4

---The margin is in percent, and a smaller one would print as 0.0.
local LEAST_MARGIN = 0.1

---@class ResultRow
---@field subject any  a point, or the key of a group
---@field trials TrialResult[]
---@field measured integer  trials that have values
---@field counts string
---@field summaries Summary[]
---@field key table

local ALL_PASSED = tables.memo(function(count)
  return wording.counts({ passed = count })
end)

---@param trials TrialResult[]
---@return string counts, integer measured
local function describe_trials(trials)
  local counts, expected_failures = wording.tally(trials)
  local unranked = #trials - #summaries.ranked(trials)
  if counts.passed == #trials and unranked == 0 then
    return ALL_PASSED[#trials], #trials
  end
  local measured = #tables.filter(trials, outcomes.has_values)
  local mark = unranked == measured and " (unranked)" or (" (%d unranked)"):format(unranked)
  local words = wording.counts(counts, nil, expected_failures)
  return words .. (unranked > 0 and mark or ""), measured
end

---The margin is how far the interval reaches from the median, on its longer side.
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

---The remark follows a median. It has the margin, the count if some trials lack the metric, and the
---outliers.
---@param summary Summary
local function remark(summary, measured)
  local words = summary.ci and margin(summary) or ""
  if summary.n < measured then
    words = ("%s (n=%d)"):format(words, summary.n)
  end
  if #summary.outliers > 0 then
    words = ("%s (%s)"):format(words, text.plural(#summary.outliers, "outlier"))
  end
  return words
end

local NO_KEY = {}

local function key_text(summary)
  return summaries.key_text(summary.key)
end

local function is_usual(summary)
  return not summary.hidden
end

---@param results Results
---@return string[]? names  of the columns that the user chose
function M.chosen_names(results)
  return results.points[1] and source_of(results, results.points[1].run).columns
end

---A choice of columns that names no metric has the rows of the keys that it names.
---@param results Results
---@return fun(summary: Summary): any is_shown
local function shown_in(results)
  local names = M.chosen_names(results)
  if not names then
    return is_usual
  end
  local other_name = require("tidemark.results.columns").other_name
  local is_chosen = tables.set(tables.extend(tables.map(names, other_name), names))
  local function has_chosen_name(summary)
    return is_chosen[summary.name]
  end
  local names_metric = tables.any(results.points, function(point)
    return tables.any(point.metrics, has_chosen_name)
  end)
  return names_metric and has_chosen_name
    or function(summary)
      return tables.any(names, function(name)
        return summary.key[name] or summary.key[other_name(name)]
      end)
    end
end

---@param metrics Summary[]
---@param is_shown fun(summary: Summary): any
---@return Summary[][] summaries  of each row, of which there is at least one
local function split_by_key(metrics, is_shown)
  for _, summary in ipairs(metrics) do
    if next(summary.key) then
      local shown = tables.filter(tables.group(metrics, key_text), function(of_key)
        return tables.any(of_key, is_shown)
      end)
      return shown[1] and shown or { {} }
    end
  end
  return { metrics }
end

---@param rows ResultRow[]  to which the subject's rows are added
---@param subject any
---@param trials TrialResult[]
---@param metrics Summary[]
---@param is_shown fun(summary: Summary): any
local function add_rows(rows, subject, trials, metrics, is_shown)
  local counts, measured = describe_trials(trials)
  for _, of_key in ipairs(split_by_key(metrics, is_shown)) do
    rows[#rows + 1] = {
      subject = subject,
      trials = trials,
      measured = measured,
      counts = counts,
      summaries = of_key,
      key = of_key[1] and of_key[1].key or NO_KEY,
    }
  end
end

---Nanoseconds are hard to read from seven digits on, so such a column gets a larger unit.
---@param rows ResultRow[]
---@return table<string, string> units  by the name of the metric
local function larger_units(rows)
  local least, larger = {}, {}
  for _, row in ipairs(rows) do
    for _, summary in ipairs(row.summaries) do
      if summary.unit == "ns" then
        least[summary.name] = math.min(least[summary.name] or math.huge, summary.median)
        larger[summary.name] = summary.median >= 1e6 and "ms" or larger[summary.name]
      end
    end
  end
  for name in pairs(larger) do
    larger[name] = least[name] >= 1e9 and "s" or "ms"
  end
  return larger
end

---Remarks are padded to one width, so that the numbers before them line up.
---@param column Column
local function pad_remarks(column)
  local widths, widest = {}, 0
  for row, cell in pairs(column.cells) do
    widths[row] = utf8.len(cell, cell:find(" ", 1, true) or #cell + 1)
    widest = math.max(widest, widths[row])
  end
  for row, width in pairs(widths) do
    column.cells[row] = column.cells[row] .. (" "):rep(widest - width)
  end
end

---@param columns Column[]  of the metrics
---@param bounded table<string, Summary[]>  by the title of a column and by row, with gaps
---@return Column[] columns  in which what is required of a metric follows it
local function with_bounds(columns, bounded)
  local is_single = #tables.keys(bounded) == 1
  return tables.flat_map(columns, function(column)
    if not bounded[column.title] then
      return { column }
    end
    local required, deviation = table.unpack(tables.map({ "required", "deviation" }, function(name)
      local title = is_single and name or column.name .. " " .. name
      return { title = title, name = name, cells = {}, is_numeric = true, is_whole = true }
    end))
    for row, summary in pairs(bounded[column.title]) do
      required.cells[row] = required_words.words(summary.required)
      deviation.cells[row] =
        required_words.deviation(summary.required, summary.median, summary.min, summary.max)
    end
    required.is_numeric = false
    pad_remarks(deviation)
    return tabulate.filled({ column, required, deviation })
  end)
end

local function metric_columns(rows, is_shown)
  local columns, put = tabulate.collect({ is_numeric = true, is_whole = true })
  local bounded = {}
  local larger = larger_units(rows)
  for index, row in ipairs(rows) do
    for _, summary in ipairs(row.summaries) do
      if is_shown(summary) then
        local unit = summary.unit == "ns" and larger[summary.name]
        summary = unit and summaries.in_unit(summary, unit) or summary
        local cell = grid.number(summary.median) .. remark(summary, row.measured)
        local title = wording.bracketed(summary.name, summary.unit)
        put(title, index, cell, summary.name)
        if summary.required then
          bounded[title] = bounded[title] or {}
          bounded[title][index] = summary
        end
      end
    end
  end
  for _, column in ipairs(columns) do
    pad_remarks(column)
  end
  return with_bounds(tabulate.sorted(columns), bounded)
end

local function median_seconds(row)
  local seconds =
    tables.map(tables.filter(row.trials, outcomes.has_values), tables.field("seconds"))
  return seconds[1] and stats.median(seconds)
end

local SECONDS = { "seconds", median_seconds, number = wording.formatter("%.3f") }

---A recipe without metrics is a check, whose time says nothing unless it is scaled.
---@param row ResultRow
local function is_timed(row)
  local point = type(row.subject) == "table" and row.subject or {}
  return point.scaling and point.scaling[1]
end

local function measured_columns(rows, is_shown)
  local columns = tabulate.keys(rows)
  columns[#columns + 1] = tabulate.column(rows, { "trials", "counts" })
  local metrics = metric_columns(rows, is_shown)
  tables.extend(columns, metrics)
  if #metrics == 0 and tables.any(rows, is_timed) then
    table.insert(columns, tabulate.column(rows, SECONDS))
  end
  return columns, #metrics > 0
end

---@return Column[]
local function scaling_columns(rows)
  local columns, put = tabulate.collect({ is_numeric = true })
  local entries_of = tables.memo(scaling.entries)
  for index, row in ipairs(rows) do
    local entry = row.subject.scaling[1] and tables.map(row.summaries, entries_of[row.subject])[1]
    if entry then
      put("speed-up", index, ("%.2f"):format(entry.speedup))
      put("efficiency", index, ("%.0f%%"):format(100 * entry.efficiency))
    end
  end
  return columns
end

local function output_column(results, rows)
  return grid.column("output", rows, function(row)
    local trial = tables.find(row.trials, outcomes.has_values)
    if trial then
      local lines = fs.tail(path_of(results, trial) .. "/stdout", OUTPUT_LINES)
      return lines[1] and table.concat(lines, " | ")
    end
  end)
end

local RUN = { "run", is_whole = true, is_key = true }

---These columns are made only if the user names them, and no other has that name.
---@type table<string, fun(results: Results, rows: ResultRow[], points: PointResult[]): Column>
local ON_REQUEST = {
  output = output_column,
  seconds = function(_, rows)
    return tabulate.column(rows, SECONDS)
  end,
  run = function(_, _, points)
    return tabulate.column(points, RUN)
  end,
  point = function(_, _, points)
    return tabulate.column(points, { "point", "id", is_key = true })
  end,
  test = function(results, _, points)
    local function name_of(point)
      return point.member or source_of(results, point.run).manifest.name
    end
    return tabulate.column(points, { "test", name_of, is_whole = true, is_key = true })
  end,
  reason = function(_, rows)
    return grid.column("reason", rows, function(row)
      local reasons = tables.keys(tables.set(tables.map(row.trials, tables.field("reason"))))
      return reasons[1] and table.concat(reasons, ", ")
    end)
  end,
}

---The `nodes` of a point have its partition only if that is an axis.
---@param results Results
---@param point PointResult
---@return PointResult copy
local function with_partition(results, point)
  local source = source_of(results, point.run)
  local planned = source.points[point.id]
  local asked = source.manifest.backend ~= "local" and planned.request.partition
  local nodes = tables.merge({ partition = asked or planned.default_partition }, point.nodes)
  return tables.merge(point, { nodes = nodes })
end

---@param columns Column[]  all that the table could have
---@param picked Column[]
---@param rows integer
---@return string[] titles  of the key columns in which rows differ that the picked ones show alike
local function missing_keys(columns, picked, rows)
  local keys, first, alike = tables.filter(picked, tables.field("is_key")), {}, {}
  for row = 1, rows do
    local shown = ""
    for _, key in ipairs(keys) do
      shown = shown .. "\0" .. (key.cells[row] or "")
    end
    first[shown] = first[shown] or row
    alike[row] = first[shown]
  end
  return tables.map(columns, function(column)
    for row = 1, column.is_key and rows or 0 do
      if column.cells[row] ~= column.cells[alike[row]] then
        return column.title
      end
    end
  end)
end

---A name that these rows have no value for gets an empty column.
---@param names string[]
---@param columns Column[]
---@param ... any  for a function of ON_REQUEST
---@return Column[]
local function pick(names, columns, ...)
  local function named(name)
    local found = tables.filter(columns, function(column)
      return (column.name or column.title) == name
    end)
    return found[1] and found
  end
  local picked = {}
  for _, name in ipairs(names) do
    local other = require("tidemark.results.columns").other_name(name)
    local found = named(name) or named(other) or ON_REQUEST[other] and { ON_REQUEST[other](...) }
    tables.extend(picked, found or { { title = name, cells = {} } })
  end
  return picked
end

---@param results Results
---@param per_cost? boolean
---@return Column[] columns, integer rows
---@return string[]? missing  titles of columns that were not chosen, and would tell rows apart
function M.columns(results, per_cost)
  local rows, names, is_shown = {}, M.chosen_names(results), shown_in(results)
  for index, trials in ipairs(by_point(results)) do
    add_rows(rows, results.points[index], trials, results.points[index].metrics, is_shown)
  end
  local points = tables.map(rows, tables.field("subject"))
  if names and tables.set(names).partition then
    points = tables.map(points, function(point)
      return with_partition(results, point)
    end)
  end
  local columns = tabulate.points(points, names ~= nil)
  if not results.run then
    table.insert(columns, 1, tabulate.column(points, RUN))
  end
  local measured, has_metrics = measured_columns(rows, is_shown)
  tables.extend(columns, measured)
  tables.extend(columns, scaling_columns(rows))
  local priced = per_cost and costs.columns(rows) or nil
  tables.extend(columns, priced)
  tables.extend(columns, search.columns(results.searches, points))
  if names then
    local picked = tables.extend(pick(names, columns, results, rows, points), priced)
    return picked, #rows, missing_keys(columns, picked, #rows)
  elseif not has_metrics and #rows <= MOST_OUTPUTS then
    tables.extend(columns, tabulate.filled({ output_column(results, rows) }))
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

---@param title string
---@param order any[]
---@param groups table<any, Results>
---@return string
function M.groups(title, order, groups)
  local rows = {}
  for _, key in ipairs(order) do
    add_rows(rows, key, groups[key].trials, summaries.of(groups[key].trials), is_usual)
  end
  local columns = { tabulate.column(rows, { title, "subject", is_key = true }) }
  return grid.render(tables.extend(columns, (measured_columns(rows, is_usual))), #rows)
end

return M
