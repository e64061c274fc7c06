-- Tells why a job ended, from Slurm's state and from the messages in the job's log.
local core = require "tidemark.core"
local errors = require "tidemark.backend.slurm.errors"
local inventory = require "tidemark.backend.slurm.inventory"
local records = require "tidemark.job.records"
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

---Slurm cancels a job whose prolog fails, since Tidemark's jobs may not be requeued.
local PROLOG_FAILED = failed("node_failure", "the site's prolog failed on a node of the job", true)

---Slurm writes these to the job's log only before 23.02, or if the job has a log by then.
local PROLOG_MESSAGES = { "Error running slurm prolog", "Prolog failure on node" }

---slurmstepd writes these words to a job's log, which outlasts the controller's record of the job.
---A step is also "CANCELLED" when the job's own script ends it, so the last pattern names the job.
local LOGGED = {
  { "DUE TO TIME LIMIT", "TIMEOUT" },
  { "DUE TO NODE FAILURE", "NODE_FAIL" },
  { "DUE TO PREEMPTION", "PREEMPTED" },
  { "DUE TO JOB REQUEUE", "REQUEUED" },
  { "%*%*%* JOB %S+ ON %S+ CANCELLED AT", "CANCELLED" },
}

---A job in one of these states may have run out of memory. Without cgroups, Slurm cancels a job
---that takes too much.
local MAY_BE_OUT_OF_MEMORY = tables.set({ "CANCELLED", "FAILED", "UNKNOWN" })

---@param log string
---@return Outcome?
local function logged_cause(log)
  for _, logged in ipairs(LOGGED) do
    if log:find(logged[1]) then
      return CAUSES[logged[2]]
    end
  end
end

---The cache keeps its answers by question, so this one does not get an older list of nodes.
---@param connection Connection
---@return core.Node[]
local function present_nodes(connection)
  return inventory.nodes(connection)
end

---A failed prolog leaves no log, but it drains its node.
---@param row core.JobRow  of a job that was given nodes, and was cancelled before it had a log
---@param cache InventoryCache?
---@return Outcome
local function cancelled_at_start(row, cache)
  local is_its = tables.set(core.slurm.expand_hosts(row.nodelist) or {})
  local broken = tables.find(cache and cache:ask(present_nodes, 1) or {}, function(node)
    return is_its[node.name] and node.is_out_of_service
  end)
  if broken then
    local message = "Slurm could not start the job: %s is %s"
    return failed("node_failure", message:format(broken.name, broken.condition), true)
  end
  local message = "the job was cancelled as it started, by a person or after a prolog failed"
  return { status = "cancelled", message = message }
end

---@param row core.JobRow?  nil if neither the controller nor the accounting knows how it ended
---@param log string?  the end of the job's log, if it has one
---@param cache InventoryCache?  of the job's cluster
---@return Outcome?
function M.cause(row, log, cache)
  local state = row and row.state or "UNKNOWN"
  if log and MAY_BE_OUT_OF_MEMORY[state] and records.says_out_of_memory(log) then
    return CAUSES.OUT_OF_MEMORY
  end
  local cause = CAUSES[state] or logged_cause(log or "")
  if log and errors.mentions(log, PROLOG_MESSAGES) then
    cause = PROLOG_FAILED
  end
  if not row then
    return cause
  elseif cause and cause.reason == "node_failure" and row.nodelist then
    return tables.merge(
      cause,
      { message = ("%s (it ran on %s)"):format(cause.message, row.nodelist) }
    )
  elseif state == "CANCELLED" and not log and row.nodelist then
    return cancelled_at_start(row, cache)
  elseif not cause and row.preempted then
    -- The job ended by itself during the grace time of a preemption.
    return CAUSES.PREEMPTED
  elseif not cause and not log and row.reason == "JobLaunchFailure" then
    local advice = "can the compute nodes write to the run folder?"
    return failed("lost", "Slurm could not start the job; " .. advice, true)
  end
  return cause
end

---srun ends these messages with the text of an error number, which tells whose fault it was.
local FAILED_STARTS = {
  "^Unable to confirm allocation for job %S+: (.*)",
  "^Unable to create step for job %S+: (.*)",
  "^Task launch for .- failed on node %S+: (.*)",
  "^Application launch failed: (.*)",
  "^task %d+ launch failed: (.*)",
}

---Any other error is taken to be the recipe's, so that it is not tried again.
local CLUSTER_ERRORS = tables.set({ "unreachable", "broken_off", "node" })

---These messages say that srun has lost touch with the controller or with a node.
local LOST_CONTACT = {
  "Unable to contact slurm controller",
  "Socket timed out",
  "^timeout waiting for task launch",
  "^timeout waiting for I/O connect",
  "^Cannot communicate with node",
  "^Aborting, .* node %d",
  "^slurm_send_recv_msgs failed",
  "^unable to initialize step launch listening socket",
}

---@param line string  an error of srun's
---@return boolean
local function is_fault_of_cluster(line)
  for _, pattern in ipairs(FAILED_STARTS) do
    local said = line:match(pattern)
    if said then
      return CLUSTER_ERRORS[errors.class(said)] == true
    end
  end
  return errors.mentions(line, LOST_CONTACT)
end

---Reads srun's messages among a trial's own errors, since srun can exit with 0 when a node fails.
---@param stderr string
---@return LauncherReport
function M.launcher_report(stderr)
  local found = {}
  found.signalled = (stderr:find("Job step aborted") or stderr:find(" CANCELLED AT ")) ~= nil
  found.lacked_steps = stderr:find("Step limit reached for this job", 1, true) ~= nil
  for line in stderr:gmatch("srun: error: ([^\r\n]*)") do
    local node = line:match("^Node failure on (%S+)")
    found.lacks_tasks = found.lacks_tasks or line:find("^task %d+ launch failed") and true
    if node then
      found.cause = failed("node_failure", ("the node %s failed"):format(node), true)
    elseif not found.launch_fault and is_fault_of_cluster(line) then
      local message = "srun failed through a fault of the cluster: " .. text.printable(line)
      found.launch_fault = failed("lost", message, true)
    end
  end
  return found
end

return M
