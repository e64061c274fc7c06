-- Sorts the reasons that squeue gives for a pending job, from Slurm 20.11 to 26.05. A reason is a
-- name such as PartitionTimeLimit, or else a sentence that the controller has put in its place.
local tables = require "tidemark.util.tables"

local M = {}

---@alias ReasonClass
---| "never"  the job cannot start, wherever it might run
---| "never_here"  it cannot start in the partition and with the QOS that Slurm tried last
---| "nodes"  it waits for nodes, which may be busy or out of service
---| "usage"  it waits for room under a limit on all the jobs of a user, an account or a QOS
---| "wait"  time or a person will lift the reason

---@type { [1]: string, [2]: ReasonClass, [3]: string? }[]
local PATTERNS = {
  { "^DependencyNeverSatisfied", "never", "a job that it depends on has failed" },
  { "^InvalidAccount", "never", "its account is not valid" },
  { "fail.* requeued held$", "never", "Slurm failed to launch it, and holds it" },
  { "^JobHoldMaxRequeue", "never", "Slurm failed to launch it, and holds it" },
  { "^ReservationDeleted", "never", "its reservation is gone" },
  { "^Reservation %S+ was deleted", "never", "its reservation is gone" },
  { "^ReservationInvalid", "never", "its reservation is not valid" },
  { "^Reservation %S+ is invalid", "never", "its reservation is not valid" },
  { "^BurstBufferOperation", "never", "its burst buffer has failed" },
  { "^burst_buffer/%a+: Stage%-out in progress", "wait" },
  { "^burst_buffer/", "never", "its burst buffer has failed" },

  { "^PartitionTimeLimit", "never_here", "its time limit is above the partition's" },
  {
    "^PartitionNodeLimit",
    "never_here",
    "it asks for more or fewer nodes than the partition allows",
  },
  { "^MaxMemPerLimit", "never_here", "it asks for more memory than MaxMemPerNode allows" },
  { "^PartitionConfig", "never_here", "the partition has no nodes like those it asks for" },
  { "^BadConstraints", "never_here", "no nodes fit its constraints" },
  { "^InvalidQOS", "never_here", "its QOS is not valid" },
  { "^QOSNotAllowed", "never_here", "its QOS may not use the partition" },
  { "^Job's QOS not ", "never_here", "its QOS may not use the partition" },
  { "^AccountNotAllowed", "never_here", "its account may not use the partition" },
  { "^Job's account not ", "never_here", "its account may not use the partition" },
  { "^uid %d+ not in group", "never_here", "its user may not use the partition" },
  { "^QOSMin", "never_here", "it breaks a limit on single jobs" },
  { "^%a+Max%a+PerJob", "never_here", "it breaks a limit on single jobs" },
  { "^%a+Max%a+PerNode", "never_here", "it breaks a limit on single jobs" },

  { "^Resources$", "nodes" },
  { "^NodeDown$", "nodes" },
  { "^ReqNodeNotAvail", "nodes" },
  { "^Nodes required for job are DOWN", "nodes" },
  { "^Required nodes ", "nodes" },
  { "^%u[%a -]+ topology", "nodes" },
}

---These are the starts of the names of the resources in Slurm's TRES, by their words in a reason.
local RESOURCES = {
  BB = "bb/",
  Billing = "billing",
  Cpu = "cpu",
  Energy = "energy",
  GRES = "gres/",
  License = "license/",
  Mem = "mem",
  Memory = "mem",
  Node = "node",
}

local USAGE_LIMITS = {
  ["^QOSMax(%a+)PerUser$"] = "MaxTRESPerUser",
  ["^Max(%a+)PerAccount$"] = "MaxTRESPerAccount",
  ["^QOSGrp(%a+)$"] = "GrpTRES",
  ["^AssocGrp(%a+)$"] = "GrpTRES",
}

---@class Reason
---@field class ReasonClass
---@field why? string  why the job can never start
---@field limit? string  of the class "usage": its name for sacctmgr
---@field resource? string  of the class "usage": how the names of the limited TRES start
---@field holder? "association"|"qos"  of the class "usage": what has the limit

---A reason that is not known counts as one to wait for, since giving up would lose good work.
---@param reason string
---@return Reason
function M.read(reason)
  local known = tables.find(PATTERNS, function(entry)
    return reason:find(entry[1])
  end)
  if known then
    return { class = known[2], why = known[3] }
  end
  for pattern, limit in pairs(USAGE_LIMITS) do
    local resource = RESOURCES[reason:gsub("Limit$", ""):match(pattern)]
    if resource then
      local holder = reason:find("^Assoc") and "association" or "qos"
      return { class = "usage", limit = limit, resource = resource, holder = holder }
    end
  end
  return { class = "wait" }
end

return M
