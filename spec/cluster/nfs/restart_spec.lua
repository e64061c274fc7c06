-- The NFS server crashes and comes back, under a driver on the login guest and jobs on another.
local cluster = require "spec.support.cluster"
local core = require "tidemark.core"
local guests = require "spec.support.guests"
local ordeal = require "spec.support.ordeal"
local sandbox = require "spec.support.sandbox"

-- The gate is on the node's own disk, so that a trial can end while the server is down.
local GATE = "while [[ $id == 2 && ! -e /scratch/go ]]; do sleep 0.5; done"

local function three_on_guest(pack)
  local recipe = { pack = pack, max_parallel = 1, resources = { nodelist = "gpu02" } }
  local script = "((id != 2)) || touch /scratch/waits.$job; %s; touch /scratch/ended.$job"
  local options = { trials = 3, recipe = recipe, script = script:format(GATE) }
  options.patience = { output = "60s" }
  return ordeal.new(options)
end

local function await_marks(name, runs)
  for _, run in ipairs(runs) do
    local job = run:await_start(2).job
    sandbox.await(("job %s to leave %s"):format(job, name), function()
      return guests.run("gpu02", "ls /scratch"):find(("%s%%.%s%%f[^%%w_]"):format(name, job))
    end, 120)
  end
end

cluster.describe("a restart of the NFS server #slow", function()
  lazy_setup(function()
    guests.boot_login()
    guests.boot_node("gpu02")
  end)
  lazy_teardown(ordeal.remove_all)

  it("loses no trial that ends meanwhile, whether its driver lives or is killed", function()
    local live, packed, killed = three_on_guest(false), three_on_guest(3), three_on_guest(false)
    local runs = { live:start(), packed:start(), killed:start() }
    await_marks("waits", runs)
    local pid = killed.box:pid(killed.driver)

    guests.stop_server()
    guests.run("login", "kill -KILL %d", pid)
    guests.run("gpu02", "touch /scratch/go")
    await_marks("ended", runs)
    guests.start_server()

    killed:finish(137)
    killed:resume()
    for _, run in ipairs(runs) do
      run:finish(0)
      run:verify()
    end
  end)

  it("runs no trial twice, among kills of the driver at seeded moments", function()
    math.randomseed(3)
    local options = { trials = 12, hold = { 12 }, recipe = { max_parallel = 2 } }
    options.patience = { output = "60s" }
    local run = ordeal.new(options):start()
    run:await_start(1)
    for round = 1, 6 do
      core.process.wait({ run.driver }, math.random() * 3)
      if round == 2 then
        guests.stop_server()
        guests.start_server()
      end
      run:signal("KILL")
      sandbox.finish(run.driver)
      run:resume()
    end
    run:release(12)
    run:finish(0)
    run:verify()
  end)
end)
