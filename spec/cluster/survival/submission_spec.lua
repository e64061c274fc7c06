-- Faults of sbatch, limits on what it takes, and settings in the shell that it is called from.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local ordeal = require "spec.support.ordeal"
local sandbox = require "spec.support.sandbox"

local function rejected(says)
  return ordeal.failed("rejected", { attempts = 0, says = says })
end

-- The first call to sbatch is `fault`; the later ones are as usual.
local function first_sbatch(fault, patience)
  local wrapper = ('echo >>calls; mkdir once 2>/dev/null || exec sbatch "$@"\n%s'):format(fault)
  return ordeal.new({ trials = 2, wrappers = { sbatch = wrapper }, patience = patience }):start()
end

local function failure(cause)
  return ("echo 'sbatch: error: Batch job submission failed: %s' >&2; exit 1"):format(cause)
end

local function limit_submissions(count)
  admin.run("sacctmgr -Qi modify user alice set MaxSubmitJobs=%d", count)
  sandbox.await("the controller to hear of the limit", function()
    local shown = admin.run("scontrol show assoc_mgr users=alice flags=assoc")
    return shown:find(("MaxSubmitJobs=%s%%("):format(count >= 0 and count or ""))
      or count < 0 and shown:find("MaxSubmitJobs= ")
  end)
end

cluster.describe("submitting", function()
  local ACCEPT = 'sbatch "$@" >/dev/null\n'
  local TIMED_OUT = "Socket timed out on send/recv operation"
  local hopeless

  lazy_setup(function()
    -- Its pauses add up to half a minute, so it runs beside the other specs.
    local sbatch = '[[ -e mended ]] && exec sbatch "$@"; echo "the gateway is sad" >&2; exit 1'
    hopeless = ordeal.new({ wrappers = { sbatch = sbatch } }):start()
  end)
  lazy_teardown(ordeal.remove_all)

  it("adopts a job that was accepted, whatever sbatch made of it", function()
    local runs = {
      first_sbatch(ACCEPT .. failure(TIMED_OUT)),
      first_sbatch(ACCEPT .. failure("Words that no release has used yet")),
      first_sbatch(ACCEPT .. "sleep 300", { command = "4s" }),
      first_sbatch('echo 2026; sbatch "$@"'),
    }
    for _, run in ipairs(runs) do
      run:finish(0)
      run:verify()
      assert.equal("\n", run.box:read("calls"))
    end
  end)

  it("submits again what did not arrive", function()
    local runs = { first_sbatch(failure(TIMED_OUT)), first_sbatch(failure("Some new words")) }
    for _, run in ipairs(runs) do
      run:finish(0)
      run:verify()
    end
  end)

  it("keeps a job that arrives after its replacement from running the trial again", function()
    local run = first_sbatch([[cat >job.sh; printf '%q ' "$@" >flags; ]] .. failure(TIMED_OUT))
    run:finish(0)
    local late = run.box:run({ "bash", "-c", 'eval "sbatch $(<flags) job.sh"' })
    assert.equal(0, late.code, late.stderr)
    run:verify()
  end)

  it("passes notices on, and reads id;cluster", function()
    local run = first_sbatch([[
      echo "Your budget is 93% spent"; echo "sbatch: error: mind the quota" >&2
      sbatch --clusters=testbed "$@" | tee answer]])
    local said = run:finish(0).stderr
    assert.matches("^%d+;testbed\n$", run.box:read("answer"))
    assert.matches("budget is 93%% spent", said)
    assert.matches("mind the quota", said)
    run:verify()
  end)

  it("fails only the points that are rejected, after one try each", function()
    local nodes = {
      { partition = "cpu" },
      { partition = "nowhere" },
      { label = "flag", sbatch = { "--no-such-flag" } },
      { label = "value", sbatch = { "--hint=nonsense" } },
      { label = "memory", memory = "9T" },
      { partition = "gpu" },
    }
    local run = ordeal.new({
      trials = #nodes,
      recipe = { params = {}, nodes = nodes, retries = 2 },
      wrappers = { sbatch = 'echo call >>calls; exec sbatch "$@"' },
    })
    run:start():finish(1)
    run:verify({
      [2] = rejected("nvalid partition"),
      [3] = rejected("no%-such%-flag"),
      [4] = rejected("hint"),
      [5] = rejected("Memory specification"),
    })
    assert.equal(#nodes, #run:lines("calls"))
  end)

  it("is not misled by Slurm's variables in the shell", function()
    local env = {
      SBATCH_PARTITION = "nowhere",
      SBATCH_ARRAY_INX = "5-9",
      SBATCH_WAIT = "1",
      SQUEUE_STATES = "SUSPENDED",
      SQUEUE_PARTITION = "gpu",
      SACCT_FORMAT = "User",
      SLURM_CLUSTERS = "elsewhere",
      SLURM_NTASKS = "3",
      SLURM_ARRAY_TASK_ID = "7",
      SLURM_TIME_FORMAT = "relative",
    }
    local run = ordeal.new({ trials = 2, env = env })
    assert.matches("ignoring SBATCH_ARRAY_INX", run:start():finish(0).stderr)
    run:verify()
  end)

  it("works from inside an allocation", function()
    local run = ordeal.new({ trials = 2, recipe = { resources = { memory = 200 } } })
    local outer = run.box:run({
      "srun",
      "--mem-per-cpu=50",
      "--cpus-per-task=2",
      run.box.program,
      "run",
      "recipe.lua",
      "--dir=" .. run.dir,
    })
    assert.equal(0, outer.code, outer.stderr)
    run:verify()
  end)

  it("calls Slurm no more for many jobs than for few", function()
    local function counted(trials)
      local wrappers = {}
      for _, name in ipairs({ "sbatch", "squeue", "sacct", "scontrol", "sinfo", "scancel" }) do
        wrappers[name] = ('echo %s >>calls; exec %s "$@"'):format(name, name)
      end
      local recipe = { resources = { sbatch = { "--hold" } } }
      local run = ordeal.new({ trials = trials, wrappers = wrappers, recipe = recipe }):detach()
      assert.equal(trials, #run:queue())
      assert.equal(trials, run:json("status").waiting.JobHeldUser)
      run:resume("--detach"):finish(0)
      return run, run:lines("calls")
    end
    local few, calls_for_few = counted(2)
    local many, calls_for_many = counted(400)
    assert.same(calls_for_few, calls_for_many)
    for _, run in ipairs({ few, many }) do
      assert.equal(0, run:command("cancel").code)
      assert.equal(run.trials, run:json("status").counts.cancelled)
      assert.same({}, run:queue())
      assert.is_true(#run:lines("calls") < 20)
    end
  end)

  it("stops, with nothing lost, when sbatch keeps failing in unknown words", function()
    assert.matches("the gateway is sad", hopeless:finish(3).stderr)
    hopeless:shell("touch mended")
    hopeless:resume():finish(0)
    hopeless:verify()
  end)

  describe("under MaxSubmitJobs", function()
    lazy_teardown(function()
      limit_submissions(-1)
    end)

    it("feeds the queue as it empties", function()
      limit_submissions(3)
      local run = ordeal.new({ trials = 7 })
      run:start():finish(0)
      run:verify()
    end)

    it("says what a detached run left over, for later passes to submit", function()
      limit_submissions(3)
      local run = ordeal.new({ trials = 5, hold = { 1, 2, 3 } })
      assert.matches("2 left over", run:start("--detach"):finish(0).stderr)
      assert.matches("2 left over", run:resume("--detach"):finish(0).stderr)
      for id = 1, 3 do
        run:release(id)
      end
      run:await_empty_queue()
      run:resume("--detach"):finish(0)
      run:verify()
    end)
  end)
end)
