-- Lines of speed-up or efficiency, each chart with the ideal as a dashed line.
local dimensions = require "tidemark.report.plot.dimensions"
local lines = require "tidemark.report.plot.lines"
local quantities = require "tidemark.report.plot.quantities"
local source_of = require("tidemark.results").source
local tables = require "tidemark.util.tables"

local M = {}

local MEASURES = {
  speedup = { name = "speed-up", factor = 1 },
  efficiency = { name = "efficiency", factor = 100, suffix = "%" },
}

---Curves that start at different places have different ideals, so they get different charts.
---@param steps ScalingStep[]
local function basis_of(steps)
  local entry = steps[1].entry
  return ("%s\0%s\0%s"):format(entry.metric, entry.over, entry.base)
end

---@param chart Chart
---@param ideal_at fun(x: number): number
local function add_ideal(chart, ideal_at)
  local places = tables.set(tables.map(chart.range, tables.field("x")))
  local marks = tables.map(tables.keys(places), function(x)
    return { x = x, y = ideal_at(x), label = "ideal" }
  end)
  chart.range = tables.extend(tables.extend({}, chart.range), marks)
  table.insert(chart.series, { name = "ideal", style = 1, is_guide = true, marks = marks })
end

---@param results Results
---@param curves ScalingStep[][]
---@param x string
---@return Gap[] gaps  the points on those curves that have no speed-up
local function gaps_in(results, curves, x)
  local lacking, drawn, gaps = {}, {}, {}
  for _, point in ipairs(results.points) do
    lacking[point.run .. "\0" .. point.id] = not point.scaling[1] and point or nil
  end
  for _, steps in ipairs(curves) do
    local point = steps[1].point
    drawn[point.run] = drawn[point.run] or {}
    drawn[point.run][point.id] = true
  end
  for run in tables.sorted_pairs(drawn) do
    local scalings = source_of(results, run).scalings
    for _, curve in ipairs(tables.flat_map(scalings, tables.field("curves"))) do
      local own, is_drawn = {}, false
      for id, at in tables.sorted_pairs(curve.at) do
        local point = lacking[run .. "\0" .. id]
        local place = { [x] = at, curve = curve.title, run = run }
        own[#own + 1] = point and { at = place, point = point }
        is_drawn = is_drawn or drawn[run][id]
      end
      tables.extend(gaps, is_drawn and own or nil)
    end
  end
  return gaps
end

---@param results Results
---@param curves ScalingStep[][]  of one basis
---@param field "speedup"|"efficiency"
---@return Chart[]
local function charts_of(results, curves, field)
  local first, measure = curves[1][1].entry, MEASURES[field]
  local x = first.over == "nodes.count" and first.over or "params." .. first.over
  local observations = {}
  for _, steps in ipairs(curves) do
    for _, step in ipairs(steps) do
      local place = { [x] = step.entry.at, curve = step.entry.curve, run = step.point.run }
      table.insert(observations, {
        at = dimensions.with_key(place, step.entry.key),
        point = step.point,
        value = measure.factor * step.entry[field],
        n = step.summary.n,
      })
    end
  end
  local gaps = gaps_in(results, curves, x)
  local quantity = { name = measure.name, observations = observations, gaps = gaps, notes = {} }
  local others = dimensions.varying(observations, x)
  local all = lines.charts(quantity, { x = x, others = others, derived = {} })
  local base = dimensions.describe({ [x] = first.base }, { x })
  for _, chart in ipairs(all) do
    chart.title = ("%s: %s"):format(first.metric, measure.name)
    chart.notes = { ("Ratios of medians, against %s."):format(base) }
    chart.notes[2] = quantities.gap_note(gaps)
    chart.y.suffix, chart.y.is_log = measure.suffix, field == "speedup" and chart.x.is_log
    add_ideal(chart, function(at)
      return field == "speedup" and at / first.base or measure.factor
    end)
  end
  return all
end

---@param results Results
---@param curves ScalingStep[][]  some of theirs
---@param field "speedup"|"efficiency"
---@return Chart[]
function M.charts(results, curves, field)
  return tables.flat_map(tables.group(curves, basis_of), function(alike)
    return charts_of(results, alike, field)
  end)
end

return M
