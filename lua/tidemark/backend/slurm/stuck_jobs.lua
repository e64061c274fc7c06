-- Tells a job that will never start from one that only has to wait.
local core = require "tidemark.core"
local hardware = require "tidemark.backend.slurm.hardware"
local inventories = require "tidemark.backend.slurm.inventory"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local INVENTORY_LIFETIME = 30

local EXPLANATIONS = {
  PartitionTimeLimit = "its time limit is above the partition's",
  PartitionNodeLimit = "it asks for more or fewer nodes than the partition allows",
  PartitionConfig = "the partition has no nodes like those it asks for",
  BadConstraints = "no nodes fit its constraints",
  DependencyNeverSatisfied = "a job that it depends on has failed",
  InvalidAccount = "its account is not valid",
  InvalidQOS = "its QOS is not valid",
  AccountNotAllowed = "its account may not use the partition",
  QOSNotAllowed = "its QOS may not use the partition",
  ["launch failed requeued held"] = "Slurm failed to launch it, and holds it",
}

---A limit on one job holds whatever else runs, while one on a user or a group lifts as jobs end.
local function is_limit_on_one_job(reason)
  return reason:find("^QOSMin")
    or reason:find("^%u%a+Max%a+PerJob")
    or reason:find("^%u%a+Max%a+PerNode")
end

---@param row core.JobRow  of a pending job
---@return Outcome?
local function permanent_refusal(row)
  local reason = row.reason or ""
  local why = EXPLANATIONS[reason]
  if is_limit_on_one_job(reason) then
    why = "it breaks a limit on single jobs"
  end
  -- With several partitions, Slurm shows the reason of only one of them.
  if why and not (row.partition or ""):find(",") then
    local message = ("the job can never start: %s (%s)"):format(why, reason)
    return { status = "failed", reason = "rejected", message = message }
  end
end

---@param row core.JobRow  of a pending job
---@return boolean
local function waits_for_nodes(row)
  local reason = row.reason or ""
  return reason == "Resources"
    or reason == "NodeDown"
    or reason:find("^ReqNodeNotAvail") ~= nil
    or reason:find("DOWN, DRAINED") ~= nil
end

---Only broken nodes count, because maintenance and an outage of the whole cluster end anyway.
---@param wanted Request
---@param inventory Inventory
---@return Outcome?
local function lacks_nodes(wanted, inventory)
  local candidates = hardware.candidates(inventory, wanted)
  local broken = tables.filter(candidates, function(node)
    return not node.usable and not node.in_maintenance
  end)
  local any_works = tables.any(inventory.nodes, tables.field("usable"))
  local fewest = wanted.nodelist and #wanted.nodelist or wanted.count or request.node_count(wanted)
  if #broken == 0 or #candidates - #broken >= (fewest or 1) or not any_works then
    return nil
  end
  local message = ("the job cannot start: %s is %s"):format(broken[1].name, broken[1].condition)
  if #broken > 1 then
    message = ("%s, with %s"):format(message, text.plural(#broken - 1, "other node"))
  end
  return { status = "failed", reason = "unavailable", message = message }
end

---A stuck test takes the row of a pending job, and returns an outcome if the job will never start.
---`cluster` is set for a job on another cluster, whose nodes are not known here.
---@alias StuckTest fun(attempt: Attempt, row: core.JobRow, cluster: string?): Outcome?

---@param cache InventoryCache
---@param folder Folder
---@param grace number  seconds that a job which cannot start is left in the queue
---@return StuckTest
function M.test(cache, folder, grace)
  ---@type table<Attempt, number|false>  false if it did not look stuck last time
  local stuck_since = setmetatable({}, { __mode = "k" })
  local last_inventory, shortages

  local function shortage_of(attempt)
    -- An inventory older than the grace would fail the jobs of a node that has come back.
    local inventory = cache:ask(inventories.read, math.min(INVENTORY_LIFETIME, grace))
    if inventory and inventory ~= last_inventory then
      last_inventory = inventory
      shortages = tables.memo(function(wanted)
        return lacks_nodes(wanted, inventory) or false
      end)
    end
    return inventory and shortages[folder:unit(attempt.trial).request] or nil
  end

  -- A reason counts only once it has lasted, since Slurm shows some in passing. When an old job is
  -- seen for the first time, its reason is taken to be as old, since there may be no second look.
  return function(attempt, row, cluster)
    local now, submitted = core.system.now(), attempt.submission.time
    local outcome = permanent_refusal(row)
    if not outcome and now - submitted >= grace and not cluster and waits_for_nodes(row) then
      outcome = shortage_of(attempt)
    end
    local since = stuck_since[attempt] == nil and submitted or stuck_since[attempt] or now
    stuck_since[attempt] = outcome and since or false
    return now - since >= grace and outcome or nil
  end
end

return M
