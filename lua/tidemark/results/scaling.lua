-- Computes speed-up and efficiency, relative to the smallest point of each curve that has a value.
local stats = require "tidemark.util.stats"
local summaries = require "tidemark.results.summaries"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class ScalingEntry
---@field metric string
---@field key table
---@field curve string  its title
---@field over string  the axis
---@field at number  the point's place on it
---@field base number  the place of the point it is compared with
---@field speedup number
---@field efficiency number

---@class CurveStep: Sample  that of one point on a curve
---@field point PointResult
---@field at number
---@field median number

---A rate is that of the whole job, so it should grow with the axis in both kinds of scaling. A time
---should fall when the work is fixed (strong), and stay level when the work grows too (weak).
---@param scaling Scaling
---@param step CurveStep
---@param base CurveStep
---@return number? speedup
local function speedup_of(scaling, step, base)
  local better = step.metric.better
  if better == "higher" then
    return step.median / base.median
  elseif better == "lower" and scaling.kind then
    local work = scaling.kind == "weak" and step.at / base.at or 1
    return work * base.median / step.median
  end
end

---@param scaling Scaling
---@param curve Curve
---@param steps CurveStep[]  of one key
local function annotate_steps(scaling, curve, steps)
  table.sort(steps, function(a, b)
    return a.at < b.at
  end)
  local base = steps[1]
  for _, step in ipairs(steps) do
    local speedup = speedup_of(scaling, step, base)
    if text.is_finite(speedup) then
      table.insert(step.point.scaling, {
        metric = scaling.metric,
        key = step.metric.key,
        curve = curve.title,
        over = scaling.over,
        at = step.at,
        base = base.at,
        speedup = speedup,
        efficiency = speedup * base.at / step.at,
      })
    end
  end
end

---Adds entries to the points' `scaling`. A point gets none if it has no value above 0, or if it is
---the only one on its curve that has.
---@param scaling Scaling
---@param measured table<string, { point: PointResult, trials: TrialResult[] }>  by id, of one run
function M.annotate(scaling, measured)
  for _, curve in ipairs(scaling.curves) do
    local steps = {}
    for id, at in tables.sorted_pairs(curve.at) do
      local trials = measured[id] and summaries.ranked(measured[id].trials) or {}
      for _, sample in ipairs(summaries.samples(trials)) do
        local median = sample.metric.name == scaling.metric and stats.median(sample.values)
        if median and median > 0 then
          ---@cast sample CurveStep
          sample.point, sample.at, sample.median = measured[id].point, at, median
          table.insert(steps, sample)
        end
      end
    end
    for _, of_one_key in ipairs(tables.group(steps, tables.field("id"))) do
      if #of_one_key > 1 then
        annotate_steps(scaling, curve, of_one_key)
      end
    end
  end
end

---@param point PointResult
---@return fun(metric: Metric|Summary): ScalingEntry? entry_of
function M.entries(point)
  local by_key, name = {}, point.scaling[1] and point.scaling[1].metric
  for _, entry in ipairs(point.scaling) do
    by_key[text.canonical(entry.key)] = entry
  end
  return function(metric)
    return name and metric.name == name and by_key[text.canonical(metric.key)] or nil
  end
end

return M
