-- A chart as data, and what its two drawings share: plot/svg and plot/text.
local grid = require "tidemark.util.grid"
local scales = require "tidemark.report.plot.scale"
local tables = require "tidemark.util.tables"

local M = {}

---A chart has only as many series as there are colours and shapes that can be told apart.
M.MOST_SERIES = 7

---@class Mark
---@field x? number
---@field y number
---@field ci? number[]
---@field label string  where it was measured
---@field caption? string  written beside it
---@field starts_line? boolean  no line leads to it
---@field style? integer  of a bar that stands out

---@class ChartSeries
---@field name string
---@field marks Mark[]
---@field style integer  from 1 to MOST_SERIES
---@field is_guide? boolean  a dashed line that was not measured

---@class Cell
---@field row integer
---@field column integer
---@field value? number  absent if the pair has none

---@class Chart
---@field kind "lines"|"scatter"|"bars"|"heat"
---@field title string
---@field subtitle string
---@field notes string[]
---@field x Axis
---@field y Axis  of the values, also where bars lie sideways
---@field series ChartSeries[]
---@field range? Mark[]  the marks that `y` must hold, if more than its own
---@field hosts? string[]  of a heat map
---@field cells? Cell[]
---@field worst? number  the value that has the darkest colour
---@field best? number

---@param series ChartSeries[]
---@return Mark[]
function M.marks(series)
  local marks = {}
  for _, one in ipairs(series) do
    tables.extend(marks, one.marks)
  end
  return marks
end

---@param chart Chart
---@return Scale
function M.x_scale(chart)
  return scales.fit(chart.x, tables.map(M.marks(chart.series), tables.field("x")))
end

---@param chart Chart
---@return Scale
function M.y_scale(chart)
  local values, reaches = {}, {}
  for index, mark in ipairs(chart.range or M.marks(chart.series)) do
    values[index] = mark.y
    tables.extend(reaches, mark.ci)
  end
  return scales.fit(chart.y, values, reaches)
end

---@param chart Chart
---@param value number
---@return string
function M.spell(chart, value)
  return (chart.y.spell or grid.number)(value) .. (chart.y.suffix or "")
end

---@param chart Chart
---@param mark Mark
---@return string words  its value and interval
function M.with_interval(chart, mark)
  local value, ci = M.spell(chart, mark.y), mark.ci
  if not ci or ci[1] == ci[2] then
    return value
  end
  return ("%s (%s to %s)"):format(value, M.spell(chart, ci[1]), M.spell(chart, ci[2]))
end

---@param chart Chart  a heat map
---@param value number
---@return number share  0 for the best value, 1 for the worst
function M.darkness(chart, value)
  local best, worst = assert(chart.best), assert(chart.worst)
  local low, high = math.min(best, worst), math.max(best, worst)
  local share = scales.share({ low = low, high = high, ticks = {} }, value)
  return best <= worst and share or 1 - share
end

---The middle of a label is cut out, because labels tend to differ at their ends.
---@param label string  printable
---@param most integer  characters
---@return string
function M.shorten(label, most)
  if utf8.len(label) <= most then
    return label
  end
  local head = math.max(1, (most - 1) // 2)
  local tail = utf8.offset(label, -math.max(1, most - 1 - head))
  return label:sub(1, utf8.offset(label, head + 1) - 1) .. "…" .. label:sub(tail)
end

return M
