-- An axis: its ends, its ticks, and where a value falls on it.
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"

local M = {}

---@alias Tick { value: number, label: string }

---@class Axis  as a chart asks for it
---@field title? string
---@field is_log? boolean
---@field from_zero? boolean
---@field suffix? string  of each tick's label
---@field spell? fun(value: number): string  of a mark; by default with four digits
---@field ticks? Tick[]  rising; by default round numbers

---@class Scale
---@field low number
---@field high number
---@field is_log? boolean
---@field ticks Tick[]

local INTERVALS = 5

---An interval may stretch the axis by this share. A wider one is cut off at the edge, so that it
---does not flatten the medians.
local MOST_STRETCH = 0.6

---The distance between two values that are larger than this could overflow.
local LARGEST = 1e307

local PREFIXES = { { 1e12, "T" }, { 1e9, "G" }, { 1e6, "M" }, { 1e3, "k" } }

---@param value number  a round one
---@param largest number  of those on its axis
---@return string
local function spell(value, largest)
  for _, prefix in ipairs(largest >= 1e5 and largest < 1e15 and PREFIXES or {}) do
    if math.abs(value) >= prefix[1] then
      return ("%.10g%s"):format(value / prefix[1], prefix[2])
    end
  end
  return ("%.10g"):format(value == 0 and 0 or value)
end

---@return number[] values  round ones, from at most `low` to at least `high`
local function linear_ticks(low, high)
  local size = math.max(math.abs(low), math.abs(high))
  if high - low <= math.max(size * 1e-8, 1e-300) then
    local slack = size > 1e-290 and size / 10 or 1
    low, high = low == 0 and 0 or low - slack, high + slack
  end
  local rough = (high - low) / INTERVALS
  local power = 10.0 ^ math.floor(math.log(rough, 10))
  local step = power * (rough > 6 * power and 10 or rough > 2.5 * power and 5 or 2)
  step = rough <= 1.2 * power and power or step
  local values = {}
  for count = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) do
    values[#values + 1] = count * step
  end
  return values
end

---@return number[] values  powers of ten; for a short axis, also their doubles and halves
local function logarithmic_ticks(low, high)
  local first, last = math.floor(math.log(low, 10)), math.ceil(math.log(high, 10))
  local factors = high / low <= 100 and { 1, 2, 5 } or { 1 }
  local stride, values = math.max(1, (last - first + 6) // 7), {}
  for exponent = first, last + stride, stride do
    for _, factor in ipairs(factors) do
      local value = factor * 10.0 ^ math.max(-307, math.min(exponent, 307))
      if value <= low then
        values = { value }
      elseif #values < 2 or values[#values] < high then
        values[#values + 1] = value
      end
    end
  end
  return values
end

---@return number low, number high
local function extent(axis, values, bounds)
  local low, high = stats.min(values) + 0.0, stats.max(values) + 0.0
  local floor = low >= 0 and 0 or -LARGEST
  if axis.from_zero and not axis.is_log then
    low, high = math.min(low, 0), math.max(high, 0)
  end
  local slack = MOST_STRETCH * math.max(high - low, math.abs(high) / 2, math.abs(low) / 2)
  local least, most = math.max(low - slack, floor), high + slack
  if axis.is_log then
    least, most = low / 3, high * 3
  end
  for _, bound in ipairs(bounds) do
    if bound >= least and bound <= most then
      low, high = math.min(low, bound), math.max(high, bound)
    end
  end
  return math.max(-LARGEST, math.min(low, LARGEST)), math.max(-LARGEST, math.min(high, LARGEST))
end

---@param axis Axis
---@param values number[]  at least one; all above 0 for a logarithmic axis
---@param bounds? number[]  the ends of intervals
---@return Scale
function M.fit(axis, values, bounds)
  local given = axis.ticks
  if given then
    return { low = given[1].value, high = given[#given].value, is_log = axis.is_log, ticks = given }
  end
  local low, high = extent(axis, values, bounds or {})
  local round = (axis.is_log and logarithmic_ticks or linear_ticks)(low, high)
  local largest = math.max(math.abs(round[1]), math.abs(round[#round]))
  local ticks = tables.map(round, function(value)
    return { value = value, label = spell(value, largest) .. (axis.suffix or "") }
  end)
  return { low = round[1], high = round[#round], is_log = axis.is_log, ticks = ticks }
end

---@param scale Scale
---@param value number
---@return number share  from 0 to 1
---@return boolean is_beyond  the end at which it was put
function M.share(scale, value)
  local low, high = scale.low, scale.high
  if value < low or value > high then
    return value < low and 0 or 1, true
  elseif scale.is_log then
    low, high, value = math.log(low), math.log(high), math.log(value)
  end
  -- The difference of halves cannot overflow.
  local span = high / 2 - low / 2
  if span == math.huge then
    -- The change between two finite values can be infinite.
    return value == high and 1 or value == low and 0 or 0.5, false
  end
  return span > 0 and (value / 2 - low / 2) / span or 0.5, false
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
    local position = length * M.share(scale, tick.value)
    if position >= free_from then
      kept[#kept + 1], free_from = tick, position + widest
    end
  end
  return kept
end

---Returns whether the values would lie more evenly on a logarithmic axis, as doublings do.
---@param rising number[]  distinct
---@return boolean
function M.is_geometric(rising)
  local first, last = rising[1], rising[#rising]
  if #rising < 3 or first <= 0 or last / first < 8 then
    return false
  end
  local middle = stats.median(rising)
  local linear = M.share({ low = first, high = last, ticks = {} }, middle)
  local logarithmic = M.share({ low = first, high = last, is_log = true, ticks = {} }, middle)
  return math.abs(logarithmic - 0.5) < math.abs(linear - 0.5)
end

return M
