-- A login node and a compute node whose clocks are not the controller's, and which cache what they
-- have seen of the run folder for as long as NFS allows.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local guests = require "spec.support.guests"
local ordeal = require "spec.support.ordeal"
local sandbox = require "spec.support.sandbox"

local LONG_CACHE = "actimeo=3600"

local function on_head(run, verb, ...)
  local guest = run.box.guest
  run.box.guest = nil
  local result = run:command(verb, ...)
  run.box.guest = guest
  return result
end

cluster.describe("with clocks and caches of their own #slow", function()
  lazy_setup(function()
    guests.boot_login(LONG_CACHE)
    guests.boot_node("gpu02", LONG_CACHE)
  end)
  lazy_teardown(ordeal.remove_all)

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

  it("a file that was absent or short is seen as it is now", function()
    local run = ordeal.new({ trials = 3, hold = { 1 }, recipe = { max_parallel = 1 } }):start()
    run:await_start(1)
    guests.run("login", "cd %s/trials; ls -l 1.1; ! ls 1.1/.status 2.1 3.1", run.dir)
    run:release(1)
    run:finish(0)
    run:verify()
  end)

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

  it("a driver notices that it was replaced from another host", function()
    local run = ordeal.new({ trials = 2, hold = { 1 }, recipe = { max_parallel = 1 } }):start()
    run:await_start(1)
    run:signal("STOP")
    assert.matches("does not answer", on_head(run, "cancel", "--only", "n == 2").stderr)
    run:release(1)
    assert.matches("is silent; it is replaced", on_head(run, "resume").stderr)
    run:signal("CONT")
    assert.matches("another driver has taken this run over", run:finish(3).stderr)
    run:verify({ [2] = ordeal.CANCELLED_UNSTARTED })
  end)

  it("a driver notices that another host has deleted its folder", function()
    local run = ordeal.new({ recipe = { resources = { sbatch = { "--hold" } } } }):start()
    sandbox.await("its job", function()
      return (run.box:read("run/drivers/0002/journal.jsonl") or ""):find('"accept"')
    end)
    admin.run("rm -r %s", run.dir)
    assert.matches("was deleted or moved; its jobs were cancelled", run:finish(3).stderr)
    assert.equal("", admin.run("squeue -h -t pending"))
  end)
end)
