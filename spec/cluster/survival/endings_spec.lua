-- However a driver ends, no job is left, or the user is shown its id.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local ordeal = require "spec.support.ordeal"
local sandbox = require "spec.support.sandbox"
local text = require "tidemark.util.text"

local HELD = { resources = { sbatch = { "--hold" } } }

local AWAIT_GO = "touch waits; until [[ -e go ]]; do sleep 0.1; done"
local ANSWERS_LATE = 'sbatch "$@" >id; ' .. AWAIT_GO .. "; cat id"
local ARRIVES_LATE = AWAIT_GO .. '; sbatch "$@" | tee id'
local TIMED_OUT = "echo 'sbatch: error: Batch job submission failed: Socket timed out' >&2; exit 1"

local RENAMING_PLUGIN = [[
function slurm_job_submit(job)
  job.name, job.comment = "renamed", "rewritten"
  return slurm.SUCCESS
end
function slurm_job_modify() return slurm.SUCCESS end
]]

local function await_file(run, name)
  return sandbox.await(name, function()
    return run.box:read(name)
  end)
end

-- The jobs are found by their folder, since they may have been renamed.
local function live_jobs(run)
  local listing = admin.run("squeue -h -t pending,running -o '%%F %%Z'")
  local ids = {}
  for _, line in ipairs(text.split(listing, "\n")) do
    ids[#ids + 1] = line:find(run.dir, 1, true) and line:match("%d+") or nil
  end
  return ids
end

local function await_job(run)
  return sandbox.await("a job in the journal", function()
    return (run.box:read("run/drivers/0002/journal.jsonl") or ""):match('"id":"(%d+)"')
  end)
end

local function assert_shows(id, said)
  assert.matches("[:,] " .. id .. "%f[%D]", said)
end

local function inside_sbatch(sbatch, recipe)
  local run = ordeal.new({ trials = 2, recipe = recipe or HELD, wrappers = { sbatch = sbatch } })
  await_file(run:start(), "waits")
  return run
end

-- These hold whether or not the site renames jobs.
local function lacking_ids()
  it("is cancelled while the driver is suspended inside sbatch", function()
    local run = inside_sbatch(ANSWERS_LATE)
    run:signal("STOP")
    local result = run:command("cancel")
    assert.equal(0, result.code, result.stderr)
    assert.same({}, live_jobs(run))
    run:shell("touch go")
    run:signal("CONT")
    run:finish(1)
    run:verify({ ordeal.CANCELLED_UNSTARTED, ordeal.CANCELLED_UNSTARTED })
  end)

  it("is shown after Ctrl-C inside sbatch", function()
    local run = inside_sbatch(ANSWERS_LATE)
    run:signal("INT")
    assert_shows(run.box:read("id"):match("%d+"), run:finish(130).stderr)
    assert.equal(0, run:command("cancel").code)
    assert.same({}, live_jobs(run))
  end)

  it("is adopted after sbatch has timed out", function()
    local sbatch = 'echo >>calls; sbatch "$@" >/dev/null; ' .. TIMED_OUT
    local run = ordeal.new({ trials = 2, recipe = { retries = 1 }, wrappers = { sbatch = sbatch } })
    run:start():finish(0)
    run:verify()
    assert.equal("\n", run.box:read("calls"))
  end)

  it("is announced if it may still arrive, and removed if it has", function()
    local sbatch = [[mkdir once 2>/dev/null || exec sbatch "$@"
      cat >job.sh; printf '%q ' "$@" >flags; ]] .. TIMED_OUT
    local run = ordeal.new({ wrappers = { sbatch = sbatch } })
    assert.matches("sbatch gave no answer for the job recipe%-", run:start():finish(0).stderr)
    run.box:run({ "bash", "-c", 'eval "sbatch --hold $(<flags) job.sh"' })
    assert.equal(1, #live_jobs(run))
    assert.equal(0, run:command("cancel").code)
    assert.same({}, live_jobs(run))
    run:verify()
  end)
end

cluster.describe("a run's job #24.11", function()
  lazy_teardown(ordeal.remove_all)

  it("is shown after a signal, and on detaching", function()
    local run = ordeal.new({ recipe = HELD }):start()
    local id = await_job(run)
    run:signal("TERM")
    assert_shows(id, run:finish(130).stderr)
    assert_shows(id, run:resume("--detach"):finish(0).stderr)
  end)

  it("is shown to a Lua program, even after a bug in the driver", function()
    local run = ordeal.new({ recipe = HELD }):detach()
    local code = [[require("tidemark.backend.slurm.polling").new(0).__index.is_due = function()
      %s end; local _, message = tm.open("run"):wait(); print(message)]]
    local raise = 'require("tidemark.util.problem").raise("EIO", "bad luck")'
    assert_shows(await_job(run), run.box:tidemark("-e", code:format(raise)).stdout)
    assert_shows(await_job(run), run.box:tidemark("-e", code:format('error("a bug")')).stderr)
  end)

  it("is shown by status if it was requeued after its verdict", function()
    local run = ordeal.new({ hold = { 1 } }):detach()
    local id = run:await_start(1).job
    admin.run("scontrol update jobid=%s requeue=1; scontrol requeue %s", id, id)
    local status = sandbox.await("the verdict", function()
      local seen = run:json("status")
      return seen.finished and seen
    end)
    assert_shows(id, status.notes[1])
    sandbox.await("the job to be pending again", function()
      return live_jobs(run)[1]
    end)
    assert.equal(0, run:command("cancel").code)
    assert.same({}, live_jobs(run))
  end)

  it("is shown if scancel fails", function()
    local scancel = "echo 'scancel: error: Access denied' >&2; exit 1"
    local run = ordeal.new({ recipe = HELD, wrappers = { scancel = scancel } }):start()
    local id = await_job(run)
    run:signal("STOP")
    local result = run:command("cancel")
    assert.equal(3, result.code)
    assert_shows(id, result.stderr)
    run:shell("rm -r %s", run.dir)
    run:signal("CONT")
    assert.matches("Access denied.*scancel " .. id, run:finish(3).stderr)
  end)

  for name, command in pairs({
    deleted = "rm -r $run",
    moved = "mv $run $run.moved",
    ["replaced by another"] = "cp -a $run $run.new; rm -r $run; mv $run.new $run; "
      .. "echo {} >$run/drivers/0002/owner",
  }) do
    it("is cancelled if its folder is " .. name, function()
      local run = ordeal.new({ recipe = HELD }):start()
      local id = await_job(run)
      run:signal("STOP")
      run:shell("run=%s; %s", run.dir, command)
      run:signal("CONT")
      local said = run:finish(3).stderr
      assert.matches("was deleted or moved; its jobs were cancelled: " .. id, said)
      assert.same({}, live_jobs(run))
    end)
  end

  it("runs nothing of another run that has taken its folder's place", function()
    local run = ordeal.new({ recipe = HELD }):detach()
    local old = await_job(run)
    run:shell("rm -r %s", run.dir)
    local new = await_job(run:detach())
    admin.run("scontrol release %s", old)
    sandbox.await("the old job's end", function()
      return #live_jobs(run) == 1
    end)
    admin.run("scontrol release %s", new)
    run:verify()
    assert.equal(new, run:await_start(1).job)
  end)

  it("is cancelled although the journal is damaged", function()
    local run = ordeal.new({ recipe = HELD }):detach()
    local id = await_job(run)
    run:shell("sed -i '1s/^/x/' %s/drivers/0002/journal.jsonl", run.dir)
    assert.matches("damaged.*its jobs were cancelled: " .. id, run:command("cancel").stderr)
    assert.same({}, live_jobs(run))
  end)

  it("is not called cancelled while its sbatch is on its way #slow", function()
    local run = inside_sbatch(ARRIVES_LATE, {})
    run:signal("STOP")
    local result = run:command("cancel")
    assert.equal(3, result.code)
    assert.matches("perhaps one named recipe%-", result.stderr)
    run:shell("touch go")
    sandbox.await("the job to come and go", function()
      return (run.box:read("id") or ""):find("%d") and #live_jobs(run) == 0
    end)
    run:signal("CONT")
    run:finish(1)
    run:verify({ ordeal.CANCELLED_UNSTARTED, ordeal.CANCELLED_UNSTARTED })
  end)

  lacking_ids()

  describe("of a member with until_done", function()
    local SUITE = [[return tm.suite {
      { id = "load", until_done = "measure", recipe = { run = "sleep 600" } },
      { id = "measure", after_start = "load", recipe = { run = { "bash", %q }, %s } },
      { id = "last", after_end = { "load" }, recipe = { run = "true" } },
    }]]

    local function without_driver(fields)
      local run = ordeal.new({ hold = { 2 } })
      run.box:write("recipe.lua", SUITE:format(run.box:path("benchmark"), fields))
      run:start():await_start(2)
      await_job(run)
      return run
    end

    local function kill_once_told(run)
      sandbox.await("the partner's id", function()
        return admin.run("ls %s/logs", run.dir):find("%.until%f[^%w.]")
      end)
      run:signal("KILL")
      run:finish(137)
    end

    local function await_no_jobs(run)
      sandbox.await("the load to end", function()
        return #live_jobs(run) == 0
      end)
    end

    it("ends with its partner, though no driver is alive", function()
      local run = without_driver("")
      kill_once_told(run)
      local note = "'load' (job %s) runs until 'measure' has ended"
      assert.same({ note:format(await_job(run)) }, run:json("status").notes)
      run:release(2)
      await_no_jobs(run)
      run:resume():finish(0)
      local trials = run:json("results").trials
      local fates = { trials[1].reason, trials[1].attempts, trials[2].status, trials[3].status }
      assert.same({ "until_done", 1, "passed", "passed" }, fates)
    end)

    it("ends if its partner is cancelled from outside", function()
      local run = without_driver("")
      kill_once_told(run)
      admin.run("scancel %s", run:await_start(2).job)
      await_no_jobs(run)
    end)

    it("ends with what a driver had submitted, and starts again for the rest", function()
      local run = without_driver("repeats = 2, max_parallel = 1")
      run:signal("HUP")
      run:finish(130)
      assert.matches("not all is submitted; `tidemark resume run`", run:json("status").notes[1])
      run:release(2)
      await_no_jobs(run)
      run:resume():finish(0)
      assert.same({ 3, 1 }, { run:json("status").counts.passed, run:json("status").counts.skipped })
      assert.equal(2, run:json("results").trials[1].attempts)
      assert.same({}, live_jobs(run))
    end)
  end)

  describe("that a submit plugin renames", function()
    lazy_setup(function()
      admin.use_submit_plugin(RENAMING_PLUGIN)
    end)

    it("is followed, extended and priced", function()
      local recipe = { retries = 1, resources = { time = "5m", sbatch = { "--hold" } } }
      local run = ordeal.new({ trials = 2, recipe = recipe, patience = { output = "1s" } }):start()
      local id = await_job(run)
      assert.equal("renamed", admin.run("squeue -h -j %s -o %%j", id))
      assert.equal(2, run:json("status").waiting.JobHeldUser)
      assert.equal(0, run:command("extend", "--by", "5m").code)
      assert.equal("10:00", admin.run("squeue -h -j %s_0 -o %%l", id))
      admin.run("scontrol release %s", id)
      run:finish(0)
      run:verify()
      local journal = run.box:read("run/drivers/0002/journal.jsonl")
      assert.matches('"allocations"', journal)
      assert.is_nil(journal:find('"estimated"'))
    end)

    it("is found in the accounting", function()
      local squeue = '[[ -e forgotten ]] || exec squeue "$@"'
      local run = ordeal.new({ recipe = HELD, wrappers = { squeue = squeue } }):detach()
      local id = await_job(run)
      admin.run("scancel %s", id)
      sandbox.await("the accounting", function()
        return admin.run("sacct -nXP -j %s -o state", id):find("CANCELLED")
      end)
      run:shell("touch forgotten")
      run:verify({ ordeal.CANCELLED_UNSTARTED })
    end)

    lacking_ids()
  end)
end)
