-- Estimates how far one sample lies from another, and how certain that is.
-- docs/reference/comparing.md gives the methods.
local native = require("tidemark.core").stats
local problem = require "tidemark.util.problem"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

local DEFAULT_THRESHOLD = "5%"

---Without this margin, rounding would make a change from 100 to 105 exceed a threshold of 5%.
local ROUNDING = 1e-12

---@class Change
---@field base number  a median
---@field new number  a median
---@field change? number  as a share of the base; a base of 0 has none
---@field ci? number[]  of the change
---@field ci_method "ranks"|"student"|"too_few"
---@field sign? integer  1 or -1 if it surely rose or fell

---@class Moments
---@field count integer
---@field mean number
---@field variance number  0 for one value

---@param values number[]
---@return Moments
function M.moments(values)
  local deviation = stats.stddev(values) or 0
  return { count = #values, mean = stats.mean(values), variance = deviation ^ 2 }
end

---@param base number
---@param new number
---@return number? share
function M.relative(base, new)
  local share = base == new and 0 or (new + 0.0 - base) / math.abs(base)
  return text.is_finite(share) and share or nil
end

---@param given? string|number  the least change that matters, as the user wrote it
---@return number share
function M.threshold(given)
  local share, complaint = units.share(given or DEFAULT_THRESHOLD)
  return problem.check(share, ("the threshold %s"):format(complaint), "EUSAGE")
end

---@param share? number  nil for a change from 0, which exceeds any threshold
---@param threshold number
---@return boolean
function M.exceeds(share, threshold)
  return not share or math.abs(share) > threshold + ROUNDING
end

---@return number? low, number? high  of the difference between the means
local function interval(before, after, tail, variance, degrees)
  local shift = after.mean - before.mean
  if not text.is_finite(variance) then
    return nil, nil
  elseif variance == 0 then
    return shift, shift
  end
  local reach = native.critical_student(tail, degrees) * math.sqrt(variance)
  return shift - reach, shift + reach
end

---@return number variance, integer degrees  of the difference between the means
local function pooled(before, after)
  local degrees = before.count + after.count - 2
  local squares = (before.count - 1) * before.variance + (after.count - 1) * after.variance
  return squares / degrees * (1 / before.count + 1 / after.count), degrees
end

---Student's interval presumes that both samples are equally noisy.
---@param before Moments
---@param after Moments  with `before`, at least three values
---@param tail number
---@return number? low, number? high
function M.student(before, after, tail)
  return interval(before, after, tail, pooled(before, after))
end

---Welch's interval is widened to at least Student's, since far out in its tails it misses too often
---when the smaller sample happens to be tight.
---@param before Moments
---@param after Moments
---@param tail number
---@return number? low, number? high
local function welch(before, after, tail)
  local first, second = before.variance / before.count, after.variance / after.count
  local share = first / (first + second)
  local degrees = 1 / (share ^ 2 / (before.count - 1) + (1 - share) ^ 2 / (after.count - 1))
  return interval(before, after, tail, math.max(first + second, (pooled(before, after))), degrees)
end

---Gives a change the interval of a shift, widened if need be to hold the change of the medians.
---@param change Change
---@param low number
---@param high number
---@param is_logarithmic boolean
function M.set_interval(change, low, high, is_logarithmic)
  local step = change.new + 0.0 - change.base
  if low > 0 and step > 0 or high < 0 and step < 0 then
    change.sign = step > 0 and 1 or -1
  end
  local function as_share(shift)
    if is_logarithmic then
      return math.exp(shift) - 1
    end
    return shift == 0 and 0 or shift / math.abs(change.base)
  end
  low, high = as_share(low), as_share(high)
  if change.change and text.is_finite(low) and text.is_finite(high) then
    change.ci = { math.min(low, change.change), math.max(high, change.change) }
  end
end

---@param base number
---@param new number
---@return Change change  as yet without an interval
function M.of_medians(base, new)
  return { base = base, new = new, change = M.relative(base, new), ci_method = "too_few" }
end

---@param before number[]
---@param after number[]
---@return boolean
function M.has_enough(before, after)
  return math.min(#before, #after) >= stats.LEAST_FOR_INTERVAL
end

---@param before number[]
---@param after number[]
---@param tail number  the chance that the interval misses on one side
---@return Change
function M.estimate(before, after, tail)
  local change = M.of_medians(stats.median(before), stats.median(after))
  if not M.has_enough(before, after) then
    return change
  end
  local is_logarithmic = stats.min(before) > 0 and stats.min(after) > 0
  if is_logarithmic then
    before, after = tables.map(before, math.log), tables.map(after, math.log)
  end
  local low, high = native.shift_interval(before, after, tail)
  change.ci_method = low and "ranks" or "student"
  if not low then
    low, high = welch(M.moments(before), M.moments(after), tail)
  end
  if low and high then
    M.set_interval(change, low, high, is_logarithmic)
  end
  return change
end

---@param sign integer
---@param better? string
---@return string verdict, string? reason
function M.by_direction(sign, better)
  if not better then
    return "inconclusive", "no_direction"
  end
  return (sign > 0) == (better == "higher") and "better" or "worse", nil
end

---@param change Change
---@param better? string
---@param threshold number
---@return string verdict, string? reason  why it is inconclusive
function M.verdict(change, better, threshold)
  local ci = change.ci
  if change.ci_method == "too_few" then
    return "inconclusive", "too_few"
  elseif change.sign and M.exceeds(change.change, threshold) then
    return M.by_direction(change.sign, better)
  elseif ci and not M.exceeds(ci[1], threshold) and not M.exceeds(ci[2], threshold) then
    return "same", nil
  end
  return "inconclusive", "noise"
end

return M
