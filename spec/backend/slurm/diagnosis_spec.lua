-- The states and messages by which Slurm 20.11 to 26.05 tells how a job or a step ended.
local diagnosis = require "tidemark.backend.slurm.diagnosis"
local inventory = require "tidemark.backend.slurm.inventory"
local jobs = require "tidemark.backend.slurm.jobs"
local slurm_errors = require "spec.support.slurm_errors"

---@param outcome Outcome?
local function summary(outcome)
  if not outcome then
    return "none"
  end
  return (outcome.reason or outcome.status) .. (outcome.fault and ", retried" or "")
end

describe("a job's state", function()
  it("ends the job and gives a cause", function()
    local causes = {
      COMPLETED = "none",
      FAILED = "none",
      CANCELLED = "cancelled",
      TIMEOUT = "timeout",
      DEADLINE = "timeout",
      OUT_OF_MEMORY = "out_of_memory",
      NODE_FAIL = "node_failure, retried",
      BOOT_FAIL = "node_failure, retried",
      PREEMPTED = "preempted, retried",
    }
    for state, cause in pairs(causes) do
      assert.is_true(jobs.has_ended({ state = state }), state)
      assert.equal(cause, summary(diagnosis.cause({ state = state }, "")), state)
    end
  end)

  it("is CANCELLED after a prolog failed, which is the node's fault", function()
    local row = { state = "CANCELLED", nodelist = "n1" }
    for _, log in ipairs({ "Error running slurm prolog: 1", "error: Prolog failure on node n1" }) do
      assert.equal("node_failure, retried", summary(diagnosis.cause(row, log)))
    end
    local cache = inventory.cache({
      ask = function()
        return "NodeName=n1 CPUTot=1 RealMemory=1 State=IDLE+DRAIN Reason=Prolog error\n"
      end,
    })
    local cause = diagnosis.cause(row, nil, cache)
    assert.equal("node_failure, retried", summary(cause))
    assert.matches("n1 is drained (Prolog error)", cause.message, 1, true)
    local elsewhere = { state = "CANCELLED", nodelist = "n2" }
    assert.equal("cancelled", summary(diagnosis.cause(elsewhere, nil, cache)))
    assert.matches("from outside", diagnosis.cause({ state = "CANCELLED" }, nil).message)
  end)

  it("or else leaves it live, as does a state that is not known", function()
    local live = [[
      PENDING RUNNING SUSPENDED COMPLETING CONFIGURING EXPEDITING REQUEUED REQUEUED_CRON REQUEUE_FED
      REQUEUE_HOLD RESIZING RESV_DEL_HOLD REVOKED SIGNALING SPECIAL_EXIT STAGE_OUT STOPPED NEW_STATE
    ]]
    for state in live:gmatch("%S+") do
      assert.is_false(jobs.has_ended({ state = state }), state)
    end
  end)
end)

describe("the log of a job that Slurm has forgotten", function()
  local AT = " ON n1 CANCELLED AT 2027-01-01T08:00:00 "
  local CAUSES = {
    ["*** JOB 7" .. AT .. "DUE TO TIME LIMIT ***"] = "timeout",
    ["*** JOB 7" .. AT .. "DUE TO PREEMPTION ***"] = "preempted, retried",
    ["*** JOB 7" .. AT .. "DUE TO NODE FAILURE, SEE SLURMCTLD LOG ***"] = "node_failure, retried",
    ["*** JOB 7" .. AT .. "DUE TO JOB REQUEUE ***"] = "requeued, retried",
    ["*** JOB 7" .. AT .. "***"] = "cancelled",
    ["*** JOB 7" .. AT .. "DUE to SIGNAL Terminated ***"] = "cancelled",
    ["*** STEP 7.0" .. AT .. "***"] = "none",
    ["*** STEP 7.0" .. AT .. "DUE to SIGNAL Killed ***"] = "none",
    ["*** STEP 7.0" .. AT .. "DUE TO TASK FAILURE ***"] = "none",
    ["*** JOB 7 ON n1 FAILED (non-zero exit code or other failure mode) ***"] = "none",
    ["*** JOB 7 ON n1 UNCORRECTABLE MEMORY ERROR AT 2027-01-01T08:00:00 ***"] = "none",
    ["Detected 1 oom-kill event(s) in StepId=7.batch cgroup."] = "out_of_memory",
    ["Detected 2 oom_kill events in StepId=7.0."] = "out_of_memory",
    ["StepId=7.0 exceeded memory limit (9 > 8), being killed"] = "out_of_memory",
    ["StepId=7.0 exceeded virtual memory limit (9 > 8), being killed"] = "out_of_memory",
    ["n1: task 0: Out Of Memory"] = "out_of_memory",
    ["n1: tasks 0-2,5: Out Of Memory"] = "out_of_memory",
  }

  it("gives the cause, whatever the release puts before the message", function()
    for _, prefix in ipairs({ "slurmstepd: error: ", "[2027-01-01T08:00:00.123] error: " }) do
      for message, cause in pairs(CAUSES) do
        assert.equal(cause, summary(diagnosis.cause(nil, prefix .. message .. "\n")), message)
      end
    end
  end)
end)

describe("an error of srun", function()
  local function launch_fault(line)
    return diagnosis.launcher_report("srun: error: " .. line .. "\n").launch_fault
  end

  it("is the cluster's fault or the recipe's, by its last words", function()
    local is_clusters = { unreachable = true, broken_off = true, node = true }
    local openings = {
      "Unable to confirm allocation for job 7: ",
      "Unable to create step for job 7: ",
      "Task launch for StepId=7.0 failed on node n1: ",
      "Application launch failed: ",
      "task 3 launch failed: ",
    }
    for class, texts in pairs(slurm_errors) do
      for said in texts:gmatch("%S[^\n]*") do
        for _, opening in ipairs(openings) do
          local expected = is_clusters[class] and "lost, retried" or "none"
          assert.equal(expected, summary(launch_fault(opening .. said)), opening .. said)
        end
      end
    end
  end)

  it("is the cluster's, and is shown, when srun loses touch with a node", function()
    for _, line in ipairs({
      "timeout waiting for task launch, started 1 of 2 tasks",
      "timeout waiting for I/O connect",
      "Cannot communicate with node 1.  Aborting job.",
      "Aborting, step missing and io error on node 1",
      "Aborting, io error and missing step on node 1",
      "Aborting, can not test connection to node 1.",
      "slurm_send_recv_msgs failed miserably: Broken pipe",
      "unable to initialize step launch listening socket: Address already in use",
    }) do
      assert.matches(line, launch_fault(line).message, 1, true)
    end
  end)

  it("is the recipe's otherwise", function()
    for _, line in ipairs({
      "n1: task 0: Exited with exit code 1",
      "Invalid MPI type 'pmx', --mpi=list for acceptable types",
      "Only allocated 1 nodes asked for 2",
      "Failure in local plugin stack",
    }) do
      assert.is_nil(launch_fault(line), line)
    end
  end)
end)
