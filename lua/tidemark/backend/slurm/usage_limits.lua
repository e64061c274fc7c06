-- Tells whether a job by itself exceeds a limit on all the jobs of a user, an account or a QOS.
-- Slurm gives such a job the same reason as one that only has to wait for others to end.
local core = require "tidemark.core"
local inventory = require "tidemark.backend.slurm.inventory"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

---Many runs wait for hours under these limits, so the accounting is seldom asked about them.
local LIFETIME = 300

---@param connection Connection
---@return table<string, string>[] rows
local function qos_limits(connection)
  local fields = { "Name", "GrpTRES", "MaxTRESPerUser", "MaxTRESPerAccount" }
  return inventory.sacctmgr(connection, { "qos" }, fields)
end

---The cache tells questions apart by their functions, so each account has one of its own.
---@type table<string, fun(connection: Connection): table<string, string>[]>
local account_limits = tables.memo(function(account)
  return function(connection)
    local fields = { "Cluster", "User", "Partition", "GrpTRES", "GrpSubmitJobs" }
    return inventory.sacctmgr(connection, { "associations", "account=" .. account }, fields)
  end
end)

---@param cache InventoryCache
---@param row core.JobRow
---@return table<string, string>[] rows  of the job's QOS and of its partition's
local function qos_rows(cache, row)
  local partitions = cache:ask(inventory.partitions) or {}
  local partition = inventory.find_partition(partitions, row.partition)
  if not partition then
    return {}
  end
  return tables.filter(cache:ask(qos_limits, LIFETIME) or {}, function(qos)
    return qos.Name == row.qos or qos.Name == partition.qos
  end)
end

---@param cache InventoryCache
---@param row { account?: string, user?: string, partition?: string }
---@return table<string, string>[] rows  of the job's account, and of its user in that account
local function association_rows(cache, row)
  local cluster = (cache:ask(inventory.config) or {}).ClusterName
  local rows = row.account and cache:ask(account_limits[row.account], LIFETIME)
  return tables.filter(rows or {}, function(association)
    return association.Cluster == cluster
      and (not association.User or association.User == row.user)
      and (not association.Partition or association.Partition == row.partition)
  end)
end

---@param name string  of a TRES
---@param count number
---@return string
local function spell(name, count)
  local is_size = name == "mem" or name:find("^bb/")
  return ("%s=%s"):format(name, is_size and units.format_size(count) or text.scalar(count))
end

---@param cache InventoryCache
---@param row core.JobRow  of a pending job that has one partition and one QOS
---@param reason Reason  of the class "usage"
---@return string? why  nil if the job fits once others have ended, or if Slurm does not answer
function M.exceeded(cache, row, reason)
  local of_association = reason.holder == "association"
  local rows = (of_association and association_rows or qos_rows)(cache, row)
  -- Every association's limit holds, but one QOS overrides the other, and either may be that one.
  local choose = of_association and math.min or math.max
  local limits = {}
  for _, holder in ipairs(rows) do
    for name, count in pairs(core.slurm.tres(holder[reason.limit] or "") or {}) do
      limits[name] = choose(limits[name] or count, count)
    end
  end
  for name, count in tables.sorted_pairs(core.slurm.tres(row.requested_tres or "") or {}) do
    if name:find("^" .. reason.resource) and count > (limits[name] or math.huge) then
      local says = "it asks for %s, and %s allows %s for all jobs together"
      return says:format(spell(name, count), reason.limit, spell(name, limits[name]))
    end
  end
end

---@param connection Connection
---@return string? account
local function default_account(connection)
  local subject = { "user", "name=" .. core.system.user_name() }
  return (inventory.sacctmgr(connection, subject, { "DefaultAccount" })[1] or {}).DefaultAccount
end

---Sites close an account by setting its GrpSubmitJobs to 0. sbatch then answers as it does when the
---account's other users have filled the queue.
---@param cache InventoryCache
---@param wanted Request
---@return boolean
function M.is_account_closed(cache, wanted)
  local account = wanted.account or cache:ask(default_account, LIFETIME)
  local job = { account = account, user = core.system.user_name(), partition = wanted.partition }
  return tables.any(association_rows(cache, job), function(association)
    return association.GrpSubmitJobs == "0"
  end)
end

return M
