-- The ratios of `run --paired`: a row for each point but the first of its group, metric and key.
-- docs/reference/deciding.md gives the method.
local changes = require "tidemark.results.compare.change"
local conversion = require "tidemark.util.conversion"
local core = require "tidemark.core"
local results = require "tidemark.results"
local stats = require "tidemark.util.stats"
local subjects = require "tidemark.results.compare.subjects"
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

---@class PairedSample: core.PairedSide
---@field id string  equal for the same name and key
---@field metric Metric
---@field count integer

---@class PairedPoint: PointResult
---@field pairing PointPairing
---@field samples PairedSample[]

---Trials without metrics are compared by their time, as in `compare`.
---@param samples SampleTable
---@param index integer  of a point
---@return PairedSample[]
local function samples_of(samples, index)
  local own, first, last = {}, samples:group_row(index)
  for sample = first, last do
    local series, _, count = samples:sample_row(sample)
    local name, key = samples:series_row(series)
    own[#own + 1] =
      { id = name .. "\0" .. key, sample = sample, metric = samples:series(series), count = count }
  end
  local timed = select(4, samples:tally(index))
  if not own[1] and timed > 0 then
    own[1] = { id = "", timed = index, metric = subjects.WALL_TIME, count = timed }
  end
  return own
end

---@param base PairedPoint|{ pairing: {}, samples: {} }  empty if the group lacks the first value
---@param other PairedPoint
---@param rows PairedRow[]
---@param pending table[]  gains the rows that can be estimated, with their samples
local function add_rows(base, other, rows, pending)
  local is_base = tables.set(base.samples)
  local all = tables.extend(tables.merge(other.samples), base.samples)
  for _, alike in ipairs(tables.group(all, tables.field("id"))) do
    local before = tables.find(alike, function(sample)
      return is_base[sample]
    end)
    local after, metric = not is_base[alike[1]] and alike[1], alike[1].metric
    local row = { run = other.run, point = other.id, member = other.member, params = other.params }
    row.nodes, row.value, row.base_value = other.nodes, other.pairing.value, base.pairing.value
    row.metric, row.key, row.unit, row.better = metric.name, metric.key, metric.unit, metric.better
    row.base_n, row.new_n, row.pairs = before and before.count or 0, after and after.count or 0, 0
    rows[#rows + 1] = row
    local factor = before and conversion.factor(before.metric.unit, metric.unit)
    if not (before and after) then
      row.verdict, row.reason = before and "missing" or "new", base.id and "no_value" or "absent"
    elseif not factor or base.unranked or other.unranked then
      row.verdict, row.reason = "inconclusive", factor and "unranked" or "unit"
    else
      pending[#pending + 1] = { row, tables.merge(before, { factor = factor }), after }
    end
  end
end

---@param samples SampleTable
---@param points PairedPoint[]  of one run
---@return PairedRow[]
local function rows_of(samples, points)
  local source, rows, pending = samples.sources[points[1].run], {}, {}
  local settings = assert(source.manifest.paired)
  local groups = tables.group(points, function(point)
    return point.pairing.group .. (point.member or "")
  end)
  for _, group in ipairs(groups) do
    local base = tables.find(group, function(point)
      return point.pairing.is_base
    end)
    for _, other in ipairs(tables.without(group, { base })) do
      add_rows(base or { pairing = {}, samples = {} }, other, rows, pending)
    end
  end
  for _, estimated in ipairs(pending) do
    local row, before, after = table.unpack(estimated)
    local change = core.paired.change(samples, source.turns, before, after, stats.TAIL / #pending)
    row.pairs, row.base, row.new = change.pairs, change.base, change.new
    row.change, row.ratio, row.ci_method = change.change, change.ratio, change.ci_method
    row.ci = change.low and change.high and { change.low, change.high }
    row.ratio_ci = row.ratio and row.ci and { 1 + row.ci[1], 1 + row.ci[2] }
    row.verdict, row.reason =
      changes.verdict(tables.merge(change, row), row.better, settings.threshold)
  end
  for _, row in ipairs(rows) do
    row.axis, row.threshold = settings.axis, settings.threshold
  end
  return rows
end

---@param all Results
---@return PairedRow[] rows
function M.of(all)
  local samples, points = results.samples(all), {}
  for index = 1, samples.size.points do
    local point = samples:point(index) --[[@as PairedPoint]]
    local source = samples.sources[point.run]
    local pairing = source.manifest.paired and source.points[point.id].pairing
    if pairing then
      point.pairing, point.samples = pairing, samples_of(samples, index)
      point.unranked, points[#points + 1] = samples:unranked(index), point
    end
  end
  return core.json.array(tables.flat_map(tables.group(points, tables.field("run")), function(own)
    return rows_of(samples, own)
  end))
end

return M
