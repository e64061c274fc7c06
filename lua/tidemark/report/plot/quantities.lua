-- Takes what is plotted from the table of samples. A quantity is one metric with all its medians,
-- and the coordinates at which each was measured.
local conversion = require "tidemark.util.conversion"
local describe_point = require("tidemark.results.points").describe
local dimensions = require "tidemark.report.plot.dimensions"
local outcomes = require "tidemark.run.engine.outcome"
local in_unit = require("tidemark.results.samples").in_unit
local samples_of = require("tidemark.results").samples
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

---@class Observation: Located
---@field point PointResult
---@field value number
---@field ci? number[]
---@field event? string  a change in its history that begins with it
---@field n? integer  trials behind it
---@field required? Required

---@class Gap: Located  a point of which no trial has values
---@field point PointResult

---@class PlotQuantity
---@field name string
---@field unit? string
---@field better? "higher"|"lower"
---@field hidden? true  it is plotted only when it is asked for
---@field observations Observation[]
---@field has_events? boolean
---@field gaps Gap[]
---@field notes string[]
---@field axes? string[]  the dimensions in which the points of the results differ

---@param quantity PlotQuantity
---@return string
function M.title(quantity)
  return wording.bracketed(quantity.name, quantity.unit)
end

---@param samples SampleTable
---@param point integer
---@return table? summary  of how long those of its trials took that have values
local function time_taken(samples, point)
  local seconds = tables.map(samples:trials_of(point), function(trial)
    local shared, _, _, taken = samples:trial_row(trial)
    return outcomes.has_values(samples.shared[shared]) and taken or nil
  end)
  if #seconds == 0 then
    return nil
  end
  local low, high = stats.interval(seconds)
  local summary = { name = "seconds", key = {}, better = "lower", n = #seconds }
  summary.median, summary.ci = stats.median(seconds), low and { low, high }
  return summary
end

---Unranked values must not be compared with ranked ones, so they are shown only if there are no
---others.
---@param quantity PlotQuantity
local function drop_unranked(quantity)
  local all = quantity.observations
  local ranked = tables.filter(all, function(observation)
    return not observation.point.unranked
  end)
  if #ranked == 0 then
    quantity.better = nil
    table.insert(quantity.notes, "Unranked: " .. all[1].point.unranked .. ".")
  elseif #ranked < #all then
    quantity.observations = ranked
    table.insert(quantity.notes, text.plural(#all - #ranked, "unranked value") .. " left out.")
  end
end

---@param points PointResult[]
---@param summaries_of fun(index: integer): table[]
---@return PlotQuantity[]
function M.collect(points, summaries_of)
  local quantities, by_id, gaps, places = {}, {}, {}, {}
  for index, point in ipairs(points) do
    local place, summaries = dimensions.of_point(point), summaries_of(index)
    places[index] = { at = place, point = point }
    gaps[#gaps + 1] = #summaries == 0 and places[index] or nil
    for _, summary in ipairs(summaries) do
      local id = summary.name .. "\0" .. (summary.unit or "")
      if not by_id[id] then
        by_id[id] = { name = summary.name, unit = summary.unit, better = summary.better }
        by_id[id].hidden = summary.hidden
        by_id[id].observations, by_id[id].gaps, by_id[id].notes = {}, gaps, {}
        quantities[#quantities + 1] = by_id[id]
      end
      table.insert(by_id[id].observations, {
        at = dimensions.with_key(place, summary.key),
        point = point,
        value = summary.median,
        ci = summary.ci,
        n = summary.n,
        required = summary.required,
      })
    end
  end
  local axes = dimensions.varying(places)
  for _, quantity in ipairs(quantities) do
    quantity.axes = axes
    drop_unranked(quantity)
  end
  return quantities
end

---Units are converted, because a run that measured in another unit would otherwise drop out of a
---history.
---@param samples SampleTable
---@return table<integer, string> units  by series: the last of its name to which it converts
local function common_units(samples)
  local known, units = {}, {}
  for sample = samples.size.samples, 1, -1 do
    local series = samples:sample_row(sample)
    local metric = not units[series] and samples:series(series)
    if metric and metric.unit then
      known[metric.name] = known[metric.name] or {}
      local fitting = tables.find(known[metric.name], function(other)
        return other == metric.unit or conversion.factor(metric.unit, other)
      end)
      tables.extend(known[metric.name], not fitting and { metric.unit } or nil)
      units[series] = fitting or metric.unit
    end
  end
  return units
end

---@param samples SampleTable
---@return PointResult[] points  without their `metrics`
local function points_of(samples)
  local points = {}
  for index = 1, samples.size.points do
    points[index] = describe_point(samples, index)
  end
  return points
end

---@param results Results
---@return PlotQuantity[] quantities  one for each metric and unit
function M.metrics(results)
  local samples = samples_of(results)
  local units = results.run and {} or common_units(samples)
  return M.collect(points_of(samples), function(point)
    local summaries, first = samples:summaries(point), samples:group_row(point)
    for index, summary in ipairs(summaries) do
      local unit = units[samples:sample_row(first + index - 1)]
      summaries[index] = unit and unit ~= summary.unit and in_unit(summary, unit) or summary
    end
    return summaries
  end)
end

---@param results Results
---@return PlotQuantity? seconds  unless nothing has passed
function M.seconds(results)
  local samples = samples_of(results)
  return M.collect(points_of(samples), function(point)
    return { time_taken(samples, point) }
  end)[1]
end

---@param quantity PlotQuantity
---@param keep fun(item: Observation|Gap): any
---@return PlotQuantity
function M.narrowed(quantity, keep)
  return tables.merge(quantity, {
    observations = tables.filter(quantity.observations, keep),
    gaps = tables.filter(quantity.gaps, keep),
  })
end

---These dimensions make the subtitle, which says which points measured the quantity.
---@param quantity PlotQuantity
---@return string[] names  of the dimensions in which its values agree, though the points differ
function M.fixed(quantity)
  return tables.without(quantity.axes or {}, dimensions.varying(quantity.observations))
end

---@param observations Observation[]
---@param is_bare? boolean  the chart has no room for intervals
---@return string sentence  on what the marks stand for
local function describe_method(observations, is_bare)
  local counts = tables.map(observations, tables.field("n"))
  local least, most = stats.min(counts), stats.max(counts)
  if most == 1 then
    return "One trial each, so no interval."
  end
  local trials = least == most and tostring(most) or ("%d to %d"):format(least, most)
  if is_bare then
    return ("Medians of %s trials."):format(trials)
  elseif most < stats.LEAST_FOR_INTERVAL then
    return ("Medians of %s trials, too few for an interval."):format(trials)
  end
  return ("Medians of %s trials, with 95%% intervals."):format(trials)
end

---@param quantity PlotQuantity
---@param observations? Observation[]  of a heat map, which shows no intervals
---@return string[] sentences  that stand below its chart
function M.notes(quantity, observations)
  local method = describe_method(observations or quantity.observations, observations ~= nil)
  return { method, table.unpack(quantity.notes) }
end

---@param gaps Gap[]
---@return string? sentence
function M.gap_note(gaps)
  return gaps[1] and ("No value for %s."):format(text.plural(#gaps, "point"))
end

return M
