-- What a change and its interval mean. docs/reference/comparing.md gives the rules.
local problem = require "tidemark.util.problem"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

local DEFAULT_THRESHOLD = "5%"

---Without this margin, rounding would make a change from 100 to 105 exceed a threshold of 5%.
M.ROUNDING = 1e-12

---@class Change
---@field base number  a median
---@field new number  a median
---@field change? number  as a share of the base; a base of 0 has none
---@field ci? number[]  of the change
---@field ci_method "ranks"|"student"|"too_few"
---@field sign? integer  1 or -1 if it surely rose or fell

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
  return not share or math.abs(share) > threshold + M.ROUNDING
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
