-- Faults that end a job. Every benchmark that is stopped here prints its score and exits with 0.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local ordeal = require "spec.support.ordeal"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

local failed = ordeal.failed

local PARTITIONS = [[
PartitionName=low Nodes=gpu01 PriorityTier=1 PreemptMode=CANCEL
PartitionName=graceful Nodes=gpu01 PriorityTier=1 PreemptMode=CANCEL GraceTime=20
PartitionName=high Nodes=gpu01 PriorityTier=9 PreemptMode=OFF
]]

-- Three trials, of which the second is running when the fault comes.
local function three(recipe, resources)
  resources = tables.merge({ nodelist = "cpu01" }, resources)
  recipe = tables.merge(recipe, { resources = resources })
  return ordeal.new({ trials = 3, hold = { 2 }, recipe = recipe })
end

local function one(recipe, resources)
  resources = tables.merge({ nodelist = "cpu01" }, resources)
  return ordeal.new({ hold = { 1 }, recipe = tables.merge(recipe, { resources = resources }) })
end

local function requeue(job)
  admin.run("scontrol update jobid=%s requeue=1; scontrol requeue %s", job, job)
end

cluster.describe("a job that is ended from outside", function()
  local late, late_pack

  lazy_setup(function()
    admin.configure({
      PreemptType = "preempt/partition_prio",
      PreemptMode = "CANCEL",
      JobAcctGatherParams = "OverMemoryKill",
      JobAcctGatherFrequency = "task=1",
    }, PARTITIONS)
    -- Slurm looks at time limits twice a minute, so these run beside the other specs.
    late = one({ retries = 1 }, { time = "10m" }):start()
    late_pack = three({ pack = 3 }, { time = "10m" }):start()
    for _, start in ipairs({ late:await_start(1), late_pack:await_start(2) }) do
      admin.run("scontrol update jobid=%s endtime=now+2", start.job)
    end
  end)
  lazy_teardown(ordeal.remove_all)

  it("is cancelled by scancel, and not retried", function()
    local alone, packed = one({ retries = 1 }):start(), three({ pack = 3 }):start()
    local detached = one():detach()
    admin.run("scancel %s", alone:await_start(1).job)
    admin.run("scancel %s", packed:await_start(2).job)
    admin.run("scancel %s", detached:await_start(1).job)
    alone:finish(1)
    alone:verify({ { status = "cancelled", says = "from outside" } })
    packed:finish(1)
    packed:verify({ [2] = ordeal.CANCELLED, [3] = ordeal.CANCELLED_UNSTARTED })
    detached:verify({ ordeal.CANCELLED })
  end)

  it("does not pass when only its step is told to end", function()
    local run = one():start()
    admin.run("scancel --signal=TERM %s.0", run:await_start(1).job)
    run:finish(1)
    run:verify({ failed("signal", { says = "TERM" }) })
  end)

  it("names the node that failed, and is retried if the recipe says so", function()
    local there = { nodelist = false, partition = "gpu", gres = "gpu:h100:1" }
    local alone, packed = one({}, there):start(), three({ pack = 3, retries = 1 }, there):start()
    alone:await_start(1)
    packed:await_start(2)
    admin.run("scontrol update nodename=gpu02 state=down reason=test")
    alone:finish(1)
    admin.resume("gpu02")
    alone:verify({ failed("node_failure", { says = "gpu02" }) })
    packed:finish(0)
    -- The node is only said to be down, so the pack may get as far as its third trial there.
    local third = { attempts = packed:json("results").trials[3].attempts, starts = 1 }
    local trials = packed:verify({ [2] = { attempts = 2 }, [3] = third })
    assert.equal("node_failure", trials[2].earlier_attempts[1].reason)
  end)

  it("is preempted, with or without a time of grace", function()
    local low = { nodelist = "gpu01", partition = "low" }
    local alone, packed = one({}, low):start(), three({ pack = 3, retries = 1 }, low):start()
    local slow_to_end = { teardown = "sleep 3" }
    local warned = one(slow_to_end, { nodelist = "gpu01", partition = "graceful" }):detach()
    alone:await_start(1)
    packed:await_start(2)
    warned:await_start(1)
    admin.run("sbatch -p high --exclusive -o /dev/null --wrap true")
    alone:finish(1)
    alone:verify({ failed("preempted") })
    warned:verify({ failed("preempted") })
    packed:finish(0)
    local trials = packed:verify({ [2] = { attempts = 2 } })
    assert.equal("preempted", trials[2].earlier_attempts[1].reason)
  end)

  it("is not run again by a site that requeues despite --no-requeue", function()
    local alone, retried = one():start(), one({ retries = 1 }):start()
    local packed, detached = three({ pack = 3 }):start(), one():detach()
    local pack_job, detached_job = packed:await_start(2).job, detached:await_start(1).job
    requeue(alone:await_start(1).job)
    requeue(retried:await_start(1).job)
    for job, run in pairs({ [pack_job] = packed, [detached_job] = detached }) do
      requeue(job)
      sandbox.await("the requeue", function()
        return #run:queue("COMPLETING") == 0
      end)
      admin.run("scontrol update jobid=%s starttime=now", job)
    end
    alone:finish(1)
    alone:verify({ failed("requeued") })
    retried:finish(0)
    retried:verify({ { attempts = 2 } })
    packed:finish(1)
    packed:verify({ [2] = failed("requeued") })
    detached:verify({ failed("requeued") })
  end)

  it("runs out of memory, and is not retried", function()
    local function glutton(pack)
      local script = "((id != 2)) || { head -c 90M /dev/zero; sleep 60; } | tail"
      local recipe = { retries = 1, pack = pack, resources = { memory = 40, nodelist = "cpu02" } }
      return ordeal.new({ trials = 3, script = script, recipe = recipe }):start()
    end
    for _, run in ipairs({ glutton(false), glutton(3) }) do
      run:finish(1)
      run:verify({ [2] = failed("out_of_memory") })
    end
  end)

  it("names the rank that died, and is not retried", function()
    local run = ordeal.new({
      script = "((TIDEMARK_JOB_RANK == 0)) || { until [[ -s tally ]]; do sleep 0.1; done; exit 3; }"
        .. "; sleep 300",
      recipe = { retries = 1, nodes = 2, resources = { partition = "cpu" } },
    })
    run:start():finish(1)
    run:verify({ failed("exit", { says = "rank 1 on cpu02: exit code 3" }) })
  end)

  it("meets the time limit of one trial in a pack", function()
    local run = three({ pack = 3 }, { time = "5s" })
    run:start():finish(1)
    run:verify({ [2] = failed("timeout") })
  end)

  it("meets Slurm's time limit, and is not retried", function()
    late:finish(1)
    late:verify({ failed("timeout") })
  end)

  it("gets another turn if its pack was what ran out of time", function()
    late_pack:finish(0)
    late_pack:verify({ [2] = { attempts = 2 } })
  end)
end)
