-- The rows of the table of results: one for each subject, and for each key of its series. A subject
-- is a point, or a group of trials. A table may have 100,000 rows, so they are kept as columns, and
-- each summary is made only for a moment.
local points = require "tidemark.results.points"
local results_of = require "tidemark.results"
local scaling = require "tidemark.results.scaling"
local summaries = require "tidemark.results.summaries"
local tables = require "tidemark.util.tables"
local wording = require "tidemark.report.wording"

local M = {}

local NOTHING = {}

---@class RowSubjects  their summaries are numbered through all of them
---@field samples SampleTable
---@field count integer
---@field group fun(subject: integer): integer  in `samples`
---@field range fun(subject: integer): integer, integer  its first and last summary
---@field metric fun(summary: integer): Metric|Summary, string  with a text for its key
---@field summary fun(summary: integer): Summary  valid until the next call
---@field point fun(subject: integer): PointResult  with at least `id run member params nodes`
---@field scaling fun(subject: integer): ScalingEntry[]?
---@field costs fun(subject: integer): PointResult  with its costs

---@param samples SampleTable
---@param is_regrouped? boolean  its groups are not points
---@return RowSubjects
function M.groups(samples, is_regrouped)
  local subjects, reused = { samples = samples, count = samples.size.groups }, nil
  local entries = is_regrouped and NOTHING or scaling.of(samples)
  function subjects.group(subject)
    return subject
  end
  function subjects.range(subject)
    return samples:group_row(subject)
  end
  function subjects.metric(sample)
    local series = samples:sample_row(sample)
    return samples:series(series), (select(2, samples:series_row(series)))
  end
  function subjects.summary(sample)
    reused = samples:summary(sample, reused)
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
---@param results Results
---@return RowSubjects
function M.points(results)
  local samples, list = results_of.samples_as_read(results), rawget(results, "points")
  if not list then
    return M.groups(samples)
  end
  local subjects, all, last = { samples = samples, count = #list }, {}, { [0] = 0 }
  local by_id = samples:points_by_id()
  for subject, point in ipairs(list) do
    last[subject] = #tables.extend(all, point.metrics)
  end
  function subjects.group(subject)
    return (by_id[list[subject].run] or NOTHING)[list[subject].id] or subject
  end
  function subjects.range(subject)
    return last[subject - 1] + 1, last[subject]
  end
  function subjects.metric(summary)
    return all[summary], summaries.key_text(all[summary].key)
  end
  function subjects.summary(summary)
    return all[summary]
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

---@class ResultRows
---@field subjects RowSubjects
---@field count integer
---@field subject integer[]  by row, as are the next three
---@field key table[]
---@field counts string[]
---@field measured integer[]  trials that have values
---@field row (integer|false)[]  by summary; false if its key has no row
---@field is_shown boolean[]  by summary
---@field has_nanoseconds? boolean
local ResultRows = {}
ResultRows.__index = ResultRows

---A key gets a row if one of its summaries is shown, and a subject has at least one row.
---@param rows ResultRows
---@param subject integer
---@param is_shown fun(metric: Metric|Summary): any
local function add_rows(rows, subject, is_shown)
  local subjects, first_row = rows.subjects, rows.count + 1
  local first, last = subjects.range(subject)
  local leader_of, keys, has_keys = nil, nil, false
  -- Each summary first notes the first one that has its key.
  for summary = first, last do
    local metric, key = subjects.metric(summary)
    local shown = is_shown(metric) and true or false
    if key ~= "" and not has_keys then
      has_keys, leader_of, keys = true, { [""] = summary > first and first or nil }, {}
      for earlier = first, summary - 1 do
        keys[first] = keys[first] or rows.is_shown[earlier] and NOTHING or nil
      end
    end
    local leader = has_keys and (leader_of[key] or summary) or first
    if has_keys then
      leader_of[key], keys[leader] = leader, keys[leader] or shown and metric.key or nil
    end
    rows.row[summary], rows.is_shown[summary] = leader, shown
    rows.has_nanoseconds = rows.has_nanoseconds or metric.unit == "ns"
  end
  for summary = first, last do
    local leader = rows.row[summary]
    if leader ~= summary then
      rows.row[summary] = rows.row[leader]
    elseif not has_keys or keys[summary] then
      rows.count = rows.count + 1
      rows.row[summary], rows.key[rows.count] = rows.count, has_keys and keys[summary] or NOTHING
    else
      rows.row[summary] = false
    end
  end
  rows.count = math.max(rows.count, first_row)
  local counts, measured = describe_trials(subjects.samples, subjects.group(subject))
  for row = first_row, rows.count do
    rows.subject[row], rows.counts[row], rows.measured[row] = subject, counts, measured
    rows.key[row] = rows.key[row] or NOTHING
  end
end

---@param subjects RowSubjects
---@param is_shown fun(metric: Metric|Summary): any
---@return ResultRows
function M.new(subjects, is_shown)
  local rows = { subjects = subjects, count = 0, subject = {}, key = {}, counts = {} }
  rows.measured, rows.row, rows.is_shown = {}, {}, {}
  for subject = 1, subjects.count do
    add_rows(rows, subject, is_shown)
  end
  return setmetatable(rows, ResultRows)
end

---@param column Column  with a cell for each subject
---@return Column column  the same, with a cell for each row
function ResultRows:spread(column)
  if self.count > self.subjects.count then
    local by_subject = column.cells
    column.cells = {}
    for row, subject in ipairs(self.subject) do
      column.cells[row] = by_subject[subject]
    end
  end
  return column
end

---@return { subject: PointResult, summaries: Summary[] }[] rows  with their costs
function ResultRows:with_costs()
  local described = tables.memo(self.subjects.costs)
  local list = tables.map(self.subject, function(subject)
    return { subject = described[subject], summaries = {} }
  end)
  for summary, row in ipairs(self.row) do
    if row then
      table.insert(list[row].summaries, tables.merge(self.subjects.summary(summary)))
    end
  end
  return list
end

return M
