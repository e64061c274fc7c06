-- Faults of the driver and of its disk, and cancelling with and without a driver.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local core = require "tidemark.core"
local ordeal = require "spec.support.ordeal"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"

local function await_file(run, name)
  sandbox.await(name, function()
    return run.box:exists(name)
  end)
end

cluster.describe("the driver", function()
  lazy_teardown(ordeal.remove_all)

  for seed, pack in ipairs({ false, 2 }) do
    it(("is killed at seeded moments and resumed at once (pack: %s)"):format(pack), function()
      math.randomseed(seed)
      -- Slow around the real call, so that many kills fall just before and after it.
      local sbatch = 'sleep 0.05; sbatch "$@"; sleep 0.05'
      local recipe = { pack = pack, max_parallel = 3 }
      local run = ordeal.new({ trials = 12, recipe = recipe, wrappers = { sbatch = sbatch } })
      await_file(run:start(), "run/run.json")
      -- Programs are several times slower on a guest.
      local kills, longest_life = 0, run.box.guest and 3 or 0.4
      repeat
        core.process.wait({ run.driver }, math.random() * longest_life)
        if not run.driver:result() then
          run:signal("KILL")
        end
        local was_killed = sandbox.finish(run.driver).signal ~= nil
        kills = kills + 1
        run:resume()
      until not was_killed or kills == 30
      run:finish(0)
      run:verify()
      assert.is_true(kills > 3)
    end)
  end

  it("has submitted nothing if it is killed while it makes the folder", function()
    local run = ordeal.new({ trials = 20000 })
    await_file(run:start(), "run/scripts")
    run:signal("KILL")
    run:finish(137)
    assert.matches("half made, before anything was submitted", run:resume():finish(2).stderr)
    assert.equal("", admin.run("squeue -h"))
  end)

  it("leaves its jobs running on a hangup, and shuts a second driver out until then", function()
    local run = ordeal.new({ trials = 2, hold = { 1 } }):start()
    run:await_start(1)
    local rival = run:command("resume")
    assert.equal(3, rival.code)
    assert.matches("being driven by process " .. run.box:pid(run.driver), rival.stderr)
    run:signal("HUP")
    assert.matches("its jobs stay with Slurm", run:finish(130).stderr)
    run:release(1)
    run:resume():finish(0)
    run:verify()
  end)

  it("gives way to one on another host once its heartbeat has stopped", function()
    local run = ordeal.new({ trials = 2, hold = { 1 }, recipe = { max_parallel = 1 } }):start()
    run:await_start(1)
    local elsewhere = "cd %s; nsenter --uts --target $(<%s/run/cpu01.pid) "
      .. "setpriv --reuid=alice --regid=alice --init-groups %s resume run 2>&1 || echo exit $?"
    elsewhere = elsewhere:format(run.box.dir, cluster.dir, run.box.program)
    local refusal = ("driven by process %%d+ on %s.*exit 3"):format(run.box.guest or "head")
    assert.matches(refusal, admin.run("%s", elsewhere))
    run:signal("STOP")
    run:shell("touch --no-create --date='1 hour ago' %s/drivers/*/owner", run.dir)
    run:release(1)
    assert.matches("2 passed", admin.run("%s", elsewhere))
    run:signal("CONT")
    assert.matches("another driver has taken this run over", run:finish(3).stderr)
    run:verify()
  end)

  it("goes on from a journal whose last line is torn", function()
    local run = ordeal.new({ trials = 2 }):detach()
    run:shell("truncate --size=-9 %s/drivers/0002/journal.jsonl", run.dir)
    run:resume():finish(0)
    run:verify()
  end)

  describe("on a full disk", function()
    local disk = cluster.small_disk
    local function fill()
      admin.run("! cat /dev/zero >%s/filler", disk)
    end
    local function clear()
      admin.run("rm -f %s/filler", disk)
    end
    after_each(clear)

    it("stops with the cause, and goes on when there is room", function()
      local run = ordeal.new({ trials = 2, dir = disk .. "/driver" }):detach()
      run:await_empty_queue()
      fill()
      assert.matches("No space left on device", run:resume():finish(3).stderr)
      assert.equal(2, run:json("status").counts.passed)
      clear()
      run:resume():finish(0)
      run:verify()
    end)

    it("does not pass a job that could not write", function()
      local script = "exec 2>/dev/null"
      local run = ordeal.new({ hold = { 1 }, script = script, dir = disk .. "/job" }):detach()
      run:await_start(1)
      fill()
      run:release(1)
      run:await_empty_queue()
      clear()
      run:verify({ ordeal.failed("lost", { says = "is the disk full" }) })
    end)

    it("does not pass a job whose output was dropped, though its status fits", function()
      local box = cluster.sandbox()
      local fields = [[run = "seq -f 'step %%.0f done' 2000000", teardown = "rm %s/filler"]]
      admin.run("head -c 200K /dev/zero >%s/filler; chown alice %s/filler", disk, disk)
      local trial = runs.trials(box, fields:format(disk), { dir = disk .. "/dropped" })[1]
      admin.run("rm -r %s/dropped", disk)
      box:remove()
      assert.same({ "failed", "output" }, { trial.status, trial.reason })
    end)

    it("still cancels jobs", function()
      local run = ordeal.new({ hold = { 1 }, dir = disk .. "/cancel" }):detach()
      run:await_start(1)
      assert.same({ admin.run("squeue -h -o %%F | sort -u") }, run:json("status").jobs)
      fill()
      local result = run:command("cancel")
      assert.equal(3, result.code)
      assert.matches("No space left on device", result.stderr)
      run:await_empty_queue(nil, 20)
      clear()
      run:verify({ ordeal.CANCELLED })
    end)
  end)

  describe("and cancel:", function()
    local FATES = { [2] = ordeal.CANCELLED, [3] = ordeal.CANCELLED_UNSTARTED }

    local function in_turn()
      return ordeal.new({ trials = 3, hold = { 2 }, recipe = { max_parallel = 1 } })
    end

    it("none is needed", function()
      local run = in_turn():detach()
      run:await_start(2)
      assert.equal(0, run:command("cancel").code)
      run:verify(FATES)
    end)

    it("a live one takes the request, and the rest of a pack goes on", function()
      local run = ordeal.new({ trials = 3, hold = { 2 }, recipe = { pack = 3 } }):start()
      run:await_start(2)
      assert.equal(0, run:command("cancel", "--only", "n == 2").code)
      run:finish(1)
      run:verify({ [2] = ordeal.CANCELLED })
    end)

    it("a suspended one does not keep the jobs alive", function()
      local run = in_turn():start()
      run:await_start(2)
      run:signal("STOP")
      local result = run:command("cancel")
      assert.equal(0, result.code, result.stderr)
      assert.matches("does not answer", result.stderr)
      run:await_empty_queue(nil, 20)
      run:signal("CONT")
      run:finish(1)
      run:verify(FATES)
    end)
  end)
end)
