-- Slurm's daemons are down, or have forgotten, or tell what is no longer true.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local ordeal = require "spec.support.ordeal"
local sandbox = require "spec.support.sandbox"

local failed = ordeal.failed

local NOTE_FAILURES = '%s "$@" || { echo failed >>failures; exit 1; }'

local function await_file(run, name)
  return sandbox.await(name, function()
    return run.box:read(name)
  end)
end

-- A detached run in which one trial passes, one fails and one is cancelled from outside.
local function mixed(wrappers)
  local script = "((id != 2)) || exit 4"
  local run = ordeal.new({ trials = 3, hold = { 3 }, script = script, wrappers = wrappers })
  admin.run("scancel %s", run:detach():await_start(3).job)
  return run
end

local MIXED = { [2] = failed("exit", { says = "exit code 4" }), [3] = ordeal.CANCELLED }

cluster.describe("a run", function()
  lazy_setup(function()
    admin.configure({ MinJobAge = 2, MessageTimeout = 4 })
  end)
  lazy_teardown(ordeal.remove_all)

  it("outlasts a controller that is down", function()
    local wrappers = { squeue = NOTE_FAILURES:format("squeue") }
    local live = ordeal.new({ trials = 2, hold = { 1, 2 }, wrappers = wrappers }):start()
    local gated = { setup = "cd ../../..; touch set-up; until [[ -e go ]]; do sleep 0.2; done" }
    local unlaunched = ordeal.new({ recipe = gated }):start()
    live:await_start(1)
    live:await_start(2)
    await_file(unlaunched, "set-up")

    cluster.control("stop", "slurmctld")
    local new = ordeal.new({ trials = 2, wrappers = { sbatch = NOTE_FAILURES:format("sbatch") } })
    new:start()
    unlaunched:shell("touch go")
    local status = live:json("status")
    await_file(live, "failures")
    await_file(new, "failures")
    await_file(unlaunched, "run/trials/1.1/.status")
    cluster.control("start", "slurmctld")

    assert.matches("out of date", status.notes[1])
    assert.equal(0, status.counts.failed)
    live:release(1)
    live:release(2)
    for _, run in ipairs({ live, new }) do
      run:finish(0)
      run:verify()
    end
    unlaunched:finish(1)
    unlaunched:verify({ failed("lost", { starts = 0, says = "Unable to contact slurm" }) })
  end)

  it("shows its status without waiting long for a controller that hangs", function()
    local squeue = '[[ ! -e hang ]] || sleep 300; exec squeue "$@"'
    local run = ordeal.new({ wrappers = { squeue = squeue } }):detach()
    run:shell("touch hang")
    assert.matches("no answer within 5s", run:json("status").notes[1])
    run:shell("rm hang")
    run:verify()
  end)

  it("waits for output that shows up late", function()
    local run = ordeal.new({ patience = { output = "60s" } }):detach()
    run:await_empty_queue()
    local dir = run.dir .. "/trials/1.1"
    run:shell("mv %s %s.hidden", dir, dir)
    assert.is_false(run:json("status").finished)
    run:shell("mv %s.hidden %s; cd %s; mv stdout whole; printf score: >stdout", dir, dir, dir)
    assert.is_false(run:json("status").finished)
    run:shell("cd %s; mv whole stdout", dir)
    run:verify()
  end)

  it("gives no score for output that stays short", function()
    local run = ordeal.new({ trials = 2 }):detach()
    run:await_empty_queue()
    run:shell("truncate --size=-2 %s/trials/2.1/stdout", run.dir)
    run:verify({ [2] = failed("lost", { says = "wrote 10 bytes to stdout, and 8 can be read" }) })
  end)

  describe("whose jobs the controller has forgotten", function()
    local purged, stale, orphan, unaccounted, unqueued

    lazy_setup(function()
      purged, unaccounted = mixed(), mixed()
      stale = mixed({ sacct = [[sacct "$@" | sed -E 's/COMPLETED|FAILED|CANCELLED/RUNNING/']] })
      local sbatch = 'sbatch "$@" >/dev/null; kill -KILL $PPID'
      orphan = ordeal.new({ hold = { 1 }, wrappers = { sbatch = sbatch } })
      orphan:start():finish(137)
      admin.run("scancel %s", orphan:await_start(1).job)
      unqueued = ordeal.new({ recipe = { resources = { sbatch = { "--hold" } } } }):detach()
      admin.run("scancel %s", unqueued:queue()[1]:match(" (%d+) "))
      for _, run in ipairs({ purged, unaccounted, stale, orphan, unqueued }) do
        run:await_empty_queue("all", 90)
      end
    end)

    it("is judged by the accounting", function()
      purged:verify(MIXED)
    end)

    it("is not kept waiting by a stale row there", function()
      stale:verify(MIXED)
    end)

    it("finds there, by name, a job whose id was never noted", function()
      orphan:resume():finish(1)
      local trial = orphan:verify({ ordeal.CANCELLED })[1]
      assert.equal(orphan:await_start(1).job, trial.job)
    end)

    it("draws no conclusion from silence while slurmdbd is down", function()
      cluster.control("stop", "slurmdbd")
      local fresh = ordeal.new({ trials = 2 }):start()
      local first_look = unqueued:json("status")
      fresh:finish(0)
      local ended = os.time()
      sandbox.await("a look well past the patience", function()
        return unqueued:json("status").finished or os.time() > ended + 3
      end)
      local last_look = unqueued:json("status")
      cluster.control("start", "slurmdbd")
      assert.matches("sacct", first_look.notes[1])
      assert.is_false(last_look.finished)
      fresh:verify()
      unqueued:verify({ ordeal.CANCELLED_UNSTARTED })
    end)

    it("is judged by its folder where there is no accounting at all", function()
      admin.run([[sed -i 's/ TRESBillingWeights=.*//' "$SLURM_CONF"]])
      admin.configure({
        AccountingStorageType = "accounting_storage/none",
        AccountingStorageEnforce = false,
        AccountingStorageTRES = false,
        AccountingStoreFlags = false,
        PriorityType = "priority/basic",
      })
      unaccounted:verify(MIXED)
      mixed():verify(MIXED)
    end)
  end)
end)
