-- Adds the bounds of a chart's marks to it, for both of its drawings.
local bounds = require "tidemark.util.bounds"
local charts = require "tidemark.report.plot.chart"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---A bound that is met and is this many times the largest value would flatten the values.
local FARTHEST = 5

local SIDES = { "min", "max" }

local OFF_SCALE = "Bounds that are far from the values are not drawn."

---@param chart Chart
---@param marks Mark[]  all that its y axis holds
---@return fun(mark: Mark, side: "min"|"max"): number?  gives the bound, if it can be drawn
local function drawable(chart, marks)
  local largest = 0.0
  for _, mark in ipairs(marks) do
    largest = math.max(largest, math.abs(mark.y))
  end
  return function(mark, side)
    local bound = mark.required and mark.required[side]
    if bound and chart.y.is_log then
      return bound > 0 and bound or nil
    end
    local is_missed = bounds.misses(mark.required, mark.y) == side
    local is_near = bound and (largest == 0 or math.abs(bound) <= FARTHEST * largest)
    return (is_missed or is_near) and bound or nil
  end
end

---@param series ChartSeries
---@param bound_of fun(mark: Mark, side: "min"|"max"): number?
---@return Mark[] marks  of the line of its minimum, and then of its maximum
local function guide_marks(series, bound_of)
  local marks = {}
  for _, side in ipairs(SIDES) do
    local previous
    for _, mark in ipairs(series.marks) do
      local y = bound_of(mark, side)
      marks[#marks + 1] = y
        and { x = mark.x, y = y, label = "", starts_line = mark.starts_line or not previous }
      previous = y
    end
  end
  return marks
end

---If all lines have the same bounds they share a guide. Otherwise each has one in its colour.
---@param chart Chart
---@param bound_of fun(mark: Mark, side: "min"|"max"): number?
---@return ChartSeries[]
local function guides_of(chart, bound_of)
  local all = tables.map(chart.series, function(series)
    local marks = guide_marks(series, bound_of)
    return marks[1] and { name = "", style = series.style, is_guide = true, marks = marks }
  end)
  local is_shared = #all == #chart.series
    and tables.all(all, function(guide)
      return text.canonical(guide.marks) == text.canonical(all[1].marks)
    end)
  return is_shared and { all[1] }
    or tables.map(all, function(guide)
      return tables.merge(guide, { is_coloured = true })
    end)
end

---@param chart Chart
---@return Chart chart  a copy if it has bounds, with `bounds` and `misses` on its marks
function M.add(chart)
  if not tables.any(charts.marks(chart.series), tables.field("required")) then
    return chart
  end
  local held = chart.range or charts.marks(chart.series)
  local bound_of, range = drawable(chart, held), tables.merge(held)
  local copy = tables.merge(chart, { range = range, notes = tables.merge(chart.notes) })
  for _, mark in ipairs(held) do
    for _, side in ipairs(SIDES) do
      range[#range + 1] = bound_of(mark, side) and { y = bound_of(mark, side) }
    end
  end
  local is_some_left_out = false
  for _, mark in ipairs(charts.marks(chart.series)) do
    mark.bounds = tables.map(SIDES, function(side)
      local bound = bound_of(mark, side)
      is_some_left_out = is_some_left_out or not bound and (mark.required or {})[side] ~= nil
      return bound
    end)
    mark.misses = bounds.misses(mark.required, mark.y) ~= nil
    copy.has_bounds = copy.has_bounds or mark.bounds[1] ~= nil
    copy.has_misses = copy.has_misses or mark.misses
  end
  copy.notes[#copy.notes + 1] = is_some_left_out and OFF_SCALE or nil
  if chart.kind ~= "bars" then
    copy.series = tables.extend(guides_of(chart, bound_of), chart.series)
  end
  return copy
end

return M
