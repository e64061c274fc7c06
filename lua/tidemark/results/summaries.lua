-- Groups the values of some trials by metric and key, and computes their statistics.
local bounds = require "tidemark.util.bounds"
local conversion = require "tidemark.util.conversion"
local core = require "tidemark.core"
local outcomes = require "tidemark.run.engine.outcome"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local array = core.json.array

---@class Sample  the values of one metric and key
---@field id string  equal for the same metric, unit and key
---@field metric Metric  the first of its values, which has the name, key, unit and direction
---@field values number[]
---@field trials TrialResult[]  one for each value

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

---Trials share their key tables, so the text of each is made only once.
local key_texts = setmetatable({}, { __mode = "k" })

---@param key table  of a metric
---@return string text  equal for equal keys
function M.key_text(key)
  if next(key) == nil then
    return ""
  end
  key_texts[key] = key_texts[key] or text.canonical(key)
  return key_texts[key]
end

---@param metric Metric
---@return string
local function id_of(metric)
  return metric.name .. "\0" .. (metric.unit or "") .. "\0" .. M.key_text(metric.key)
end

local function is_ranked(trial)
  return not trial.unranked
end

---@param trials TrialResult[]
---@return TrialResult[] trials  whose values may be compared with others; the same list if all may
function M.ranked(trials)
  for index = 1, #trials do
    if trials[index].unranked then
      return tables.filter(trials, is_ranked)
    end
  end
  return trials
end

---@param trials TrialResult[]
---@return Sample[] samples  in the order of first appearance
function M.samples(trials)
  local samples, by_id = {}, {}
  for _, trial in ipairs(trials) do
    for _, metric in ipairs(trial.metrics) do
      local id = id_of(metric)
      local sample = by_id[id]
      if sample then
        local position = #sample.values + 1
        sample.values[position], sample.trials[position] = metric.value, trial
      else
        sample = { id = id, metric = metric, values = { metric.value }, trials = { trial } }
        samples[#samples + 1], by_id[id] = sample, sample
      end
    end
  end
  return samples
end

---@param sample Sample
---@return Summary
local function summarize(sample)
  local values, metric = sample.values, sample.metric
  local low, high, method = stats.interval(values)
  local outliers = stats.outliers(values)
  for index, position in ipairs(outliers) do
    outliers[index] = sample.trials[position].id
  end
  local median = stats.median(values)
  return {
    name = metric.name,
    key = metric.key,
    unit = metric.unit,
    better = metric.better,
    hidden = metric.hidden,
    n = #values,
    median = median,
    mean = stats.mean(values),
    stddev = stats.stddev(values),
    min = stats.min(values),
    max = stats.max(values),
    ci = low and { low, high },
    ci_method = method,
    outliers = array(outliers),
    required = metric.required,
    deviation = bounds.deviation(metric.required, median),
  }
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

---@param trials TrialResult[]
---@return string? reason  if only unranked ones have passed
function M.unranked(trials)
  local reason
  for _, trial in ipairs(trials) do
    if outcomes.has_values(trial) and not trial.unranked then
      return nil
    end
    reason = reason or trial.unranked
  end
  return reason
end

---@param trials TrialResult[]
---@return TrialResult[] trials  the ranked ones, or all if only unranked ones have passed
function M.counted(trials)
  return M.unranked(trials) and trials or M.ranked(trials)
end

---@param trials TrialResult[]
---@return Summary[]
function M.of(trials)
  return array(tables.map(M.samples(M.counted(trials)), summarize))
end

return M
