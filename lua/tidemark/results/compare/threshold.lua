-- Reads the threshold of a comparison, which is the least change that matters.
local problem = require "tidemark.util.problem"
local units = require "tidemark.util.units"

local M = {}

local DEFAULT = "5%"

---@param given? string|number
---@return number share
function M.read(given)
  local share, complaint = units.share(given or DEFAULT)
  return problem.check(share, ("the threshold %s"):format(complaint), "EUSAGE")
end

return M
