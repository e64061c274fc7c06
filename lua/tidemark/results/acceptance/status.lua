-- What a check can say of a node, and which of several things counts.
local M = {}

---@alias CheckStatus "passed"|"faulty"|"untested"

local SEVERITY = { passed = 1, untested = 2, faulty = 3 }

---Of several troubles that are equally grave, the first is kept.
---@param judged { status: CheckStatus, message?: string }
---@param status CheckStatus
---@param message? string
---@param is_another? boolean  it is a fault of its own, of which a vendor needs to know too
function M.worsen(judged, status, message, is_another)
  if SEVERITY[status] > SEVERITY[judged.status] then
    judged.status, judged.message = status, message
  elseif is_another and status == "faulty" then
    judged.message = judged.message .. ", and " .. message
  end
end

return M
