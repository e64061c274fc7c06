-- Picks the kind of chart that suits a quantity.
local bars = require "tidemark.report.plot.bars"
local dimensions = require "tidemark.report.plot.dimensions"
local heat = require "tidemark.report.plot.heat"
local lines = require "tidemark.report.plot.lines"
local tables = require "tidemark.util.tables"

local M = {}

---Lines of two values say less than bars, as long as the bars are few.
local MOST_BARS_FOR_PAIRS = 12

---Each candidate costs a pass over the values for each other dimension.
local MOST_CANDIDATES = 6

---@param observations Observation[]
---@return Course? course  with the fewest, and so the longest, lines
local function best_course(observations)
  local candidates = tables.filter(dimensions.varying(observations), function(name)
    return dimensions.is_numeric(observations, name)
  end)
  local best
  for index = 1, math.min(#candidates, MOST_CANDIDATES) do
    local course = lines.course(observations, candidates[index])
    best = best and best.lines <= course.lines and best or course
  end
  return best
end

---@param quantity Plotted  with at least one value
---@return Chart[]
function M.charts(quantity)
  if heat.suits(quantity) then
    return heat.charts(quantity)
  end
  local count, course = #quantity.observations, best_course(quantity.observations)
  local length = course and count / course.lines or 1
  if course and (length > 2 or length > 1.5 and count > MOST_BARS_FOR_PAIRS) then
    return lines.charts(quantity, course)
  end
  return { bars.chart(quantity) }
end

return M
