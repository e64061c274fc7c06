-- The one word that tells other programs how a run has ended.
local problem = require "tidemark.util.problem"
local statuses = require "tidemark.results.status"

local M = {}

---@param folder Folder  of a run with `--against`
---@return "worse"|"undecided"|nil verdict  nil if its comparison passes
local function of_comparison(folder)
  local comparison = problem.attempt(require("tidemark.frontend.api.run").compare_with_base, folder)
  if comparison and comparison.counts.worse > 0 then
    return "worse"
  end
  return not (comparison and comparison.ok) and "undecided" or nil
end

---@param folder Folder
---@param status Status
---@return "passed"|"failed"|"cancelled"|"unfinished"|"worse"|"undecided"
function M.of(folder, status)
  if not status.finished then
    return "unfinished"
  elseif status.diagnosis then
    local is_cancelled = (status.diagnosis.stopped or {}).reason == "cancelled"
    return status.ok and "passed" or is_cancelled and "cancelled" or "failed"
  elseif statuses.has_failures(status) then
    return "failed"
  elseif status.counts.cancelled > 0 and not status.ok then
    return "cancelled"
  end
  return folder.manifest.against and of_comparison(folder) or status.ok and "passed" or "failed"
end

return M
