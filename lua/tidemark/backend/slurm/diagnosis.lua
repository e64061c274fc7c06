-- Tells why a job ended, from Slurm's state and from the messages in the job's log.
local records = require "tidemark.job.records"
local tables = require "tidemark.util.tables"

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

---slurmstepd writes these words to a job's log, which outlasts the controller's record of the job.
local LOGGED = {
  { "DUE TO TIME LIMIT", "TIMEOUT" },
  { "DUE TO NODE FAILURE", "NODE_FAIL" },
  { "DUE TO PREEMPTION", "PREEMPTED" },
  { "DUE TO JOB REQUEUE", "REQUEUED" },
  { "CANCELLED AT", "CANCELLED" },
}

---A job in one of these states may have run out of memory. Without cgroups, Slurm cancels a job
---that takes too much.
local MAY_BE_OUT_OF_MEMORY = tables.set({ "CANCELLED", "FAILED", "UNKNOWN" })

---@param log string
---@return Outcome?
local function logged_cause(log)
  for _, logged in ipairs(LOGGED) do
    if log:find(logged[1], 1, true) then
      return CAUSES[logged[2]]
    end
  end
end

---@param row core.JobRow?  nil if neither the controller nor the accounting knows how it ended
---@param log string?  the end of the job's log, if it has one
---@return Outcome?
function M.cause(row, log)
  local state = row and row.state or "UNKNOWN"
  if log and MAY_BE_OUT_OF_MEMORY[state] and records.says_out_of_memory(log) then
    return CAUSES.OUT_OF_MEMORY
  end
  local cause = CAUSES[state] or logged_cause(log or "")
  if not row then
    return cause
  elseif cause and cause.reason == "node_failure" and row.nodelist then
    return tables.merge(
      cause,
      { message = ("%s (it ran on %s)"):format(cause.message, row.nodelist) }
    )
  elseif not cause and row.preempted then
    -- The job ended by itself during the grace time of a preemption.
    return CAUSES.PREEMPTED
  elseif not cause and not log and row.reason == "JobLaunchFailure" then
    local advice = "can the compute nodes write to the run folder?"
    return failed("lost", "Slurm could not start the job; " .. advice, true)
  end
  return cause
end

---Reads srun's messages among a trial's own errors, since srun can exit with 0 when a node fails.
---@param stderr string
---@return LauncherReport
function M.launcher_report(stderr)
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

return M
