-- The section of results: the table that `results` prints, and a table of each trial.
local blocks = require "tidemark.report.page.blocks"
local bounds = require "tidemark.util.bounds"
local grid = require "tidemark.util.grid"
local legends = require "tidemark.report.terminal.legend"
local results_table = require "tidemark.report.terminal.results"
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

local LONGEST_MESSAGE = 200
local WALL_TIME = { "wall time (s)", "seconds", number = wording.formatter("%.3f") }

---@return table<string, true> marks  by run, trial and metric
local function outliers_of(results)
  local marks = {}
  for _, point in ipairs(results.points) do
    for _, summary in ipairs(point.metrics) do
      for _, id in ipairs(next(summary.key) and {} or summary.outliers) do
        marks[("%s\0%s\0%s"):format(point.run, id, summary.name)] = true
      end
    end
  end
  return marks
end

---A series is left out, since it would not fit in a trial's row.
---@param results Results
---@return Column[]
local function metric_columns(results)
  local is_outlier, columns, put = outliers_of(results), tabulate.collect({ is_numeric = true })
  for row, trial in ipairs(results.trials) do
    for _, metric in ipairs(trial.metrics) do
      if next(metric.key) == nil then
        local mark = is_outlier[("%s\0%s\0%s"):format(trial.run, trial.id, metric.name)]
        local remark = bounds.misses(metric.required, metric.value) and "missed"
          or mark and "outlier"
        local cell = wording.bracketed(grid.number(metric.value), remark)
        put(wording.bracketed(metric.name, metric.unit), row, cell)
      end
    end
  end
  return tabulate.sorted(columns)
end

---@param trials TrialResult[]
---@return Column[] columns  one for each unit
local function cost_columns(trials)
  local columns, put = tabulate.collect({ is_numeric = true })
  for row, trial in ipairs(trials) do
    for unit, amount in pairs(trial.cost or {}) do
      put(unit, row, (trial.cost_estimated and "~" or "") .. grid.number(amount))
    end
  end
  for _, column in ipairs(tabulate.sorted(columns)) do
    column.title = wording.bracketed("cost", column.title)
  end
  return columns
end

local function clipped(message)
  return grid.clip(text.printable(message), LONGEST_MESSAGE)
end

local function status_of(trial)
  if trial.status == "failed" and trial.expected_failure then
    return wording.bracketed("failed as expected", trial.reason)
  end
  local remark = trial.reason or trial.unranked and "unranked"
  if trial.throttled then
    remark = remark and remark .. ", throttled" or "throttled"
  end
  return wording.bracketed(trial.status, remark)
end

---@param results Results
---@return ReportBlock
local function trial_table(results)
  local trials = results.trials
  local columns = tabulate.columns(trials, { { "trial", "id" }, not results.run and "run" or nil })
  tables.extend(columns, tabulate.points(trials))
  table.insert(columns, tabulate.column(trials, { "status", status_of }))
  tables.extend(columns, metric_columns(results))
  table.insert(columns, tabulate.column(trials, WALL_TIME))
  tables.extend(columns, cost_columns(trials))
  tables.extend(columns, tabulate.columns(trials, { "job", { "message", text = clipped } }))
  return blocks.table(tabulate.filled(columns), #trials)
end

---The column that marks a search's best point is blank for the other members of a suite.
---@param column Column
local function is_in_use(column)
  return column.title ~= "" or table.concat(column.cells) ~= ""
end

---@param part RecipeResults
---@return ReportBlock[]
function M.of(part)
  local results = part.results
  local prices = tables.map(results.points, tables.field("cost_per_hour"))
  local has_choice = #tables.group(prices, text.canonical) > 1
  local columns, rows = results_table.columns(results, has_choice)
  local content = { blocks.table(tables.filter(columns, is_in_use), rows) }
  local legend = table.concat(legends.of(results, has_choice), " ")
  content[2] = legend ~= "" and blocks.paragraph(legend) or nil
  table.insert(content, blocks.fold("Each trial", { trial_table(results) }))
  return content
end

return M
