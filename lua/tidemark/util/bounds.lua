-- Holds a number to the bounds that are required of it.
local M = {}

---@class Required  in the unit of the value that it belongs to
---@field min? number
---@field max? number
---@field value? number  the reference

---@param required? Required
---@param number number
---@return "min"|"max"|nil bound  that the number is beyond
function M.misses(required, number)
  if required and required.min and number < required.min then
    return "min"
  elseif required and required.max and number > required.max then
    return "max"
  end
end

---@param required? Required
---@param number number
---@return number? share  of the reference, or else of the nearer bound; nil if that is 0
function M.deviation(required, number)
  if not required then
    return nil
  end
  local min, max = required.min, required.max
  local nearer = M.misses(required, number)
    or min and not (max and max + 0.0 - number < number + 0.0 - min) and "min"
  local base = required.value or required[nearer or "max"]
  local share = base and (number + 0.0 - base) / math.abs(base + 0.0)
  return share and share - share == 0 and share or nil
end

---A small deviation gets more digits, so that a value that misses is never shown as 0.0% off.
---@param share number
---@return string text  such as "-33.3%"
function M.format_deviation(share)
  local percent = 100 * share
  if percent == 0 then
    return "0%"
  end
  local size = math.abs(percent)
  return ((size < 0.05 and "%+.1g%%" or size < 1e6 and "%+.1f%%" or "%+.3g%%"):format(percent))
end

return M
