-- The doctor's checks of Slurm.
local capacity = require "tidemark.backend.slurm.client.capacity"
local core = require "tidemark.core"
local inventory = require "tidemark.backend.slurm.inventory"
local jobs = require "tidemark.backend.slurm.jobs"
local probe = require "tidemark.frontend.doctor.probe"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

local OLDEST_VERSION = 20.11

local ASSOCIATION_LIMITS = { "MaxSubmitJobs", "MaxJobs", "MaxWall", "GrpSubmitJobs", "GrpJobs" }
local QOS_LIMITS =
  { "MaxSubmitJobsPerUser", "MaxJobsPerUser", "MaxWall", "GrpSubmitJobs", "GrpJobs" }

---@type table<string, DoctorCheck>
local CHECKS = {}
M.CHECKS = CHECKS

function CHECKS.controller(doctor)
  doctor.settings = inventory.config(doctor.connection)
  return "ok", "it answers"
end

function CHECKS.version(doctor)
  local version, name = doctor.settings.SLURM_VERSION, doctor.settings.ClusterName
  local commands = text.trim(doctor.connection:ask("sinfo", { "--version" }))
  local found = ("%s on the cluster %s; the commands are %s"):format(version, name, commands)
  local release = tonumber((version or ""):match("^%d+%.%d+"))
  if not release or release < OLDEST_VERSION then
    return "warning", ("%s; Tidemark is written for %.2f and later"):format(found, OLDEST_VERSION)
  end
  return "ok", found
end

function CHECKS.accounting(doctor)
  local loss = "once the controller forgets a job, only its own files tell how it ended"
  local filters = { "--allocations", "--starttime=now-60" }
  local rows, message = problem.catch(jobs.history, doctor.connection, {}, filters)
  if not rows then
    return "warning", ("%s; %s"):format(message or "there is none", loss)
  end
  return "ok", "sacct answers"
end

function CHECKS.queue_limits(doctor)
  local words = tables.map({ "MaxArraySize", "MaxJobCount", "MinJobAge" }, function(name)
    return ("%s=%s"):format(name, doctor.settings[name] or "?")
  end)
  local found = table.concat(words, ", ")
  if inventory.largest_array(doctor.settings) == 1 then
    return "warning", found .. "; without arrays, each trial takes a call to sbatch"
  end
  return "ok", found
end

local function describe_limits(holder, row, names)
  local limits = {}
  for _, name in ipairs(names) do
    limits[name] = row[name]
  end
  local found = next(limits) and text.assignments(limits)
  return ("%s: %s"):format(holder, found or "no limit on the number or length of jobs")
end

---@param doctor Doctor
---@param user string
---@param qos_names string[]  those that partitions impose on every job; the user's are added
---@return string[] limits  of each association of the user, then each QOS; none without an account
function M.limits_of(doctor, user, qos_names)
  local subject = { "associations", "cluster=" .. doctor.settings.ClusterName, "user=" .. user }
  local fields = tables.extend({ "Account", "Partition", "QOS" }, ASSOCIATION_LIMITS)
  local found = tables.map(inventory.sacctmgr(doctor.connection, subject, fields), function(row)
    tables.extend(qos_names, text.split(row.QOS or "", ","))
    local where = row.Partition and " in " .. row.Partition or ""
    return describe_limits(("account %s%s"):format(row.Account, where), row, ASSOCIATION_LIMITS)
  end)
  if #found == 0 then
    return found
  end
  local applies, qos_fields = tables.set(qos_names), tables.extend({ "Name" }, QOS_LIMITS)
  for _, row in ipairs(inventory.sacctmgr(doctor.connection, { "qos" }, qos_fields)) do
    if applies[row.Name] then
      found[#found + 1] = describe_limits("QOS " .. row.Name, row, QOS_LIMITS)
    end
  end
  return found
end

function CHECKS.user_limits(doctor)
  if not (doctor.settings.AccountingStorageType or ""):find("slurmdbd") then
    return "ok", "none, as the cluster keeps no accounts"
  end
  local user = core.system.user_name() or tostring(core.system.identity().uid)
  local imposed = tables.map(inventory.partitions(doctor.connection), tables.field("qos"))
  local limits, message = problem.catch(M.limits_of, doctor, user, imposed)
  if not limits then
    return "warning", "not known: " .. message
  elseif #limits == 0 then
    return "warning", ("%s has no account on this cluster, so it may refuse jobs"):format(user)
  end
  return "ok", table.concat(limits, "; ")
end

local function describe_partition(partition)
  local notes = { "no time limit" }
  if partition.max_seconds < math.huge then
    notes[1] = "up to " .. units.format_time(partition.max_seconds)
  end
  notes[#notes + 1] = partition.is_default and "default" or nil
  notes[#notes + 1] = partition.state ~= "UP" and partition.state or nil
  return ("%s (%s)"):format(partition.name, table.concat(notes, ", "))
end

function CHECKS.partitions(doctor)
  local described = tables.map(inventory.partitions(doctor.connection), describe_partition)
  local found = table.concat(described, ", ")
  local partition = doctor.options.partition or probe.fixed_resource(doctor.site, "partition")
  partition = type(partition) == "string" and partition or nil
  local _, trouble = problem.catch(capacity.check_health, doctor.connection, partition)
  if trouble then
    return "failed", ("%s. There are: %s"):format(trouble, found)
  end
  return "ok", found
end

return M
