-- The rows of the table of results: one for each subject, and for each key of its series. A subject
-- is a point, or a group of trials. A table may have 100,000 rows, so they are kept as columns, and
-- each summary is made only for a moment.
local core = require "tidemark.core"
local points = require "tidemark.results.points"
local results_of = require "tidemark.results"
local sample_tables = require "tidemark.results.samples"
local scaling = require "tidemark.results.scaling"
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"
local wording = require "tidemark.report.wording"

local M = {}

local NOTHING = {}

---@class RowSubjects
---@field samples SampleTable  has their trials
---@field layout SampleTable  has a group for each of them, and a sample for each summary
---@field group fun(subject: integer): integer  in `samples`
---@field figures fun(sample: integer): Summary  may lack `key`; valid until the next call
---@field point fun(subject: integer): PointResult  with at least `id run member params nodes`
---@field scaling fun(subject: integer): ScalingEntry[]?
---@field costs fun(subject: integer): PointResult  with its costs

---@param samples SampleTable
---@param is_regrouped? boolean  its groups are not points
---@return RowSubjects
function M.groups(samples, is_regrouped)
  local subjects = { samples = samples, layout = samples }
  local entries, reused = is_regrouped and NOTHING or scaling.of(samples), { outliers = {} }
  function subjects.group(subject)
    return subject
  end
  function subjects.figures(sample)
    local required = samples:set_figures(sample, reused)
    reused.required = required and samples:series(required).required
    return reused
  end
  function subjects.point(subject)
    return samples:point(subject)
  end
  function subjects.scaling(subject)
    return entries[subject]
  end
  function subjects.costs(subject)
    return points.describe(samples, subject)
  end
  return subjects
end

---Once a program has asked for `points`, the table shows those, with whatever it has done to them.
---They are laid out as trials whose values are the places of their summaries.
---@param results Results
---@return RowSubjects
function M.points(results)
  local samples, list = results_of.samples_as_read(results), rawget(results, "points")
  if not list then
    return M.groups(samples)
  end
  local by_id, all, stand_ins = samples:points_by_id(), {}, {}
  for subject, point in ipairs(list) do
    local metrics = tables.map(point.metrics, function(summary)
      all[#all + 1] = summary
      local metric = { name = summary.name, key = summary.key, unit = summary.unit, value = #all }
      metric.hidden = summary.hidden
      return metric
    end)
    stand_ins[subject] = { point = subject, metrics = metrics }
  end
  local subjects = { samples = samples, layout = sample_tables.of(stand_ins, {}) }
  function subjects.group(subject)
    return (by_id[list[subject].run] or NOTHING)[list[subject].id] or subject
  end
  function subjects.figures(sample)
    return all[table.remove((subjects.layout:values(sample)))]
  end
  function subjects.point(subject)
    return list[subject]
  end
  function subjects.scaling(subject)
    return list[subject].scaling[1] and list[subject].scaling
  end
  subjects.costs = subjects.point
  return subjects
end

local ALL_PASSED = tables.memo(function(count)
  return wording.counts({ passed = count })
end)

local tallied = {}

---@param samples SampleTable
---@param group integer
---@return string counts, integer measured
local function describe_trials(samples, group)
  local counts, expected_failures, unranked, measured, all = samples:tally(group, tallied)
  if counts.passed == all and unranked == 0 then
    return ALL_PASSED[all], all
  end
  local mark = unranked == measured and " (unranked)" or (" (%d unranked)"):format(unranked)
  local words = wording.counts(counts, nil, expected_failures)
  return words .. (unranked > 0 and mark or ""), measured
end

---@param samples SampleTable
---@param group integer
---@return string
local function heat_mark(samples, group)
  local hot = #tables.filter(samples:trials_of(group), function(trial)
    return samples.shared[samples:trial_row(trial)].throttled
  end)
  return hot > 0 and (" (%d throttled)"):format(hot) or ""
end

---@class ResultRows
---@field subjects RowSubjects
---@field count integer
---@field row (integer|false)[]  by sample; false if its key has no row
---@field is_shown boolean[]  by sample
---@field subject integer[]  by row
---@field keyed (integer|false)[]  by row, a sample that has its key
---@field counts string[]  by subject
---@field measured integer[]  by subject, the trials that have values
local ResultRows = {}
ResultRows.__index = ResultRows

---@param subjects RowSubjects
---@param is_shown? boolean[]  by series; by default those that are not hidden
---@return ResultRows
function M.new(subjects, is_shown)
  local rows = { subjects = subjects, counts = {}, measured = {} }
  rows.row, rows.is_shown, rows.subject, rows.keyed = subjects.layout:rows(is_shown)
  rows.count = #rows.subject
  local has_throttled = tables.any(subjects.samples.shared, tables.field("throttled"))
  for subject = 1, subjects.layout.size.groups do
    local group = subjects.group(subject)
    local counts, measured = describe_trials(subjects.samples, group)
    rows.counts[subject] = has_throttled and counts .. heat_mark(subjects.samples, group) or counts
    rows.measured[subject] = measured
  end
  return setmetatable(rows, ResultRows)
end

---@param sample integer
---@return Metric metric  of which `name`, `key`, `unit` and `hidden` count
function ResultRows:metric(sample)
  local layout = self.subjects.layout
  return layout:series((layout:sample_row(sample)))
end

---@param column Column  with a cell for each subject
---@return Column column  the same, with a cell for each row
function ResultRows:spread(column)
  if self.count > #self.counts then
    local by_subject = column.cells
    column.cells = {}
    for row, subject in ipairs(self.subject) do
      column.cells[row] = by_subject[subject]
    end
  end
  return column
end

---@return Column[] columns  one for each name in the keys
function ResultRows:key_columns()
  local stored, keys, layout = {}, {}, self.subjects.layout
  for row, sample in ipairs(self.keyed) do
    if sample then
      local series = layout:sample_row(sample)
      keys[series] = keys[series] or layout:series(series).key
      core.columns.put(stored, row, keys[series])
    end
  end
  return tabulate.telling(tabulate.stored(stored), self.count, true)
end

---@param nodes_of? fun(point: PointResult): table  by default its `nodes`
---@param with_constants? boolean  leaves no parameter out
---@return Column[] columns  that tell the points apart
function ResultRows:point_columns(nodes_of, with_constants)
  local params, places = {}, core.columns.new()
  local point, place, latest
  for row, subject in ipairs(self.subject) do
    if subject ~= latest then
      point, latest = self.subjects.point(subject), subject
      local nodes = nodes_of and nodes_of(point) or point.nodes
      if not place or place.nodes ~= nodes or place.member ~= point.member then
        place = { nodes = nodes, member = point.member }
      end
    end
    places[row] = place
    core.columns.put(params, row, point.params)
  end
  local columns = tabulate.places((core.columns.values(places)), with_constants)
  return tables.extend(
    tabulate.by_row(columns, places),
    tabulate.telling(tabulate.stored(params), self.count, with_constants)
  )
end

---@return { subject: PointResult, summaries: Summary[] }[] rows  with their costs
function ResultRows:with_costs()
  local described = tables.memo(self.subjects.costs)
  local list = tables.map(self.subject, function(subject)
    return { subject = described[subject], summaries = {} }
  end)
  for sample, row in ipairs(self.row) do
    if row then
      local summary = tables.merge(self:metric(sample), self.subjects.figures(sample))
      table.insert(list[row].summaries, summary)
    end
  end
  return list
end

return M
