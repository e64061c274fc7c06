-- Groups results for plotting. A quantity is one metric with all its medians, and the coordinates
-- at which each was measured.
local by_point = require("tidemark.results").by_point
local dimensions = require "tidemark.report.plot.dimensions"
local outcomes = require "tidemark.run.engine.outcome"
local in_unit = require("tidemark.results.summaries").in_unit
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

---@param trials TrialResult[]  of one point
---@return table? summary  of how long those that have values took
local function time_taken(trials)
  local seconds = tables.map(trials, function(trial)
    return outcomes.has_values(trial) and trial.seconds or nil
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
local function collect(points, summaries_of)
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

---@param summary Summary
---@param known string[]  the units of its name so far, to which its own is added if none fits
---@return Summary
local function in_known_unit(summary, known)
  for _, unit in ipairs(known) do
    local converted = unit == summary.unit and summary or in_unit(summary, unit)
    if converted then
      return converted
    end
  end
  known[#known + 1] = summary.unit
  return summary
end

---Units are converted, because a run that measured in another unit would otherwise drop out of a
---history.
---@param points PointResult[]
---@return Summary[][] summaries  of each point, in the last unit that they convert to
local function in_common_units(points)
  local known, converted = {}, {}
  for index = #points, 1, -1 do
    converted[index] = tables.map(points[index].metrics, function(summary)
      known[summary.name] = known[summary.name] or {}
      return in_known_unit(summary, known[summary.name])
    end)
  end
  return converted
end

---@param results Results
---@return PlotQuantity[] quantities  one for each metric and unit
function M.metrics(results)
  local converted = not results.run and in_common_units(results.points)
  return collect(results.points, function(index)
    return converted and converted[index] or results.points[index].metrics
  end)
end

---@param results Results
---@return PlotQuantity? seconds  unless nothing has passed
function M.seconds(results)
  local trials = by_point(results)
  return collect(results.points, function(index)
    return { time_taken(trials[index]) }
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
