-- The words for what `expect` requires of a value, which tables, plots and reports share.
local bounds = require "tidemark.util.bounds"
local grid = require "tidemark.util.grid"

local M = {}

---@param required Required
---@param spell? fun(number: number): string  by default with four digits
---@return string words  such as "≥ 90", or "180 (171 to 198)" for a reference
function M.words(required, spell)
  spell = spell or grid.number
  local min, max = required.min and spell(required.min), required.max and spell(required.max)
  local range = min and "≥ " .. min or max and "≤ " .. max or "any"
  if min and max and required.min > required.max then
    -- Two entries contradict each other.
    range = range .. " and ≤ " .. max
  elseif min and max then
    range = required.min == required.max and "= " .. min or min .. " to " .. max
  end
  return required.value and ("%s (%s)"):format(spell(required.value), range) or range
end

---@param required Required
---@param value number
---@param least? number  of the values of which that is the median
---@param most? number
---@return string? words  such as "-33.3% (missed)"; a bound of 0 gives no share
function M.deviation(required, value, least, most)
  local share = bounds.deviation(required, value)
  local some_miss = bounds.misses(required, least or value)
    or bounds.misses(required, most or value)
  local remark = bounds.misses(required, value) and "missed" or some_miss and "some missed"
  if not share then
    return remark or nil
  end
  return bounds.format_deviation(share) .. (remark and (" (%s)"):format(remark) or "")
end

---@param required? Required
---@param value number
---@param spell? fun(number: number): string
---@return string words  to follow a value, such as "; required ≥ 90, -33.3% (missed)"
function M.remark(required, value, spell)
  if not required then
    return ""
  end
  local deviation = M.deviation(required, value)
  return "; required " .. M.words(required, spell) .. (deviation and ", " .. deviation or "")
end

return M
