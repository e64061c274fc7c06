-- The tables of points and of trials.
local blocks = require "tidemark.report.page.outline.blocks"
local grid = require "tidemark.util.grid"
local points = require "tidemark.report.terminal.points"
local quantities = require "tidemark.report.plot.quantities"
local tables = require "tidemark.util.tables"
local terminal_results = require "tidemark.report.terminal.results"
local text = require "tidemark.util.text"

local M = {}

local LONGEST_MESSAGE = 200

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

---A series would not fit in a trial's row.
---@param results Results
---@return Column[]
local function metric_columns(results)
  local by_title, is_outlier = {}, outliers_of(results)
  for row, trial in ipairs(results.trials) do
    for _, metric in ipairs(trial.metrics) do
      if next(metric.key) == nil then
        local title = quantities.title(metric)
        local mark = is_outlier[("%s\0%s\0%s"):format(trial.run, trial.id, metric.name)]
        by_title[title] = by_title[title] or { title = title, cells = {}, is_numeric = true }
        by_title[title].cells[row] = grid.number(metric.value) .. (mark and " (outlier)" or "")
      end
    end
  end
  return tables.map(tables.keys(by_title), function(title)
    return by_title[title]
  end)
end

---@param trials TrialResult[]
---@return Column[] columns  one for each unit
local function cost_columns(trials)
  local by_unit = {}
  for row, trial in ipairs(trials) do
    for unit, amount in pairs(trial.cost or {}) do
      by_unit[unit] = by_unit[unit]
        or { title = ("cost (%s)"):format(unit), cells = {}, is_numeric = true }
      by_unit[unit].cells[row] = (trial.cost_estimated and "~" or "") .. grid.number(amount)
    end
  end
  return tables.map(tables.keys(by_unit), function(unit)
    return by_unit[unit]
  end)
end

local function standing_of(trial)
  local remark = trial.reason or trial.unranked and "unranked"
  return remark and ("%s (%s)"):format(trial.status, remark) or trial.status
end

---@param results Results
---@return ReportBlock
local function trial_table(results)
  local trials = results.trials
  local columns = { grid.column("trial", trials, tables.field("id")) }
  columns[2] = not results.run and grid.column("run", trials, tables.field("run")) or nil
  tables.extend(columns, points.columns(trials))
  table.insert(columns, grid.column("status", trials, standing_of))
  tables.extend(columns, metric_columns(results))
  local seconds = grid.column("wall time (s)", trials, function(trial)
    return trial.seconds and ("%.3f"):format(trial.seconds)
  end)
  seconds.is_numeric = true
  table.insert(columns, seconds)
  tables.extend(columns, cost_columns(trials))
  tables.extend(columns, {
    grid.column("job", trials, tables.field("job")),
    grid.column("message", trials, function(trial)
      return trial.message and grid.clip(text.printable(trial.message), LONGEST_MESSAGE)
    end),
  })
  local filled = tables.filter(columns, function(column)
    return next(column.cells)
  end)
  return blocks.table(filled, #trials)
end

---The mark of a search's best point belongs to one member of a suite only.
---@param column Column
local function is_in_use(column)
  return column.title ~= "" or table.concat(column.cells) ~= ""
end

---@param part Part
---@return ReportBlock[]
function M.of(part)
  local results = part.results
  local prices = tables.map(results.points, tables.field("cost_per_hour"))
  local has_choice = #tables.group(prices, text.canonical) > 1
  local columns, rows = terminal_results.columns(results, has_choice)
  local content = { blocks.table(tables.filter(columns, is_in_use), rows) }
  local legend = table.concat(terminal_results.legend(results, has_choice), " ")
  content[2] = legend ~= "" and blocks.paragraph(legend) or nil
  table.insert(content, blocks.fold("Each trial", { trial_table(results) }))
  return content
end

return M
