-- Finds the trials that were skipped because their node was out of service, and that can run now.
local backends = require "tidemark.backend"
local hardware = require "tidemark.backend.slurm.hardware"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local NO_JOB = "the run has no job for %s, so that stays skipped; `resume --reload` tests it"

---@param node? core.Node
---@param inventory Inventory
---@param wanted Request
---@return boolean
local function can_run(node, inventory, wanted)
  local alone = tables.merge(inventory, { nodes = { node } })
  local fitting = hardware.candidates(alone, wanted)[1]
  return fitting ~= nil and not hardware.why_unusable(fitting, wanted.reservation)
end

---Raises if Slurm does not say which nodes are in service.
---@param folder Folder
---@param driver Driver
---@return Trial[]
function M.runnable(folder, driver)
  local backend = backends.get(folder.manifest.backend)
  local skipped = tables.filter(driver.state.trials, function(trial)
    local is_unavailable = trial.status == "skipped" and trial.verdict.reason == "unavailable"
    return is_unavailable and trial.kind == "trial" and folder:unit(trial).request.nodelist
  end)
  if #skipped == 0 or not backend.can.choose_nodes then
    return {}
  end
  local inventory, message = backend.inventory(folder.manifest.site)
  inventory = problem.check(inventory, message, "ESLURM")
  local by_name, jobless = {}, {}
  for _, node in ipairs(inventory.nodes) do
    by_name[node.name] = node
  end
  local runnable = tables.filter(skipped, function(trial)
    local point = folder:unit(trial)
    local host = point.request.nodelist[1]
    local is_back = can_run(by_name[host], inventory, point.request)
    -- A reason that is about the node's state begins with its name, unlike that of `skip_if`.
    local why = trial.verdict.message or ""
    local was_in_service = why:sub(1, #host + 1) ~= host .. " " or why:find("has no partner$")
    jobless[host] = is_back and not (point.standby or was_in_service) or jobless[host]
    return is_back and point.standby
  end)
  if next(jobless) then
    driver.tell(NO_JOB:format(text.hosts(tables.keys(jobless))))
  end
  return runnable
end

return M
