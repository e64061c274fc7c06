-- The table of samples: the trials and values of some results, in columns. A sample is the values
-- of one metric, unit and key at one point. These methods make Lua tables of single rows.
local amounts = require "tidemark.util.amounts"
local bounds = require "tidemark.util.bounds"
local collect = require "tidemark.results.collect"
local conversion = require "tidemark.util.conversion"
local core = require "tidemark.core"
local outcomes = require "tidemark.run.engine.outcome"
local shapes = require "tidemark.run.store.shapes"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local array, decode, filled = core.json.array, core.json.decode, core.json.filled

---@class Summary
---@field name string
---@field key table
---@field unit? string
---@field better? "higher"|"lower"
---@field hidden? true
---@field n integer
---@field median number
---@field mean number
---@field stddev? number
---@field min number
---@field max number
---@field ci? number[]  the ends of the median's 95% interval
---@field ci_method "ranks"|"student"|"too_few"
---@field outliers integer[]  ids of trials
---@field required? Required
---@field deviation? number  of the median, as a share of the reference or else of the nearer bound

---Trials that differ only in `id point params repetition job dir seconds peak_memory_bytes metrics`
---may be represented by one item of `shared`, in which those fields mean nothing but that `id` is
---the first of theirs. A question about any other field needs to be put only to that list, which
---must not be changed.
---@class SampleTable: core.SampleTable
---@field size core.SampleSizes
---@field shared TrialResult[]  in the order of the trials
---@field sources table<string, ResultSource>  by run
---@field shares table<integer, number>  by id, where `cost` in `shared` is that of a whole pack
---@field package plans table<TrialResult, FrozenPoint>  for the items, unless `sources` is asked
---@field package add_bounds? fun(metric: Metric)  which 0.1.0 did not write into the journal
---@field package metrics table<integer, Metric>  by series
---@field package decoded table<integer, Metric>  likewise; if they are many, only those in use
---@field package decoded_params table<integer, table>  by point, while they are in use
local SampleTable = tables.merge(core.samples.methods)
SampleTable.__index = SampleTable

local WEAK = { __mode = "v" }

---Every point asks for the same series, so up to 5 MB of them stay decoded.
local MOST_KEPT_SERIES = 20000

---@alias SampleParts table<"columns"|"shared"|"metrics"|"plans"|"shares"|"add_bounds", any>

---@param parts SampleParts
---@param sources table<string, ResultSource>
---@return SampleTable
function M.new(parts, sources)
  local self = tables.merge(parts, { sources = sources })
  self = SampleTable.regroup(self)
  self.decoded = setmetatable({}, self.size.series > MOST_KEPT_SERIES and WEAK or nil)
  self.decoded_params = setmetatable({}, WEAK)
  return self
end

---@param trials TrialResult[]
---@param sources table<string, ResultSource>
---@return SampleTable
function M.of(trials, sources)
  local parts = { shared = tables.extend({}, trials), metrics = {}, plans = {}, shares = {} }
  parts.columns = core.samples.fill(trials, outcomes.has_values, parts.metrics)
  return M.new(parts, sources)
end

---@param group_of? (integer|false)[]  for each trial, a number from 1; false leaves the trial out
---@return SampleTable regrouped  with the same columns, and the samples of these groups
function SampleTable:regroup(group_of)
  local regrouped = tables.merge(self, { groups = core.samples.group(self.columns, group_of) })
  regrouped.size = setmetatable(regrouped, SampleTable):sizes()
  return regrouped
end

---@param series integer
---@return Metric metric  whose `value` means nothing; not to be changed
function SampleTable:series(series)
  local metric = self.metrics[series] or self.decoded[series]
  if not metric then
    local json = self:series_json(series)
    metric = decode(json)
    if json:find("false", 1, true) then
      -- The check removes the fields that a writer set to false where it meant nil.
      core.shape.misfit(shapes.metric, metric)
    end
    if self.add_bounds then
      self.add_bounds(metric)
    end
    self.decoded[series] = metric
  end
  return metric
end

---@param trial TrialResult  an item of `shared`
---@return FrozenPoint point  which may have the `id`, `params` and `digest` of another
function SampleTable:planned(trial)
  return self.plans[trial] or self.sources[trial.run].points[trial.point]
end

---A point and its trials have one table of parameters, for as long as any of them is in use.
---@package
function SampleTable:params(point, json)
  local params = self.decoded_params[point] or decode(json)
  self.decoded_params[point] = params
  return params
end

---@param point integer
---@return PointResult point  new, with only `id run member params nodes`
function SampleTable:point(point)
  local id, shared, params = self:point_row(point)
  local first = self.shared[shared]
  return {
    id = id,
    run = first.run,
    member = first.member,
    params = params and self:params(point, params) or first.params,
    nodes = self:planned(first).nodes,
  }
end

---@return table<string, table<string, integer>> points  by run, and then by id
function SampleTable:points_by_id()
  local by_run = {}
  for point = 1, self.size.points do
    local id, first = self:point_row(point)
    local run = self.shared[first].run
    by_run[run] = by_run[run] or {}
    by_run[run][id] = point
  end
  return by_run
end

---@param group integer
---@return string? reason  if only unranked trials of the group have values
function SampleTable:unranked(group)
  for _, trial in ipairs(select(3, self:group_row(group)) and self:trials_of(group) or {}) do
    local reason = self.shared[self:trial_row(trial)].unranked
    if reason then
      return reason
    end
  end
  return nil
end

---A copy of this has room for all the fields of a summary, and so never has to grow.
local BLANK_SUMMARY = tables.set(text.split("name key n median mean min max ci_method", " "))

---@param sample integer
---@param reused? Summary  is overwritten, which saves making a table
---@return Summary
function SampleTable:summary(sample, reused)
  local metric = self:series((self:sample_row(sample)))
  local summary = reused or filled(BLANK_SUMMARY, { outliers = array({}) })
  local required = self:set_figures(sample, summary)
  summary.key, summary.better, summary.hidden = metric.key, metric.better, metric.hidden
  summary.required = required and self:series(required).required
  summary.deviation = bounds.deviation(summary.required, summary.median)
  return summary
end

---@param group integer
---@return Summary[]
function SampleTable:summaries(group)
  local summaries, first, last = array({}), self:group_row(group)
  for sample = first, last do
    summaries[sample - first + 1] = self:summary(sample)
  end
  return summaries
end

---@param common TrialResult  an item of `shared`
---@param id integer  of a trial that it represents
---@return Cost? cost  new
function SampleTable:cost(common, id)
  return common.cost and amounts.add({}, common.cost, self.shares[id])
end

local NOTHING = {}

---@param trial integer
---@return TrialResult trial  new, unless it represents no others
function SampleTable:trial(trial)
  local shared, point, id, seconds, dir, job, repetition, peak, first, last = self:trial_row(trial)
  local common = self.shared[shared]
  local point_id, first_of_point, written = self:point_row(point)
  local params = written and self:params(point, written) or self.shared[first_of_point].params
  if common.metrics ~= collect.IN_COLUMNS then
    common.params = self.plans[common] and params or common.params
    return common
  end
  local own, metrics = filled(common, NOTHING), array({})
  own.id, own.repetition, own.seconds, own.dir, own.job = id, repetition, seconds, dir, job
  own.point, own.params, own.metrics, own.earlier_attempts = point_id, params, metrics, array({})
  own.peak_memory_bytes = common.peak_memory_bytes and peak
  own.warnings = common.warnings and array(tables.extend({}, common.warnings))
  own.cost = self:cost(common, id)
  own.cost_per_hour = common.cost_per_hour and filled(common.cost_per_hour, NOTHING)
  for value = first, last do
    local number, series = self:value_row(value)
    local metric = filled(self:series(series), NOTHING)
    metric.value, metrics[value - first + 1] = number, metric
  end
  return own
end

---@return TrialResult[]
function SampleTable:trials()
  local trials = {}
  for trial = 1, self.size.trials do
    trials[trial] = self:trial(trial)
  end
  return trials
end

---@param summary Summary
---@param unit string
---@return Summary? converted  with its median, ends and bounds in that unit, if they convert to it
function M.in_unit(summary, unit)
  local factor = conversion.factor(summary.unit, unit)
  if factor then
    local ci = summary.ci and { factor * summary.ci[1], factor * summary.ci[2] }
    local converted = { unit = unit, median = factor * summary.median, ci = ci }
    converted.min, converted.max = factor * summary.min, factor * summary.max
    converted.required = summary.required and {}
    for field, number in pairs(summary.required or {}) do
      converted.required[field] = factor * number
    end
    return tables.merge(summary, converted)
  end
end

return M
