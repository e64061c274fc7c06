-- Summaries of a list of finite numbers, which must not be empty. docs/reference/statistics.md
-- gives the methods, and bench/cases/coverage.lua how often their intervals hold.
local native = require("tidemark.core").stats

local M = {}

---An interval needs at least this many values.
M.LEAST_FOR_INTERVAL = 3

---The chance that a 95% interval misses on one side.
M.TAIL = 0.025

---The median absolute deviation times this is the standard deviation of a normal distribution.
local NORMAL_SPREAD = 1.4826

local LARGEST = 1.7976931348623157e308

M.chance_of_rise = native.chance_of_rise
M.interval = native.interval
M.max = native.max
M.mean = native.mean
M.min = native.min
M.sum = native.sum

---The median of counts stays an integer where it is one.
---@param values number[]
---@return number
function M.median(values)
  local median = native.median(values)
  return math.type(values[1]) == "integer" and math.tointeger(median) or median
end

---@param values number[]
---@return number? deviation  of a sample; one value has none
function M.stddev(values)
  return #values > 1 and math.min(native.deviation(values), LARGEST) or nil
end

---Estimates the standard deviation in a way that a few outliers do not change.
---@param values number[]
---@return number
function M.spread(values)
  return NORMAL_SPREAD * native.median_deviation(values)
end

return M
