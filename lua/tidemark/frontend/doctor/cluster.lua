-- The doctor's questions to Slurm. Each check gives a status and a message, or raises a problem.
local capacity = require "tidemark.backend.slurm.capacity"
local core = require "tidemark.core"
local inventory = require "tidemark.backend.slurm.inventory"
local jobs = require "tidemark.backend.slurm.jobs"
local limits = require "tidemark.backend.slurm.limits"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

local OLDEST_VERSION = 20.11

---@class ClusterFacts
---@field connection Connection
---@field settings table<string, string>
---@field partition? string

local function keeps_accounts(settings)
  return (settings.AccountingStorageType or ""):find("slurmdbd") ~= nil
end

---@param cluster ClusterFacts
---@return string status, string message
function M.version(cluster)
  local settings = cluster.settings
  local commands = text.trim(cluster.connection:ask("sinfo", { "--version" }))
  local found = ("%s on the cluster %s; the commands are %s"):format(
    settings.SLURM_VERSION,
    settings.ClusterName,
    commands
  )
  local release = tonumber((settings.SLURM_VERSION or ""):match("^%d+%.%d+"))
  if not release or release < OLDEST_VERSION then
    return "warning", ("%s; Tidemark is written for %.2f and later"):format(found, OLDEST_VERSION)
  end
  return "ok", found
end

---@param cluster ClusterFacts
---@return string status, string message
function M.accounting(cluster)
  local loss = "once the controller forgets a job, only its own files tell how it ended"
  local filters = { "--allocations", "--starttime=now-60" }
  local rows, message = problem.catch(jobs.history, cluster.connection, filters)
  if not rows then
    return "warning", ("%s; %s"):format(message or "there is none", loss)
  end
  return "ok", "sacct answers"
end

---@param cluster ClusterFacts
---@return string status, string message
function M.queue_limits(cluster)
  local settings = cluster.settings
  local shown = { "MaxArraySize", "MaxJobCount", "MinJobAge" }
  local found = table.concat(
    tables.map(shown, function(name)
      return ("%s=%s"):format(name, settings[name] or "?")
    end),
    ", "
  )
  if inventory.largest_array(settings) == 1 then
    return "warning", found .. "; without arrays, each trial takes a call to sbatch"
  end
  return "ok", found
end

---@param cluster ClusterFacts
---@return string status, string message
function M.user_limits(cluster)
  local connection, settings = cluster.connection, cluster.settings
  if not keeps_accounts(settings) then
    return "ok", "none, as the cluster keeps no accounts"
  end
  local user = core.system.user_name() or tostring(core.system.identity().uid)
  local imposed = tables.map(inventory.partitions(connection), tables.field("qos"))
  local sets, message =
    problem.catch(limits.of_user, connection, settings.ClusterName, user, imposed)
  if not sets then
    return "warning", "not known: " .. message
  elseif #sets == 0 then
    return "warning", ("%s has no account on this cluster, so it may refuse jobs"):format(user)
  end
  local parts = tables.map(sets, function(set)
    if next(set.limits) == nil then
      return set.holder .. ": no limit on the number or length of jobs"
    end
    return set.holder .. ": " .. text.assignments(set.limits)
  end)
  return "ok", table.concat(parts, "; ")
end

local function describe_partition(partition)
  local notes = { "no time limit" }
  if partition.max_seconds < math.huge then
    notes[1] = "up to " .. units.format_time(partition.max_seconds)
  end
  if partition.is_default then
    notes[#notes + 1] = "default"
  end
  if partition.state ~= "UP" then
    notes[#notes + 1] = partition.state
  end
  return ("%s (%s)"):format(partition.name, table.concat(notes, ", "))
end

---@param cluster ClusterFacts
---@return string status, string message
function M.partitions(cluster)
  local described = tables.map(inventory.partitions(cluster.connection), describe_partition)
  local found = table.concat(described, ", ")
  local _, trouble = problem.catch(capacity.check_health, cluster.connection, cluster.partition)
  if trouble then
    return "failed", ("%s. There are: %s"):format(trouble, found)
  end
  return "ok", found
end

return M
