-- The one word that tells other programs how a run has ended.
local statuses = require "tidemark.results.status"

local M = {}

---@param _ Folder
---@param status Status
---@return "passed"|"failed"|"cancelled"|"unfinished"
function M.of(_, status)
  if not status.finished then
    return "unfinished"
  elseif status.ok then
    return "passed"
  end
  local is_cancelled = status.counts.cancelled > 0 and not statuses.has_failures(status)
  return is_cancelled and "cancelled" or "failed"
end

return M
