-- Jobs that wait, for a while or for ever, and limits of the cluster's own.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local ordeal = require "spec.support.ordeal"
local sandbox = require "spec.support.sandbox"

local function never(reason, says)
  return ordeal.failed(reason, { attempts = 0, says = says })
end

local function on(nodes, wrappers)
  local recipe = { params = {}, nodes = nodes }
  local patience = { start = "2s" }
  return ordeal.new({ trials = #nodes, recipe = recipe, patience = patience, wrappers = wrappers })
end

cluster.describe("waiting", function()
  lazy_setup(function()
    admin.configure({ MaxArraySize = 3, JobAcctGatherFrequency = "task=1" })
  end)
  lazy_teardown(ordeal.remove_all)

  it("ends for jobs that break their partition's limits", function()
    local nodes = {
      { partition = "gpu", time = "5h" },
      { partition = "cpu", count = 3 },
      { label = "short", partition = "gpu", time = "1h" },
    }
    -- Some releases refuse a job that is larger than its partition, and others let it wait.
    local is_refused = cluster.root({ "sbatch", "-pcpu", "-N3", "--wrap=true" }).code ~= 0
    admin.run("scancel --user=root")
    local live, detached = on(nodes):start(), on(nodes):start("--detach")
    detached:finish(is_refused and 1 or 0)
    local fates = {
      never("rejected", "PartitionTimeLimit"),
      never("rejected", is_refused and "node configuration" or "Partition"),
    }
    live:finish(1)
    live:verify(fates)
    sandbox.await("a pass that gives up", function()
      return detached:command("resume", "--detach").code == 1 and detached:json("status").finished
    end)
    detached:verify(fates)
  end)

  it("ends for jobs that need a drained node, pinned or not, and for no others", function()
    admin.run("scontrol update nodename=cpu02 state=drain reason='bad fan'")
    finally(function()
      admin.resume("cpu02")
    end)
    local run = on({
      { nodelist = "cpu02" },
      { partition = "cpu", count = 2 },
      { partition = "cpu", count = 1 },
    })
    run:start():finish(1)
    local fate = never("unavailable", "cpu02 is drained %(bad fan%)")
    run:verify({ fate, fate })
  end)

  it("goes on for busy nodes, pinned or not, even beside a drained one", function()
    local whole_node = { resources = { nodelist = "cpu01", exclusive = true } }
    local blocker = ordeal.new({ hold = { 1 }, recipe = whole_node }):detach()
    blocker:await_start(1)
    admin.run("scontrol update nodename=cpu02 state=drain reason=test")
    finally(function()
      admin.resume("cpu02")
    end)
    local nodes = { { nodelist = "cpu01" }, { partition = "cpu" } }
    local run = on(nodes, { squeue = 'echo $EPOCHSECONDS >>looks; exec squeue "$@"' }):start()
    sandbox.await("looks well past the patience", function()
      local looks = run:lines("looks")
      return #looks > 0 and looks[#looks] - looks[1] >= 7
    end)
    assert.equal(2, #run:queue("PENDING"))
    blocker:release(1)
    run:finish(0)
    run:verify()
  end)

  it("splits a sweep that is above MaxArraySize, even if the limit cannot be read", function()
    local live = ordeal.new({ trials = 7 }):start()
    local blind = ordeal.new({ trials = 7, wrappers = { scontrol = "exit 1" } }):detach()
    live:finish(0)
    live:verify()
    blind:verify()
  end)

  it("ends at once under a submit limit of none", function()
    admin.run("sacctmgr -Qi modify user bob set MaxSubmitJobs=0")
    local run = ordeal.new({})
    admin.run("chmod -R a+rwX %s", run.box.dir)
    local argv = { "setpriv", "--reuid=bob", "--regid=bob", "--init-groups", run.box.program }
    local line = "cd %s; %s run recipe.lua --dir run || echo exit $?"
    assert.matches("exit 1$", admin.run(line, run.box.dir, table.concat(argv, " ")))
    run:verify({ never("rejected", "MaxSubmitJob") })
  end)

  it("takes the peak of memory from the accounting where GNU time is absent", function()
    admin.on_node("gpu01", "sh -c '! test -e /usr/bin/time || mount -B /dev/null /usr/bin/time'")
    local run = ordeal.new({
      script = "{ head -c 50M /dev/zero; sleep 4; } | tail >/dev/null",
      recipe = { resources = { nodelist = "gpu01" } },
    })
    run:start():finish(0)
    local trial = run:verify()[1]
    assert.is_true(trial.peak_memory_sampled)
    assert.near(65, trial.peak_memory_bytes / 2 ^ 20, 15)
  end)
end)
