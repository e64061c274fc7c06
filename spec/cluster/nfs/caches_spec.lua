-- A login node that remembers what it has seen of the run folder for as long as NFS allows.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local guests = require "spec.support.guests"
local ordeal = require "spec.support.ordeal"
local sandbox = require "spec.support.sandbox"

local function on_head(run, verb, ...)
  local guest = run.box.guest
  run.box.guest = nil
  local result = run:command(verb, ...)
  run.box.guest = guest
  return result
end

cluster.describe("with attributes that are cached for an hour #slow", function()
  lazy_setup(function()
    guests.boot_login("actimeo=3600")
  end)
  lazy_teardown(ordeal.remove_all)

  it("a file that was absent or short is seen as it is now", function()
    local run = ordeal.new({ trials = 3, hold = { 1 }, recipe = { max_parallel = 1 } }):start()
    run:await_start(1)
    guests.run("login", "cd %s/trials; ls -l 1.1; ! ls 1.1/.status 2.1 3.1", run.dir)
    run:release(1)
    run:finish(0)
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
