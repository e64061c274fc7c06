-- The overview of a run, as data: a grid of its tests by partition and environment, and the causes
-- of all that did not pass. The terminal, the page, Markdown and JSON all print this.
local core = require "tidemark.core"
local labels = require "tidemark.plan.labels"
local results_of = require "tidemark.results"
local statuses = require "tidemark.results.status"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local array, source_of = core.json.array, results_of.source

---@alias CellStatus
---| "error"  the recipe did not load, or could not be planned
---| "failed"
---| "unexpected_pass"
---| "cancelled"
---| "unfinished"
---| "expected_failure"
---| "partial"  some trials passed, and the others were skipped
---| "passed"
---| "skipped"

---@class OverviewColumn
---@field target? string  a partition, or a class of the site
---@field environment? string

---@class OverviewCell: OverviewColumn
---@field status CellStatus  the gravest among its trials
---@field counts table<CellStatus, integer>  its trials, without the counts that are 0
---@field causes integer[]  places in the overview's list, counted from 1

---@class OverviewTest
---@field name string
---@field status CellStatus  the gravest among its cells
---@field cells OverviewCell[]

---@class CauseCell: OverviewColumn
---@field test string
---@field log? string

---@class OverviewCause  its message, line, log and point are those of the first of its trials
---@field status CellStatus  "passed" for a warning
---@field reason? string
---@field message? string
---@field expected_failure? string
---@field line? string  of the output
---@field log? string  inside the run folder
---@field point? string  its title, if its cell has several points
---@field trials integer[]  their ids
---@field cells CauseCell[]

---@class OverviewGrid
---@field columns OverviewColumn[]
---@field tests OverviewTest[]  the gravest first
---@field causes OverviewCause[]  likewise
---@field counts table<CellStatus, integer>  trials

---@class Overview: OverviewGrid
---@field run string
---@field verdict "passed"|"failed"|"unfinished"  of the whole run, even if trials are filtered out

---The gravest comes first.
M.STATUSES = text.split(
  "error failed unexpected_pass cancelled unfinished expected_failure partial passed skipped",
  " "
)

---@type table<CellStatus, integer>
M.RANKS = {}
for rank, status in ipairs(M.STATUSES) do
  M.RANKS[status] = rank
end

local BY_REASON = { recipe = "error", unexpected_pass = "unexpected_pass" }

---@param trial TrialResult
---@return CellStatus
function M.status_of(trial)
  if trial.status == "failed" then
    return BY_REASON[trial.reason] or trial.expected_failure and "expected_failure" or "failed"
  end
  return M.RANKS[trial.status] and trial.status or "unfinished"
end

---@param status CellStatus
---@return boolean  whether it fails the run
function M.is_failure(status)
  return M.RANKS[status] <= M.RANKS.cancelled
end

---@param a CellStatus?
---@param b CellStatus
---@return CellStatus
function M.graver(a, b)
  return a and M.RANKS[a] < M.RANKS[b] and a or b
end

---@param column OverviewColumn
---@return string key  equal for equal columns
function M.key(column)
  return (column.target or "") .. "\0" .. (column.environment or "")
end

---A class says more than its partition, unless the point takes the partition from an axis.
---@param point FrozenPoint|PlannedPoint
---@param backend string
---@return OverviewColumn
function M.column_of(point, backend)
  local nodes = point.nodes --[[@as table]]
  local axis = nodes.partition and text.brief(nodes.partition)
  local asked = backend ~= "local" and (point.request or {}).partition or point.default_partition
  local target = point.class and axis and point.class .. "/" .. axis or point.class or axis or asked
  return { target = target or nil, environment = nodes.environment }
end

---@param point FrozenPoint|PlannedPoint
---@return string title  without what the point's cell says
local function title_in_cell(point)
  local nodes = tables.merge(point.nodes)
  if nodes.label == point.class or nodes.label == (point.request or {}).partition then
    nodes.label = nil
  end
  nodes.partition, nodes.environment = nil, nil
  return labels.title({ params = point.params, nodes = nodes })
end

local function by_rank(item)
  return M.RANKS[item.status]
end

---@param tests OverviewTest[]
local function set_statuses(tests)
  for _, test in ipairs(tests) do
    for _, cell in ipairs(test.cells) do
      for status in pairs(cell.counts) do
        cell.status = M.graver(cell.status, status)
      end
      cell.status = cell.status == "passed" and cell.counts.skipped and "partial" or cell.status
      test.status = M.graver(test.status, cell.status)
    end
  end
end

---@class CellEntry
---@field test string
---@field cell OverviewCell
---@field points integer

---@param trials TrialResult[]
---@param points table<string, FrozenPoint|PlannedPoint>  by id
---@param run { name: string, backend: string }
---@return OverviewGrid grid  as yet without causes
---@return table<string, CellEntry> entries  by the id of a point
local function fill_cells(trials, points, run)
  local tests, columns, counts = {}, {}, {}
  local test_of = tables.memo(function(name)
    tests[#tests + 1] = { name = name, cells = {} }
    return { test = tests[#tests], entries = {} }
  end)
  local entry_of = tables.memo(function(id)
    local own = test_of[points[id].member or run.name]
    local column = M.column_of(points[id], run.backend)
    local key = M.key(column)
    if not own.entries[key] then
      local cell = tables.merge(column, { counts = {}, causes = array({}) })
      table.insert(own.test.cells, cell)
      columns[key], own.entries[key] = column, { test = own.test.name, cell = cell, points = 0 }
    end
    own.entries[key].points = own.entries[key].points + 1
    return own.entries[key]
  end)
  for _, trial in ipairs(trials) do
    local status, of_cell = M.status_of(trial), entry_of[trial.point].cell.counts
    of_cell[status], counts[status] = (of_cell[status] or 0) + 1, (counts[status] or 0) + 1
  end
  set_statuses(tests)
  local sorted = tables.map(tables.sorted_by(tables.keys(columns), text.natural_key), function(key)
    return columns[key]
  end)
  tests = tables.sorted_by(tests, by_rank)
  return { columns = array(sorted), tests = array(tests), counts = counts }, entry_of
end

---@param trials TrialResult[]  of one run
---@param root? string  its folder
---@return TrialResult[][] groups  one for each cause: the gravest first, and then the commonest
---@return table<TrialResult, Explanation>
function M.group(trials, root)
  local groups, explanations = require("tidemark.results.explanations").group(trials, root)
  ---@return integer, integer
  local function order_of(alike)
    return M.RANKS[M.status_of(alike[1])], -#alike
  end
  return tables.sorted_by(groups, order_of), explanations
end

---@param trials TrialResult[]
---@param points table<string, FrozenPoint|PlannedPoint>  by id
---@param run { name: string, backend: string, dir?: string }
---@return OverviewGrid
---@return TrialResult[][] trials  of each cause
function M.grid(trials, points, run)
  local grid, entry_of = fill_cells(trials, points, run)
  local groups, explanations = M.group(trials, run.dir)
  grid.causes = array({})
  for number, alike in ipairs(groups) do
    local first, cells = alike[1], {}
    for _, trial in ipairs(alike) do
      local entry = entry_of[trial.point]
      local cell = entry.cell
      if cell.causes[#cell.causes] ~= number then
        table.insert(cell.causes, number)
        cells[#cells + 1] = { test = entry.test, target = cell.target }
        cells[#cells].environment, cells[#cells].log = cell.environment, explanations[trial].log
      end
    end
    grid.causes[number] = {
      status = M.status_of(first),
      reason = first.reason,
      message = first.message,
      expected_failure = first.expected_failure,
      line = explanations[first].line,
      log = explanations[first].log,
      point = entry_of[first.point].points > 1 and title_in_cell(points[first.point]) or nil,
      trials = tables.map(alike, tables.field("id")),
      cells = cells,
    }
  end
  return grid, groups
end

---The verdict follows the exit code of `run` and `resume`, also with --detach.
---@param source ResultSource
---@return "passed"|"failed"|"unfinished"
function M.verdict(source)
  local status = source.status
  if status.finished then
    return status.ok and not source.fails_gate and "passed" or "failed"
  end
  return statuses.has_failures(status) and "failed" or "unfinished"
end

---A trial that has passed is shown as failed or skipped if its node is faulty or not tested by it.
---@param results Results  of one run
---@return TrialResult[]
function M.trials(results)
  local acceptance = results_of.acceptance(results)
  if not acceptance then
    return results.trials
  end
  local troubles = require("tidemark.results.acceptance").troubles(acceptance)
  return tables.map(results.trials, function(trial)
    local check = trial.status == "passed" and troubles[trial.id]
    local is_faulty = check and check.status == "faulty"
    return check
        and tables.merge(trial, {
          status = is_faulty and "failed" or "skipped",
          reason = is_faulty and "check" or "untested",
          message = check.message,
        })
      or trial
  end)
end

---@param results Results  of one run
---@return Overview
---@return TrialResult[][] trials  of each cause
function M.of(results)
  local source = source_of(results, assert(results.run))
  local run = { name = source.manifest.name, backend = source.manifest.backend, dir = source.dir }
  local overview, groups = M.grid(M.trials(results), source.points, run)
  return tables.merge(overview, { run = results.run, verdict = M.verdict(source) }), groups
end

---@param results Results
---@return boolean  whether they are of one run, of a suite or on several partitions or environments
function M.applies(results)
  if not results.run then
    return false
  end
  local source, samples = source_of(results, results.run), results_of.samples_as_read(results)
  local first
  for _, trial in ipairs(samples.shared) do
    local point = samples:planned(trial)
    if point.member then
      return true
    elseif not first or point.nodes ~= first.nodes or point.request ~= first.request then
      local backend = source.manifest.backend
      if first and M.key(M.column_of(point, backend)) ~= M.key(M.column_of(first, backend)) then
        return true
      end
      first = point
    end
  end
  return false
end

return M
