-- The table that `results` prints: a row for each point, and for each key of its series.
local costs = require "tidemark.report.terminal.costs"
local fs = require "tidemark.util.fs"
local grid = require "tidemark.util.grid"
local outcomes = require "tidemark.run.engine.outcome"
local result_rows = require "tidemark.report.terminal.result_rows"
local result_values = require "tidemark.report.terminal.result_values"
local results_of = require "tidemark.results"
local sample_tables = require "tidemark.results.samples"
local scaling = require "tidemark.results.scaling"
local search = require "tidemark.report.terminal.search"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"

local M = {}

---A recipe without metrics shows what its command printed, if it has at most this many rows.
local MOST_OUTPUTS = 100
local OUTPUT_LINES = 4

---@param results Results
---@return string[]? names  of the columns that the user chose
function M.chosen_names(results)
  local first = results_of.samples_as_read(results).shared[1]
  return first and results_of.source(results, first.run).columns
end

---A choice of columns that names no metric has the rows of the keys that it names.
---@param layout SampleTable
---@param names string[]
---@return boolean[] is_shown  by series
local function shown_in(layout, names)
  local other_name = require("tidemark.results.columns").other_name
  local is_chosen = tables.set(tables.extend(tables.map(names, other_name), names))
  local by_name, by_key, names_metric = {}, {}, false
  for sample = 1, layout.size.samples do
    local series = layout:sample_row(sample)
    if by_name[series] == nil then
      local metric = layout:series(series)
      by_name[series] = is_chosen[metric.name] or false
      by_key[series] = tables.any(names, function(name)
        return metric.key[name] or metric.key[other_name(name)]
      end)
      names_metric = names_metric or by_name[series]
    end
  end
  return names_metric and by_name or by_key
end

---@param rows ResultRows
---@param title string
---@param value_of fun(samples: SampleTable, trials: integer[]): any  for those of a subject
---@return Column
local function trials_column(rows, title, value_of)
  local subjects, samples = rows.subjects, rows.subjects.samples
  local values = tables.memo(function(subject)
    return value_of(samples, samples:trials_of(subjects.group(subject))) or false
  end)
  return grid.column(title, rows.subject, function(subject)
    return values[subject] or nil
  end)
end

---@param rows ResultRows
---@return Column
local function seconds_column(rows)
  local column = trials_column(rows, "seconds", function(samples, trials)
    local times = tables.map(trials, function(trial)
      local shared, _, _, seconds = samples:trial_row(trial)
      return outcomes.has_values(samples.shared[shared]) and seconds or nil
    end)
    return times[1] and ("%.3f"):format(stats.median(times))
  end)
  column.is_numeric = true
  return column
end

---@param rows ResultRows
---@return Column
local function output_column(rows)
  return trials_column(rows, "output", function(samples, trials)
    for _, row in ipairs(trials) do
      local shared, _, _, _, dir = samples:trial_row(row)
      local trial = samples.shared[shared]
      if outcomes.has_values(trial) then
        local path = ("%s/%s/stdout"):format(samples.sources[trial.run].dir, dir)
        local lines = fs.tail(path, OUTPUT_LINES)
        return lines[1] and table.concat(lines, " | ")
      end
    end
  end)
end

---@param rows ResultRows
---@return Column
local function reason_column(rows)
  return trials_column(rows, "reason", function(samples, trials)
    local reasons = tables.keys(tables.set(tables.map(trials, function(trial)
      return samples.shared[samples:trial_row(trial)].reason
    end)))
    return reasons[1] and table.concat(reasons, ", ")
  end)
end

---A recipe without metrics is a check, whose time says nothing unless it is scaled.
---@param rows ResultRows
---@return Column[] columns, boolean has_metrics
local function measured_columns(rows)
  local columns, metrics = rows:key_columns(), result_values.columns(rows)
  columns[#columns + 1] = rows:spread({ title = "trials", cells = rows.counts })
  tables.extend(columns, metrics)
  if #metrics == 0 and tables.any(rows.subject, rows.subjects.scaling) then
    table.insert(columns, seconds_column(rows))
  end
  return columns, #metrics > 0
end

---@param rows ResultRows
---@return Column[]
local function scaling_columns(rows)
  local columns, put = tabulate.collect({ is_numeric = true })
  local subjects = rows.subjects
  for subject = 1, #rows.counts do
    local entries = subjects.scaling(subject)
    if entries then
      local entry_of, first, last =
        scaling.entries({ scaling = entries }), subjects.layout:group_row(subject)
      -- The first entry of a row is the one that stays.
      for sample = last, first, -1 do
        local row, entry = rows.row[sample], entry_of(rows:metric(sample))
        if row and entry then
          put("speed-up", row, ("%.2f"):format(entry.speedup))
          put("efficiency", row, ("%.0f%%"):format(100 * entry.efficiency))
        end
      end
    end
  end
  return columns
end

---@param rows ResultRows
---@param spec ColumnSpec  of a field or a function of a point
---@return Column
local function point_column(rows, spec)
  local described = {}
  for subject = 1, #rows.counts do
    described[subject] = rows.subjects.point(subject)
  end
  return rows:spread(tabulate.column(described, spec))
end

local RUN = { "run", is_whole = true, is_key = true }

---These columns are made only if the user names them, and no other has that name.
---@type table<string, fun(rows: ResultRows): Column>
local ON_REQUEST = {
  output = output_column,
  reason = reason_column,
  seconds = seconds_column,
  run = function(rows)
    return point_column(rows, RUN)
  end,
  point = function(rows)
    return point_column(rows, { "point", "id", is_key = true })
  end,
  test = function(rows)
    local function name_of(point)
      return point.member or rows.subjects.samples.sources[point.run].manifest.name
    end
    return point_column(rows, { "test", name_of, is_whole = true, is_key = true })
  end,
}

---The `nodes` of a point have its partition only if that is an axis.
---@param point PointResult
---@param source ResultSource
---@return table nodes
local function with_partition(point, source)
  local planned = source.points[point.id]
  local asked = source.manifest.backend ~= "local" and planned.request.partition
  return tables.merge({ partition = asked or planned.default_partition }, point.nodes)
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
---@param rows ResultRows
---@return Column[]
local function pick(names, columns, rows)
  local function named(name)
    local found = tables.filter(columns, function(column)
      return (column.name or column.title) == name
    end)
    return found[1] and found
  end
  local picked = {}
  for _, name in ipairs(names) do
    local other = require("tidemark.results.columns").other_name(name)
    local found = named(name) or named(other) or ON_REQUEST[other] and { ON_REQUEST[other](rows) }
    tables.extend(picked, found or { { title = name, cells = {} } })
  end
  return picked
end

---@param results Results
---@param per_cost? boolean
---@return Column[] columns, integer rows
---@return string[]? missing  titles of columns that were not chosen, and would tell rows apart
local function columns_of(results, per_cost)
  local subjects, names = result_rows.points(results), M.chosen_names(results)
  local rows = result_rows.new(subjects, names and shown_in(subjects.layout, names))
  local columns = rows:point_columns(names and tables.set(names).partition and function(point)
    return with_partition(point, results_of.source(results, point.run))
  end or nil, names ~= nil)
  if not results.run then
    table.insert(columns, 1, point_column(rows, RUN))
  end
  local measured, has_metrics = measured_columns(rows)
  tables.extend(columns, measured)
  tables.extend(columns, scaling_columns(rows))
  local priced = per_cost and costs.columns(rows:with_costs()) or nil
  tables.extend(columns, priced)
  if results.searches[1] then
    tables.extend(
      columns,
      search.columns(results.searches, tables.map(rows.subject, subjects.point))
    )
  end
  if names then
    local picked = tables.extend(pick(names, columns, rows), priced)
    return picked, rows.count, missing_keys(columns, picked, rows.count)
  elseif not has_metrics and rows.count <= MOST_OUTPUTS then
    tables.extend(columns, tabulate.filled({ output_column(rows) }))
  end
  return columns, rows.count
end

---@param results Results
---@param per_cost? boolean
---@return Column[] columns  whose cells are lists of text
---@return integer rows
function M.columns(results, per_cost)
  local columns, rows = columns_of(results, per_cost)
  for _, column in ipairs(columns) do
    local stored = column.cells
    column.cells = {}
    for row = 1, rows do
      column.cells[row] = stored[row] and tostring(stored[row])
    end
  end
  return columns, rows
end

---@param results Results  with a choice of columns
---@return string[] titles  of the columns that were not chosen, and would tell rows apart
function M.missing(results)
  return select(3, columns_of(results)) or {}
end

---@param results Results
---@param as_markdown? boolean
---@param per_cost? boolean
---@return string
function M.table(results, as_markdown, per_cost)
  if results_of.samples_as_read(results).size.trials == 0 then
    return "no trials"
  end
  local columns, rows = columns_of(results, per_cost)
  return grid.render(columns, rows, as_markdown)
end

---@param title string
---@param order any[]
---@param groups table<any, Results>
---@return string
function M.groups(title, order, groups)
  local keys = tables.filter(order, function(key)
    return groups[key].trials[1]
  end)
  local trials, group_of = {}, {}
  for number, key in ipairs(keys) do
    for _, trial in ipairs(groups[key].trials) do
      trials[#trials + 1], group_of[#trials + 1] = trial, number
    end
  end
  local samples = sample_tables.of(trials, {}):regroup(group_of)
  local rows = result_rows.new(result_rows.groups(samples, true))
  local column = grid.column(title, rows.subject, function(subject)
    return keys[subject]
  end)
  column.is_key = true
  return grid.render(tables.extend({ column }, (measured_columns(rows))), rows.count)
end

return M
