-- Reads Slurm's states, reasons and messages as causes.
local hardware = require "tidemark.backend.slurm.hardware"
local records = require "tidemark.job.records"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local function failed(reason, message, fault)
  return { status = "failed", reason = reason, message = message, fault = fault }
end

local CAUSES = {
  TIMEOUT = failed("timeout", "Slurm stopped the job at its time limit"),
  DEADLINE = failed("timeout", "Slurm stopped the job at its deadline"),
  OUT_OF_MEMORY = failed("out_of_memory", "the job ran out of memory"),
  NODE_FAIL = failed("node_failure", "a node of the job failed", true),
  BOOT_FAIL = failed("node_failure", "a node of the job failed to boot", true),
  PREEMPTED = failed("preempted", "the job was preempted", true),
  REQUEUED = failed("requeued", "Slurm requeued the job while this attempt ran", true),
  CANCELLED = { status = "cancelled", message = "the job was cancelled from outside Tidemark" },
}

---What slurmstepd writes to a job's log, which outlasts the controller's memory of it.
local LOGGED = {
  { "DUE TO TIME LIMIT", "TIMEOUT" },
  { "DUE TO NODE FAILURE", "NODE_FAIL" },
  { "DUE TO PREEMPTION", "PREEMPTED" },
  { "DUE TO JOB REQUEUE", "REQUEUED" },
  { "CANCELLED AT", "CANCELLED" },
}

---Without cgroups, Slurm cancels a job that takes too much memory.
local MAY_HIDE_MEMORY = tables.set({ "CANCELLED", "FAILED", "UNKNOWN" })

---@param log string
---@return Cause?
local function logged_cause(log)
  for _, logged in ipairs(LOGGED) do
    if log:find(logged[1], 1, true) then
      return CAUSES[logged[2]]
    end
  end
end

---@param row JobRow?  nil if neither the controller nor the accounting knows how it ended
---@param log string?  the job's; nil if there is none
---@return Cause?
function M.cause(row, log)
  local state = row and row.state or "UNKNOWN"
  if log and MAY_HIDE_MEMORY[state] and records.says_out_of_memory(log) then
    return CAUSES.OUT_OF_MEMORY
  end
  local cause = CAUSES[state] or logged_cause(log or "")
  if not row then
    return cause
  elseif cause and cause.reason == "node_failure" and row.hosts then
    return tables.merge(cause, { message = ("%s (it ran on %s)"):format(cause.message, row.hosts) })
  elseif not cause and row.preempted then
    -- It ended by itself in its time of grace.
    return CAUSES.PREEMPTED
  elseif not cause and not log and row.reason == "JobLaunchFailure" then
    local advice = "can the compute nodes write to the run folder?"
    return failed("lost", "Slurm could not start the job; " .. advice, true)
  end
  return cause
end

---What Slurm wrote among a trial's own errors. When a node fails, srun can exit with 0.
---@param stderr string
---@return Disturbance
function M.disturbance(stderr)
  local found = {}
  found.signalled = (stderr:find("Job step aborted") or stderr:find(" CANCELLED AT ")) ~= nil
  for line in stderr:gmatch("srun: error: ([^\n]*)") do
    local node = line:match("^Node failure on (%S+)")
    if node then
      found.cause = failed("node_failure", ("the node %s failed"):format(node), true)
    elseif line:find("Unable to contact slurm controller") or line:find("Socket timed out") then
      found.launch_fault = failed("lost", "srun could not reach Slurm's controller", true)
    end
  end
  return found
end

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

---Limits on one job hold whatever else runs; those on a user or a group lift as jobs end.
local function is_limit_on_one_job(reason)
  return reason:find("^QOSMin")
    or reason:find("^%u%a+Max%a+PerJob")
    or reason:find("^%u%a+Max%a+PerNode")
end

---@param row JobRow  of a pending job
---@return Conclusion?
function M.refused_for_good(row)
  local reason = row.reason or ""
  local why = EXPLANATIONS[reason]
  if is_limit_on_one_job(reason) then
    why = "it breaks a limit on single jobs"
  end
  -- With several partitions, the reason is that of only one.
  if why and not (row.partition or ""):find(",") then
    return failed("rejected", ("the job can never start: %s (%s)"):format(why, reason))
  end
end

---@param row JobRow  of a pending job
---@return boolean
function M.waits_for_nodes(row)
  local reason = row.reason or ""
  return reason == "Resources"
    or reason == "NodeDown"
    or reason:find("^ReqNodeNotAvail") ~= nil
    or reason:find("DOWN, DRAINED") ~= nil
end

---@param wanted Request
---@return integer
local function fewest_nodes(wanted)
  if wanted.nodelist then
    return #wanted.nodelist
  end
  return wanted.count or request.node_count(wanted) or 1
end

---Maintenance ends by itself, and so does an outage of the whole cluster; a sick node may not.
---@param wanted Request
---@param inventory Inventory
---@return Conclusion?
function M.lacks_nodes(wanted, inventory)
  local candidates = hardware.candidates(inventory, wanted)
  local broken = tables.filter(candidates, function(node)
    return not node.usable and not node.in_maintenance
  end)
  local any_works = tables.any(inventory.nodes, tables.field("usable"))
  if #broken == 0 or #candidates - #broken >= fewest_nodes(wanted) or not any_works then
    return nil
  end
  local message = ("the job cannot start: %s is %s"):format(broken[1].name, broken[1].condition)
  if #broken > 1 then
    message = ("%s, with %s"):format(message, text.plural(#broken - 1, "other node"))
  end
  return failed("unavailable", message)
end

return M
