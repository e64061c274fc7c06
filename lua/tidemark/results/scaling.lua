-- Computes speed-up and efficiency, relative to the smallest point of each curve that has a value.
local core = require "tidemark.core"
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

---@class CurveStep  the sample of one point on a curve
---@field point integer
---@field identity integer  of its series
---@field metric Summary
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
---@param entries table<integer, ScalingEntry[]>  by point, to which it adds
local function add_entries(scaling, curve, steps, entries)
  table.sort(steps, function(a, b)
    return a.at < b.at
  end)
  local base = steps[1]
  for _, step in ipairs(steps) do
    local speedup = speedup_of(scaling, step, base)
    if text.is_finite(speedup) then
      entries[step.point] = entries[step.point] or core.json.array({})
      table.insert(entries[step.point], {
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

---@param samples SampleTable
---@param name string  of a metric
---@param point? integer
---@param at number
---@return CurveStep[]
local function steps_at(samples, name, point, at)
  if not point or samples:unranked(point) then
    return {}
  end
  local steps, first, last = {}, samples:group_row(point)
  for sample = first, last do
    local own, _, identity = samples:series_row((samples:sample_row(sample)))
    local metric = own == name and samples:summary(sample)
    if metric and metric.median > 0 then
      steps[#steps + 1] =
        { point = point, identity = identity, metric = metric, at = at, median = metric.median }
    end
  end
  return steps
end

---@param samples SampleTable
---@return table<integer, ScalingEntry[]>
local function find_entries(samples)
  local entries, by_id = {}, nil
  for run, source in pairs(samples.sources) do
    for _, scaling in ipairs(source.scalings) do
      by_id = by_id or samples:points_by_id()
      for _, curve in ipairs(scaling.curves) do
        local steps = {}
        for id, at in tables.sorted_pairs(curve.at) do
          tables.extend(steps, steps_at(samples, scaling.metric, (by_id[run] or {})[id], at))
        end
        for _, of_one_key in ipairs(tables.group(steps, tables.field("identity"))) do
          if #of_one_key > 1 then
            add_entries(scaling, curve, of_one_key, entries)
          end
        end
      end
    end
  end
  return entries
end

local known = setmetatable({}, { __mode = "k" })

---A point gets no entries if it has no value above 0, or if it is the only one on its curve that
---has.
---@param samples SampleTable  whose groups are its points
---@return table<integer, ScalingEntry[]> entries  by point
function M.of(samples)
  known[samples] = known[samples] or find_entries(samples)
  return known[samples]
end

---@param point { scaling: ScalingEntry[] }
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
