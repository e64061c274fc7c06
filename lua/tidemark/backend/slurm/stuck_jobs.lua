-- Tells a job that will never start from one that only has to wait.
local core = require "tidemark.core"
local hardware = require "tidemark.backend.slurm.hardware"
local inventories = require "tidemark.backend.slurm.inventory"
local partition_limits = require "tidemark.backend.slurm.partition_limits"
local reasons = require "tidemark.backend.slurm.reasons"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local usage_limits = require "tidemark.backend.slurm.usage_limits"

local M = {}

local INVENTORY_LIFETIME = 30

---@param cache InventoryCache?  nil if Slurm is not to be asked
---@param wanted Request
---@param row core.JobRow  of a pending job
---@param reason Reason
---@return string? why  it can never start
local function permanent_obstacle(cache, wanted, row, reason)
  local has_choice = ("%s %s %s"):format(row.partition, row.qos, wanted.qos):find(",")
  if reason.class == "never" or reason.class == "never_here" and not has_choice then
    return reason.why
  elseif cache and reason.class == "never_here" then
    -- Slurm shows the reason of only one partition and QOS, so the others have to be looked at.
    local placed = tables.merge(wanted, { partition = row.partition, qos = wanted.qos or row.qos })
    return partition_limits.exceeded(cache, placed)
  elseif cache and reason.class == "usage" and not has_choice then
    return usage_limits.exceeded(cache, row, reason)
  end
end

---Only nodes that are out of service count, because a boot, maintenance and an outage of the whole
---cluster end anyway.
---@param wanted Request
---@param inventory Inventory
---@param connection Connection
---@return Outcome?
local function lacks_nodes(wanted, inventory, connection)
  local fewest = wanted.nodelist and #wanted.nodelist or wanted.count or request.node_count(wanted)
  local broken, missing = {}, fewest or 1
  for _, candidate in ipairs(hardware.candidates(inventory, wanted)) do
    local node = candidate.is_hidden and inventories.hidden_state(connection, candidate.name)
      or candidate
    if node.is_out_of_service then
      broken[#broken + 1] = node
    elseif missing == 1 then
      return nil
    else
      missing = missing - 1
    end
  end
  if #broken == 0 or not tables.any(inventory.nodes, tables.field("usable")) then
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
  local reasons_by_text = tables.memo(reasons.read)
  local last_inventory, shortages

  local function shortage_of(wanted)
    -- An inventory older than the grace would fail the jobs of a node that has come back.
    local inventory = cache:ask(inventories.read, math.min(INVENTORY_LIFETIME, grace))
    if inventory and inventory ~= last_inventory then
      last_inventory = inventory
      shortages = tables.memo(function(asked)
        return lacks_nodes(asked, inventory, cache.connection) or false
      end)
    end
    return inventory and shortages[wanted] or nil
  end

  -- A reason counts only once it has lasted, since Slurm shows some in passing. When an old job is
  -- seen for the first time, its reason is taken to be as old, since there may be no second look.
  return function(attempt, row, cluster)
    local now = core.system.monotonic()
    local submitted = attempt.submission.accepted_at or now
    local reason, wanted = reasons_by_text[row.reason or ""], folder:unit(attempt.trial).request
    wanted = attempt.submission.is_held and attempt.submission.request or wanted
    local may_ask = now - submitted >= grace and not cluster
    local why, outcome = permanent_obstacle(may_ask and cache or nil, wanted, row, reason), nil
    if why then
      local message = ("the job can never start: %s (%s)"):format(why, text.printable(row.reason))
      outcome = { status = "failed", reason = "rejected", message = message }
    elseif may_ask and reason.class == "nodes" then
      outcome = shortage_of(wanted)
    end
    local since = stuck_since[attempt] == nil and submitted or stuck_since[attempt] or now
    stuck_since[attempt] = outcome and since or false
    return now - since >= grace and outcome or nil
  end
end

return M
