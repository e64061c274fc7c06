-- The limits that the accounting sets on a user's jobs.
local core = require "tidemark.core"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local ASSOCIATION_LIMITS = { "MaxSubmitJobs", "MaxJobs", "MaxWall", "GrpSubmitJobs", "GrpJobs" }
local QOS_LIMITS =
  { "MaxSubmitJobsPerUser", "MaxJobsPerUser", "MaxWall", "GrpSubmitJobs", "GrpJobs" }

---@class LimitSet
---@field holder string  such as "account physics" or "QOS normal"
---@field limits table<string, string>  by sacctmgr's names

local function show(connection, subject, names, limits)
  local fields = tables.extend(names, limits)
  local arguments = tables.extend({ "--noheader", "--parsable", "show" }, subject)
  arguments[#arguments + 1] = "format=" .. table.concat(fields, ",")
  local rows, message = core.slurm.rows(connection:ask("sacctmgr", arguments), fields, "|")
  return problem.check(rows, ("sacctmgr: %s"):format(message), "ESLURM")
end

local function limit_set(holder, row, names)
  local limits = {}
  for _, name in ipairs(names) do
    limits[name] = row[name]
  end
  return { holder = holder, limits = limits }
end

---@param connection Connection
---@param cluster string
---@param user string
---@param partition_qos string[]  those that partitions impose on every job
---@return LimitSet[] sets  for each association of the user, then each QOS; none without an account
function M.of_user(connection, cluster, user, partition_qos)
  local subject = { "associations", "cluster=" .. cluster, "user=" .. user }
  local associations =
    show(connection, subject, { "Account", "Partition", "QOS" }, ASSOCIATION_LIMITS)
  if #associations == 0 then
    return {}
  end

  local sets, qos_names = {}, tables.extend({}, partition_qos)
  for _, row in ipairs(associations) do
    local holder = ("account %s"):format(row.Account)
    if row.Partition then
      holder = ("%s in %s"):format(holder, row.Partition)
    end
    sets[#sets + 1] = limit_set(holder, row, ASSOCIATION_LIMITS)
    tables.extend(qos_names, text.split(row.QOS or "", ","))
  end
  local applies = tables.set(qos_names)
  for _, row in ipairs(show(connection, { "qos" }, { "Name" }, QOS_LIMITS)) do
    if applies[row.Name] then
      sets[#sets + 1] = limit_set("QOS " .. row.Name, row, QOS_LIMITS)
    end
  end
  return sets
end

return M
