-- Makes a row with a verdict for each point, metric and key of two runs.
local changes = require "tidemark.results.compare.change"
local conversion = require "tidemark.util.conversion"
local native = require("tidemark.core").compare
local subjects = require "tidemark.results.compare.subjects"
local telemetry = require "tidemark.recipe.telemetry"

local M = {}

local SIGNS = { higher = 1, lower = -1 }

---@class ComparisonRow
---@field point string  its id in the new run, if it is there
---@field member? string
---@field params table
---@field nodes table
---@field metric string
---@field key table
---@field unit? string  of both medians, unless the reason is "unit"
---@field better? string
---@field required? Required  of the new value, or of the base's if there is none
---@field base? number
---@field new? number
---@field base_n integer
---@field new_n integer
---@field change? number
---@field ci? number[]
---@field ci_method? string
---@field verdict "better"|"worse"|"same"|"not_worse"|"inconclusive"|"missing"|"new"
---@field reason? string

---@param point PointResult
---@param metric Metric
---@return ComparisonRow row  as yet without figures
function M.blank(point, metric)
  -- The constructor names the usual fields, so that the table need not grow.
  local row = {
    point = point.id,
    params = point.params,
    nodes = point.nodes,
    metric = metric.name,
    key = metric.key,
    unit = metric.unit,
    better = metric.better,
    base_n = 0,
    new_n = 0,
    verdict = "inconclusive",
  }
  row.member = point.member
  return row
end

---@param all Subjects
---@param series? integer
---@return Metric?
local function metric_of(all, series)
  return series == 0 and subjects.WALL_TIME or series and all.samples:series(series)
end

---@param all Subjects
---@param group? integer
---@return string reason  why it has no value for some metric
local function why_missing(all, group)
  if not group then
    return "absent"
  end
  local counts, _, _, with_values = all.samples:tally(group)
  return with_values > 0 and "no_value"
    or counts.failed > 0 and "failed"
    or subjects.trials(all.samples, group)[1].status
end

---@param all Subjects
---@param group? integer
---@return boolean
local function is_unranked(all, group)
  return group ~= nil and (select(3, all.samples:group_row(group)))
end

---@class RowMaker
---@field matched MatchedSubjects
---@field compared core.ComparedRows
---@field families table<string, integer>
---@field accepts_gains boolean
---@field point? PointResult  of the last row, which the next may share
---@field base_group? integer  likewise
---@field new_group? integer
---@field is_unranked? boolean  one of those groups is

---Rows may be alike in their noise if they are of one member, metric and unit.
---@param maker RowMaker
---@param index integer
---@param row ComparisonRow  that says why, if it cannot be compared
---@param base Metric
local function include(maker, index, row, base)
  local factor = conversion.factor(base.unit, row.unit)
  if factor and base.unit ~= row.unit then
    maker.compared:convert(index, factor)
  end
  row.better = row.better or base.better
  if not factor then
    row.reason = "unit"
  elseif maker.is_unranked then
    row.reason = "unranked"
  elseif (base.better or row.better) ~= row.better then
    row.reason = "direction"
  else
    local family = (row.member or "") .. "\0" .. row.metric .. "\0" .. (row.unit or "")
    maker.families[family] = maker.families[family] or index
    local harmless_sign = maker.accepts_gains and SIGNS[row.better] or 0
    maker.compared:include(index, maker.families[family], row.unit ~= nil, harmless_sign)
  end
end

---@param maker RowMaker
---@param index integer
---@param ignored table<string, true>  metrics
---@return ComparisonRow? row  as yet without figures
local function make_row(maker, index, ignored)
  local before, after = maker.matched.base, maker.matched.new
  local base_group, base_series, base_n, new_group, new_series, new_n, required =
    maker.compared:samples(index)
  if base_group ~= maker.base_group or new_group ~= maker.new_group then
    maker.base_group, maker.new_group = base_group, new_group
    maker.point = subjects.point(new_group and after or before, assert(new_group or base_group))
    maker.is_unranked = is_unranked(before, base_group) or is_unranked(after, new_group)
  end
  local base, new = metric_of(before, base_series), metric_of(after, new_series)
  local metric = assert(new or base)
  -- A trial that landed on other devices is compared by its totals.
  if ignored[metric.name] or not (base and new) and telemetry.is_of_device(metric) then
    return nil
  end
  local row = M.blank(maker.point, metric)
  row.base_n, row.new_n = base_n, new_n
  local is_own = required == (new_series or base_series)
  row.required = (is_own and metric or metric_of(new and after or before, required)).required
  if base and new then
    include(maker, index, row, base)
  elseif base then
    row.verdict, row.reason = "missing", why_missing(after, new_group)
  else
    row.verdict, row.reason = "new", why_missing(before, base_group)
  end
  return row
end

---All rows use this one table, since making one costs more than a row's statistics.
---@type Change
local change = { base = 0, new = 0, ci_method = "too_few" }

---@param row ComparisonRow
---@param threshold number
---@param ... any  as `change` returns them
local function judge(row, threshold, ...)
  local base, new, method, sign, is_accepted, is_coarse, low, high = ...
  row.base, row.new = base, new
  if not row.reason then
    row.change, row.ci_method = changes.relative(base, new), method
    row.ci = row.change and low and { low, high }
    change.change, change.ci, change.ci_method, change.sign = row.change, row.ci, method, sign
    row.verdict, row.reason = changes.verdict(change, row.better, threshold)
    if row.reason == "noise" and is_accepted then
      row.verdict, row.reason = "not_worse", nil
    elseif is_coarse then
      row.reason = "coarse"
    end
  end
end

---@param matched MatchedSubjects
---@param ignored table<string, true>  metrics
---@param threshold number
---@param tail number  the chance of a false alarm in one direction, over all rows
---@param pass_tail? number  of a gate: the chance that a loss is not seen; gains are then accepted
---@return ComparisonRow[] rows, integer comparisons
function M.of(matched, ignored, threshold, tail, pass_tail)
  local base, new = matched.base.samples, matched.new.samples
  local compared <close>, count = native.rows(base, new, matched.base_groups, matched.new_groups)
  local maker, rows, indexes = { matched = matched, compared = compared, families = {} }, {}, {}
  maker.accepts_gains = pass_tail ~= nil
  for index = 1, count do
    local row = make_row(maker, index, ignored)
    local place = #rows + 1
    rows[place], indexes[place] = row, place < index and index or nil
  end
  local comparisons = compared:estimate(tail, threshold + changes.ROUNDING, pass_tail or tail)
  for place, row in ipairs(rows) do
    judge(row, threshold, compared:change(indexes[place] or place))
  end
  return rows, comparisons
end

---@param rows ComparisonRow[]
---@return table<string, integer> counts  by verdict; `not_worse` is there only if a row has it
function M.count(rows)
  local counts = { better = 0, worse = 0, same = 0, inconclusive = 0, missing = 0, new = 0 }
  for _, row in ipairs(rows) do
    counts[row.verdict] = (counts[row.verdict] or 0) + 1
  end
  return counts
end

return M
