-- A chart as data, and what its two drawings share: plot/svg and plot/text.
local core = require "tidemark.core"
local grid = require "tidemark.util.grid"
local required_words = require "tidemark.report.required"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"

local M = {}

local share = core.plot.share

---A chart has only as many series as there are colours and shapes that can be told apart.
M.MOST_SERIES = 7

M.BOUND_NAME, M.MISS_NAME = "required", "misses its bound"

---@alias Tick { value: number, label: string }

---@class Axis  as a chart asks for it
---@field title? string
---@field is_log? boolean
---@field from_zero? boolean
---@field suffix? string  of each tick's label
---@field spell? fun(value: number): string  of a mark; by default with four digits
---@field ticks? Tick[]  rising; by default round numbers

---@class Scale: core.Scale
---@field ticks Tick[]

---@class Mark
---@field x? number
---@field y number
---@field ci? number[]
---@field label string  where it was measured
---@field event? string  a change that begins here, which is marked on the x axis
---@field caption? string  written beside it
---@field starts_line? boolean  no line leads to it
---@field style? integer  of a bar that stands out
---@field required? Required
---@field bounds? number[]  those that are drawn; plot/guides sets this and `misses`
---@field misses? boolean

---@class ChartSeries
---@field name string
---@field marks Mark[]
---@field style integer  from 1 to MOST_SERIES
---@field is_guide? boolean  a dashed line that was not measured
---@field is_coloured? boolean  of a guide that belongs to the series of its style

---@class Cell
---@field row integer
---@field column integer
---@field value? number  absent if the pair has none
---@field misses? boolean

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
---@field has_bounds? boolean
---@field has_misses? boolean

---@param series ChartSeries[]
---@return Mark[]
function M.marks(series)
  return tables.flat_map(series, tables.field("marks"))
end

local PREFIXES = { { 1e12, "T" }, { 1e9, "G" }, { 1e6, "M" }, { 1e3, "k" } }

---@param value number  a round one
---@param largest number  of those on its axis
---@return string
local function spell_tick(value, largest)
  for _, prefix in ipairs(largest >= 1e5 and largest < 1e15 and PREFIXES or {}) do
    if math.abs(value) >= prefix[1] then
      return ("%.10g%s"):format(value / prefix[1], prefix[2])
    end
  end
  return ("%.10g"):format(value == 0 and 0 or value)
end

---@param axis Axis
---@param values number[]  at least one; all above 0 for a logarithmic axis
---@param bounds number[]  the ends of intervals
---@return Tick[]
local function round_ticks(axis, values, bounds)
  local round = core.plot.ticks(axis, values, bounds)
  local largest = math.max(math.abs(round[1]), math.abs(round[#round]))
  return tables.map(round, function(value)
    return { value = value, label = spell_tick(value, largest) .. (axis.suffix or "") }
  end)
end

---@param chart Chart
---@param name "x"|"y"
---@return Scale
function M.scale(chart, name)
  local axis, marks = chart[name], name == "y" and chart.range or M.marks(chart.series)
  local bounds = name == "y" and tables.flat_map(marks, tables.field("ci")) or {}
  local ticks = axis.ticks or round_ticks(axis, tables.map(marks, tables.field(name)), bounds)
  return { low = ticks[1].value, high = ticks[#ticks].value, is_log = axis.is_log, ticks = ticks }
end

---Leaves out the ticks whose labels would touch, evenly where they are evenly spaced.
---@param scale Scale
---@param length number  of the axis
---@param width_of fun(label: string): number
---@return Tick[]
function M.legible_ticks(scale, length, width_of)
  local widest = stats.max(tables.map(scale.ticks, function(tick)
    return width_of(tick.label)
  end))
  local kept, free_from = {}, -math.huge
  for _, tick in ipairs(scale.ticks) do
    local position = length * share(scale, tick.value)
    if position >= free_from then
      kept[#kept + 1], free_from = tick, position + widest
    end
  end
  return kept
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

---@param chart Chart
---@param mark Mark
---@return string words  all that is known of it
function M.tip(chart, mark)
  local remark = required_words.remark(mark.required, mark.y)
  return ("%s: %s%s"):format(mark.label, M.with_interval(chart, mark), remark)
end

---@param chart Chart  a heat map
---@param value number
---@return number share  0 for the best value, 1 for the worst
function M.darkness(chart, value)
  local best, worst = assert(chart.best), assert(chart.worst)
  local rising = share({ low = math.min(best, worst), high = math.max(best, worst) }, value)
  return best <= worst and rising or 1 - rising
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
