-- Trials that share an allocation: what they see, and what a hang or a dead node does to the rest.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local core = require "tidemark.core"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

local ALL_PAIRS = 'nodes = { { pairs = "all" } }, pack = true, '

-- The trials of the first round wait for the file `go`.
local WAITING = ALL_PAIRS
  .. [==[resources = { time = "4m" }, run = [[
    touch ../../began.$(hostname)
    until : <../../.. && [ -e ../../../go ]; do sleep 0.2; done
  ]],]==]

local function hosts_of(trial)
  return table.concat(trial.nodes.hosts, ",")
end

local function fates(trials)
  local found = {}
  for _, trial in ipairs(trials) do
    found[hosts_of(trial)] = trial.reason or trial.status
  end
  return found
end

local function billed(jobs)
  local rows = sandbox.await("the accounting", function()
    local shown = admin.run("sacct -DnXP -j %s -o elapsedraw,ncpus,state", jobs)
    return not shown:find("RUNNING") and shown
  end)
  local hours = 0
  for seconds, cpus in rows:gmatch("(%d+)|(%d+)") do
    hours = hours + seconds * cpus / 3600
  end
  return hours
end

cluster.describe("rounds #slow", function()
  local box

  before_each(function()
    box = cluster.sandbox()
  end)

  after_each(function()
    box:remove()
  end)

  local function await_first_round(run)
    sandbox.await("the first round", function()
      return tables.all({ "cpu01", "cpu02", "gpu01", "gpu02" }, function(host)
        return box:exists(("%s/began.%s"):format(run.dir, host))
      end)
    end)
  end

  it("keep mpirun, services and setup steps to the hosts of their trial #launchers", function()
    local run = runs.start(box, ALL_PAIRS .. [[launcher = "mpirun", run = "hostname",
      setup = { { run = "srun --overlap hostname" } }, teardown = { run = "hostname", on = "last" },
      services = { own = { run = "hostname >>{{trial.dir}}/served; sleep 600", on = "each",
        ready = { run = "test -s {{trial.dir}}/served" } } }]])
    local trials = run:passed()
    assert.equal(6, #trials)
    for _, trial in ipairs(trials) do
      local hosts = trial.nodes.hosts
      assert.equal(trials[1].job, trial.job)
      assert.same(hosts, runs.lines(trial.stdout))
      assert.same(hosts, runs.lines(run:read(trial, "setup.log")))
      assert.same(hosts, runs.lines(run:read(trial, "served")))
      assert.same({ hosts[2] }, runs.lines(run:read(trial, "teardown.log")))
      assert.same(hosts, tables.map(trial.hardware, tables.field("host")))
      assert.is_string(trial.hardware[2].kernel)
    end
  end)

  it("fail a trial whose srun leaves its hosts #launchers", function()
    local trials = runs.trials(
      box,
      [[nodes = { { pairs = "disjoint" } }, pack = true,
      launcher = "none", run = "srun --overlap --exclude=cpu01 -N2 -w gpu01,gpu02 hostname || true",
      env = { SLURM_JOB_NODELIST = "cpu[01-02],gpu[01-02]" }]]
    )
    assert.same({ ["cpu01,cpu02"] = "launcher", ["gpu01,gpu02"] = "passed" }, fates(trials))
    assert.matches("would have run on gpu01", trials[1].message)
  end)

  it("still notice a launcher inside each task #launchers", function()
    local trials = runs.trials(box, [[nodes = { { groups = 2 } }, run = 's=srun; "$s" true']])
    assert.same({ ["cpu01,cpu02"] = "launcher", ["gpu01,gpu02"] = "launcher" }, fates(trials))
  end)

  it("clear a hung trial from all its nodes, and go on", function()
    local trials =
      runs.trials(box, ALL_PAIRS .. [==[resources = { time = "20s" }, launcher = "none",
      run = [[
        if [ $HOSTNAME = cpu01 ] && mkdir ../../once; then
          setsid srun bash -c 'trap "" TERM; echo $$ >>../../pids; exec sleep 600' &
          sleep 600
        fi
        [ $HOSTNAME != cpu01 ] ||
          for pid in $(cat ../../pids); do [ ! -e /proc/$pid/cwd ]; done
        srun true
      ]]]==])
    local counts = {}
    for _, fate in pairs(fates(trials)) do
      counts[fate] = (counts[fate] or 0) + 1
    end
    assert.same({ passed = 5, timeout = 1 }, counts)
  end)

  it("share out the job's whole cost", function()
    local run = runs.start(box, ALL_PAIRS .. 'resources = { time = "1m" }, run = "sleep 1"')
    local trials, sum = run:passed(), 0
    for _, trial in ipairs(trials) do
      sum = sum + trial.cost.billing
    end
    assert.near(billed(trials[1].job), sum, 1e-6)
  end)

  it("survive a node that dies, and charge for the time that the job had it", function()
    local run = runs.start(box, WAITING)
    await_first_round(run)
    admin.cut_power("gpu02")
    finally(function()
      admin.restore_power("gpu02")
    end)
    box:write("go", "")
    local trials, sum = run:trials(), 0
    for _, trial in ipairs(trials) do
      local wanted = trial.nodes.hosts[2] == "gpu02" and "node_failure" or "passed"
      assert.equal(wanted, trial.reason or trial.status, trial.message)
      assert.equal(trials[1].job, trial.job)
      sum = sum + trial.cost.billing
    end
    assert.near(billed(trials[1].job), sum, 1e-6)
  end)

  it("release the nodes without a driver if the batch host dies, and go on later", function()
    local run = runs.start(box, WAITING, { args = { "--detach" } })
    run:wait()
    await_first_round(run)
    admin.cut_power("cpu01")
    finally(function()
      admin.restore_power("cpu01")
    end)
    box:write("go", "")
    sandbox.await("the end of the job", function()
      return admin.run("squeue -h -t running") == ""
    end, 150)
    box:tidemark("resume", run.dir)
    for _, trial in ipairs(run:trials()) do
      local wanted = trial.nodes.hosts[1] == "cpu01" and "node_failure" or "passed"
      assert.equal(wanted, trial.reason or trial.status, trial.message)
    end
  end)

  describe("of a held allocation #held", function()
    local function start_diagnosis()
      local recipe = runs.recipe(
        box,
        [==[resources = { time = "2m" }, run = [[
        touch ../../began.$(hostname)
        until [ -e ../../../go ]; do sleep 0.2; done
        [ {{job.rank}} != 0 ] || echo bw 100.$((RANDOM % 10))
      ]], metrics = { bw = { match = "bw (.*)", better = "higher" } }]==]
      )
      local child = box:spawn({ box.program, "diagnose", recipe, "--dir=held", "--format=json" })
      await_first_round({ dir = "held" })
      return child
    end

    local function trials_and_jobs()
      local trials =
        core.json.decode(box:tidemark("results", "held", "--format=json").stdout).trials
      return trials, tables.keys(tables.set(tables.map(trials, tables.field("job"))))
    end

    it("end without a driver, and the next driver pays for the idle time too", function()
      local driver <close> = start_diagnosis()
      box:signal(driver, "KILL")
      box:write("go", "")
      sandbox.await("the end of the job", function()
        return admin.run("squeue -h") == ""
      end, 150)
      runs.output(box:tidemark("resume", "held"))
      local trials, jobs = trials_and_jobs()
      assert.equal(2, #jobs)
      local sum = 0
      for _, trial in ipairs(trials) do
        assert.same({ "passed", 1 }, { trial.status, trial.attempts })
        sum = sum + trial.cost.billing
      end
      assert.near(billed(table.concat(jobs, ",")), sum, 1e-6)
    end)

    it("stop a trial on request, and leave the rest of its round alone #expire", function()
      local driver <close> = start_diagnosis()
      local job = box:run({ "sh", "-c", "ls held/logs/*.progress" }).stdout:match("^(.*)%.progress")
      box:write(job .. ".expire", " trials/2.1;")
      sandbox.await("the end of the trial", function()
        return box:exists("held/trials/2.1/.expired")
          and not admin.run("squeue -hs -o %%j"):find("trial-2.1", 1, true)
      end)
      box:write("go", "")
      sandbox.finish(driver)
      local trials, jobs = trials_and_jobs()
      assert.same({ "passed", "timeout", 1 }, { trials[1].status, trials[2].reason, #jobs })
      assert.equal("passed", trials[#trials].status)
    end)

    it("go on in a new one if the batch host dies", function()
      local driver <close> = start_diagnosis()
      admin.cut_power("cpu01")
      finally(function()
        admin.restore_power("cpu01")
      end)
      box:write("go", "")
      local said = sandbox.finish(driver)
      local trials, jobs = trials_and_jobs()
      local failed = tables.filter(trials, function(trial)
        return trial.status ~= "passed"
      end)
      assert.equal(1, #failed, said.stderr)
      assert.matches("cpu01", failed[1].message)
      assert.equal(2, #jobs)
      assert.equal("cpu01", core.json.decode(said.stdout).exclude)
      assert.equal("", admin.run("squeue -h -t running,pending"))
    end)
  end)

  it("go on in another job when Slurm allows no more steps", function()
    admin.configure({ MaxStepCount = 20 })
    finally(function()
      admin.configure({ MaxStepCount = false })
    end)
    local trials = runs.passed(box, ALL_PAIRS .. [[launcher = "none",
      run = "for _ in 1 2 3 4; do srun true; done"]])
    assert.is_true(#tables.group(trials, tables.field("job")) > 1)
  end)

  it("take turns with --paired, and run alone with -j 1", function()
    local fields = [==[nodes = { { groups = 2 } }, params = { v = { "a", "b" } }, on = "first",
      run = [[mkdir ../../%s; sleep 0.5; rmdir ../../%s; : {{v}}]]]==]
    runs.passed(box, fields:format("busy", "busy"), { args = { "-j", "1" } })
    local args = { "--paired=v", "--repeats=4" }
    local run = runs.start(box, fields:format("$HOSTNAME", "$HOSTNAME"), { args = args })
    assert.equal(1, #tables.group(run:passed(), tables.field("job")))
    local shown = box:tidemark("results", run.dir, "--format=json").stdout
    assert.same({ 4, 4 }, tables.map(core.json.decode(shown).paired, tables.field("pairs")))
  end)

  -- This adds nodes, so it comes last. With so little memory, eight trials start at a time.
  it("keep the first part of a large round, and repeat the part that lacked time #parts", function()
    cluster.control("add", "cpu03", "cpu04", "cpu05", "cpu06", "cpu07")
    admin.configure({}, nil, function(config)
      return (config:gsub("\nNodeName=gpu01 ", "\nNodeName=cpu[03-07] RealMemory=64000%0"))
    end)
    local run = runs.start(
      box,
      [==[nodes = { { each = "node" } }, pack = true, launcher = "none",
      resources = { time = "4m", memory = "100M" }, run = [[
        touch ../../began.$HOSTNAME
        if [ "$(ls ../../began.* | wc -l)" = 9 ] && mkdir ../../once; then
          echo $SLURM_JOB_ID >../../job; sleep 600
        fi
      ]]]==]
    )
    local job = sandbox.await("the second part", function()
      return (box:read(run.dir .. "/job") or ""):match("(%d+)\n")
    end)
    sandbox.await("the new end of the job", function()
      return cluster.root({ "scontrol", "update", "job=" .. job, "EndTime=now+1" }).code == 0
    end)
    local by_job = tables.group(run:passed(), tables.field("job"))
    assert.same({ 8, 1 }, { #by_job[1], #by_job[2] })
  end)
end)
