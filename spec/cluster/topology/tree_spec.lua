-- A cluster with topology/tree, and one leaf switch each for the CPU nodes and the GPU nodes.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local runs = require "spec.job.runs"

local ADDRESSES = 'run = "echo $SLURM_TOPOLOGY_ADDR",'

cluster.describe("a run under a tree of switches", function()
  local box

  lazy_setup(function()
    admin.use_topology()
    box = cluster.sandbox()
  end)

  lazy_teardown(function()
    box:remove()
  end)

  it("can ask for one leaf switch", function()
    local fields = [[
      resources = { count = 2, partition = "gpu", sbatch = { switches = 1 } },
      setup = "scontrol show job $SLURM_JOB_ID",
    ]]
    local run = runs.start(box, ADDRESSES .. fields)
    local trial = run:passed()[1]
    assert.matches("%sSwitches=1@", run:read(trial, "setup.log"))
    assert.same({ "spine.gpu-leaf.gpu01", "spine.gpu-leaf.gpu02" }, runs.lines(trial.stdout))
  end)

  for _, pack in ipairs({ false, true }) do
    it(("runs pairs within and across switches (pack: %s)"):format(pack), function()
      local fields = ('nodes = { { pairs = "ring" } }, pack = %s'):format(pack)
      local seen = {}
      for index, trial in ipairs(runs.passed(box, ADDRESSES .. fields)) do
        seen[index] = table.concat(runs.lines(trial.stdout), " "):gsub("spine%.", "")
      end
      table.sort(seen)
      assert.same({
        "cpu-leaf.cpu01 cpu-leaf.cpu02",
        "cpu-leaf.cpu01 gpu-leaf.gpu02",
        "cpu-leaf.cpu02 gpu-leaf.gpu01",
        "gpu-leaf.gpu01 gpu-leaf.gpu02",
      }, seen)
    end)
  end

  local function groups_run(entry)
    local fields, seen = ('run = "hostname", nodes = { %s }'):format(entry), {}
    for index, trial in ipairs(runs.passed(box, fields)) do
      seen[index] = table.concat(runs.lines(trial.stdout), " ")
    end
    return seen
  end

  it("runs groups within and across switches", function()
    assert.same({ "cpu01 cpu02", "gpu01 gpu02" }, groups_run 'groups = "all", within = "switch"')
    assert.same({ "cpu01 gpu01", "cpu02 gpu02" }, groups_run 'groups = 2, across = "switch"')
  end)

  it("takes blocks for switches, and refuses `within` with neither", function()
    if cluster.release() >= "23.11" then
      local blocks = "BlockName=a Nodes=cpu01,gpu01\nBlockName=b Nodes=cpu02,gpu02\nBlockSizes=2,4"
      admin.run("echo '%s' >%s/topology.conf", blocks, cluster.dir)
      admin.configure({ TopologyPlugin = "topology/block" })
      assert.same({ "cpu01 gpu01", "cpu02 gpu02" }, groups_run 'groups = 2, within = "switch"')
    end
    admin.configure({ TopologyPlugin = false })
    local run = runs.start(box, 'run = "true", nodes = { groups = 2, within = "switch" }')
    assert.matches("nodes.within: neither Slurm", run:wait().stderr)
    assert.is_false(box:exists(run.dir))
  end)
end)
