-- A login node and a compute node whose clocks are not the controller's.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local guests = require "spec.support.guests"
local ordeal = require "spec.support.ordeal"
local runs = require "spec.job.runs"

cluster.describe("with clocks of their own #slow", function()
  lazy_setup(function()
    guests.boot_login()
    guests.boot_node("gpu02")
  end)
  lazy_teardown(ordeal.remove_all)

  it("`silence` hears a rank on another client, and orders it rightly", function()
    guests.step_clock("gpu02", -150)
    finally(function()
      guests.step_clock("gpu02", 150)
    end)
    local trial = runs.trials(
      cluster.sandbox(),
      [=[
      silence = "15s", resources = { nodelist = "gpu01,gpu02" },
      run = [[echo up; [ {{job.rank}} = 0 ] || for i in {1..30}; do sleep 1; printf .; done
        sleep 600]],
    ]=]
    )[1]
    assert.matches("; rank 0 on gpu01 fell silent first, [34]%ds before the rest$", trial.message)
  end)

  for _, skew in ipairs({ 150, -150 }) do
    describe(("a login node that is %d s ahead"):format(skew), function()
      lazy_setup(function()
        guests.step_clock("login", skew)
      end)
      lazy_teardown(function()
        guests.step_clock("login", -skew)
      end)

      it("leaves a driver elsewhere alone, and can have it cancel", function()
        local run = ordeal.new({ trials = 2, hold = { 1, 2 } })
        local guest = run.box.guest
        run.box.guest = nil
        run:start():await_start(1)
        run:await_start(2)
        run.box.guest = guest
        assert.equal("head", run:json("status").driver.host)
        assert.matches("driven by process %d+ on head", run:command("resume").stderr)
        assert.equal(0, run:command("cancel", "--only", "n == 2").code)
        run:release(1)
        run:finish(1)
        run:verify({ [2] = ordeal.CANCELLED })
      end)

      it("makes runs whose order against those of another host is right", function()
        local box = ordeal.new({}).box
        local guest = box.guest
        for _, name in ipairs({ "a", "b", "c" }) do
          box.guest = name == "b" and guest or nil
          box:write(name .. ".lua", 'return { run = "true" }')
          assert.equal(0, box:tidemark("run", name .. ".lua", "--backend", "local").code)
        end
        assert.matches("/a%-.*/b%-.*/c%-", box:tidemark("runs", "--format", "paths").stdout)
      end)

      it("finds in the accounting a job that has just ended", function()
        local wrappers = { squeue = '[[ -e forgotten ]] || exec squeue "$@"' }
        local recipe = { resources = { sbatch = { "--begin=now+600" } } }
        local run = ordeal.new({ recipe = recipe, wrappers = wrappers }):detach()
        admin.run("touch %s; scancel -u alice", run.box:path("forgotten"))
        run:verify({ ordeal.CANCELLED_UNSTARTED })
      end)
    end)
  end

  -- Slurm's own credentials expire on a node that is 120 s ahead.
  for _, skew in ipairs({ 100, -150 }) do
    it(("a node that is %d s ahead has a cancelled pack judged rightly"):format(skew), function()
      guests.step_clock("gpu02", skew)
      finally(function()
        guests.step_clock("gpu02", -skew)
      end)
      local recipe = { pack = 3, resources = { nodelist = "gpu02" } }
      local run = ordeal.new({ trials = 3, hold = { 2 }, recipe = recipe }):detach()
      admin.run("scancel %s", run:await_start(2).job)
      run:await_empty_queue()
      run:verify({ [2] = ordeal.CANCELLED, [3] = ordeal.CANCELLED_UNSTARTED })
    end)
  end

  it("a step of the clock does not shorten the wait for late files", function()
    local run = ordeal.new({ patience = { output = "100s" } }):detach()
    run:await_empty_queue()
    admin.run("cd %s/trials/1.1; mv .status late", run.dir)
    assert.is_false(run:json("status").finished)
    guests.step_clock("login", 200)
    local later = run:json("status")
    guests.step_clock("login", -200)
    assert.is_false(later.finished)
    admin.run("cd %s/trials/1.1; mv late .status", run.dir)
    run:verify()
  end)
end)
