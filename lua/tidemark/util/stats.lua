-- Summaries of a list of finite numbers, which must not be empty. docs/reference/statistics.md
-- gives the methods, and bench/cases/coverage.lua how often their intervals hold.
local native = require("tidemark.core").stats

local M = {}

---An interval needs at least this many values.
M.LEAST_FOR_INTERVAL = 3

---The chance that a 95% interval misses on one side.
M.TAIL = 0.025

---Student's interval misses too often on skewed values, so its level is raised to 97.5%.
local STUDENT_TAIL = 0.0125

---The median absolute deviation times this is the standard deviation of a normal distribution.
local NORMAL_SPREAD = 1.4826

local OUTLIER = { least_values = 5, spreads = 3.5, share_of_median = 0.05 }

local LARGEST = 1.7976931348623157e308

M.chance_of_rise = native.chance_of_rise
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

---The 95% confidence interval of the median. From six values on it rests on their ranks alone and
---holds for any distribution; for three to five it presumes that they have one peak.
---@param values number[]  may be empty
---@return number? low, number? high  nil if the values are too few
---@return "ranks"|"student"|"too_few" method
function M.interval(values)
  local count = #values
  if count < M.LEAST_FOR_INTERVAL then
    return nil, nil, "too_few"
  end
  local low, high = native.sign_interval(values, M.TAIL)
  if low then
    return low, high, "ranks"
  end
  local mean, standard_error = M.mean(values), native.deviation(values) / math.sqrt(count)
  local half_width = native.critical_student(STUDENT_TAIL, count - 1) * standard_error
  low, high = math.min(mean - half_width, M.min(values)), math.max(mean + half_width, M.max(values))
  return math.max(low, -LARGEST), math.min(high, LARGEST), "student"
end

---@param values number[]
---@return integer[] positions  of the values that lie far from the rest
function M.outliers(values)
  local positions = {}
  if #values < OUTLIER.least_values then
    return positions
  end
  local median = native.median(values)
  -- The limit has a minimum, or among nearly equal values any difference would make an outlier.
  local limit =
    math.max(OUTLIER.spreads * M.spread(values), OUTLIER.share_of_median * math.abs(median))
  for position, value in ipairs(values) do
    if math.abs(value - median) > limit then
      positions[#positions + 1] = position
    end
  end
  return positions
end

return M
