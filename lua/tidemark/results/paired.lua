-- The ratios of `run --paired`: a row for each point but the first of its group, metric and key.
-- docs/reference/comparing.md gives the method.
local changes = require "tidemark.results.compare.change"
local conversion = require "tidemark.util.conversion"
local core = require "tidemark.core"
local outcomes = require "tidemark.run.engine.outcome"
local results = require "tidemark.results"
local stats = require "tidemark.util.stats"
local summaries = require "tidemark.results.summaries"
local tables = require "tidemark.util.tables"

local M = {}

---@class PairedRow: ComparisonRow  its point is set against the one with the axis's first value
---@field run string
---@field axis string
---@field value string
---@field base_value? string
---@field threshold number
---@field pairs integer  those that count
---@field ratio? number
---@field ratio_ci? number[]

---@class PairedSide  one point's values
---@field point PointResult
---@field pairing PointPairing
---@field turns table<integer, Verdict>  by repetition, for the trials that have values
---@field samples { metric: Metric, values: table<integer, number>, count: integer }[]
---@field is_unranked boolean

local WALL_TIME = { name = "seconds", key = {}, unit = "s", better = "lower" }

---@param metric Metric
local function name_and_key(metric)
  return metric.name .. "\0" .. summaries.key_text(metric.key)
end

---Trials without metrics are compared by their time, as in `compare`.
---@param point PointResult
---@param trials TrialResult[]
---@param source ResultSource
---@return PairedSide
local function side_of(point, trials, source)
  local side = { point = point, pairing = source.points[point.id].pairing, turns = {} }
  side.samples, side.is_unranked = {}, point.unranked ~= nil
  for _, trial in ipairs(tables.filter(summaries.counted(trials), outcomes.has_values)) do
    side.turns[trial.repetition] = source.turns[trial.id]
    local timed = { tables.merge(WALL_TIME, { value = trial.seconds }) }
    for _, metric in ipairs(point.metrics[1] and trial.metrics or timed) do
      local id = name_and_key(metric)
      local sample = side.samples[id] or { metric = metric, values = {}, count = 0 }
      side.samples[#side.samples + 1] = not side.samples[id] and sample or nil
      local factor = metric.value and conversion.factor(metric.unit, sample.metric.unit)
      side.samples[id], sample.values[trial.repetition] = sample, factor and factor * metric.value
      sample.count = sample.count + 1
    end
  end
  return side
end

---@param base PairedSide
---@param other PairedSide
---@return integer[] repetitions  in which both ran in one allocation
---@return boolean[] is_base_first  for each of those
local function whole_pairs(base, other)
  local repetitions, is_base_first = {}, {}
  for repetition, own in tables.sorted_pairs(other.turns) do
    local partner = base.turns[repetition]
    if partner and partner.allocation == own.allocation then
      repetitions[#repetitions + 1] = repetition
      is_base_first[#repetitions] = partner.turn < own.turn
    end
  end
  return repetitions, is_base_first
end

---@param base PairedSide|{}
---@param other PairedSide
---@param rows PairedRow[]
---@param pending table[]  gains the rows that have values on both sides, with those values
local function add_rows(base, other, rows, pending)
  local point, repetitions, is_base_first = other.point, whole_pairs(base, other)
  local all = tables.extend(tables.extend({}, other.samples), base.samples)
  local function id_of(sample)
    return name_and_key(sample.metric)
  end
  for _, alike in ipairs(tables.group(all, id_of)) do
    local metric, id = alike[1].metric, id_of(alike[1])
    local before, after = base.samples[id], other.samples[id]
    local row = { run = point.run, point = point.id, member = point.member, params = point.params }
    row.nodes, row.value, row.base_value = point.nodes, other.pairing.value, base.pairing.value
    row.metric, row.key, row.unit, row.better = metric.name, metric.key, metric.unit, metric.better
    row.base_n, row.new_n, row.pairs = before and before.count or 0, after and after.count or 0, 0
    rows[#rows + 1] = row
    local factor = before and conversion.factor(before.metric.unit, metric.unit)
    if not (before and after) then
      row.verdict, row.reason = before and "missing" or "new", base.point and "no_value" or "absent"
    elseif not factor or base.is_unranked or other.is_unranked then
      row.verdict, row.reason = "inconclusive", factor and "unranked" or "unit"
    else
      local values = { row = row, base = {}, new = {}, is_base_first = is_base_first }
      for index, repetition in ipairs(repetitions) do
        values.base[index] = before.values[repetition] and factor * before.values[repetition]
        values.new[index] = after.values[repetition]
      end
      pending[#pending + 1] = values
    end
  end
end

---@param row PairedRow
---@param change core.PairedChange
---@param threshold number
function M.fill(row, change, threshold)
  row.pairs, row.base, row.new, row.ci_method =
    change.pairs, change.base, change.new, change.ci_method
  row.change, row.ratio = change.change, change.ratio
  row.ci = change.low and change.high and { change.low, change.high }
  row.ratio_ci = row.ratio and row.ci and { 1 + row.ci[1], 1 + row.ci[2] }
  row.verdict, row.reason = changes.verdict(tables.merge(change, row), row.better, threshold)
end

---@param sides PairedSide[]  of one run
---@param settings { axis: string, threshold: number }
---@return PairedRow[]
local function rows_of(sides, settings)
  local rows, pending = {}, {}
  local groups = tables.group(sides, function(side)
    return side.pairing.group .. (side.point.member or "")
  end)
  for _, group in ipairs(groups) do
    local base = tables.find(group, function(side)
      return side.pairing.is_base
    end)
    for _, other in ipairs(tables.without(group, { base })) do
      add_rows(base or { pairing = {}, turns = {}, samples = {} }, other, rows, pending)
    end
  end
  for _, values in ipairs(pending) do
    local tail = stats.TAIL / #pending
    local change = core.paired.change(values.base, values.new, values.is_base_first, tail)
    M.fill(values.row, change, settings.threshold)
  end
  for _, row in ipairs(rows) do
    row.axis, row.threshold = settings.axis, settings.threshold
  end
  return rows
end

---@param all Results
---@return PairedRow[]? rows  nil unless one of its runs is paired
function M.of(all)
  local rows, sides = nil, {}
  for index, point in ipairs(all.points) do
    local source = results.source(all, point.run)
    if source.points[point.id].pairing then
      sides[#sides + 1] = side_of(point, results.by_point(all)[index], source)
    end
  end
  local by_run = tables.group(sides, function(side)
    return side.point.run
  end)
  for _, own in ipairs(by_run) do
    local settings = assert(results.source(all, own[1].point.run).manifest.paired)
    rows = tables.extend(rows or core.json.array({}), rows_of(own, settings))
  end
  return rows
end

return M
