local cluster = require "spec.support.cluster"
local runs = require "spec.job.runs"
local step_resources = require "spec.cluster.step_resources"

cluster.describe("the resources of each step #24.11", function()
  step_resources.check(it, step_resources.CORE, "count = 2", "")
end)

cluster.describe("the resources of a job #24.11", function()
  local box

  lazy_setup(function()
    box = cluster.sandbox()
  end)

  lazy_teardown(function()
    box:remove()
  end)

  it("gives one task the CPUs of cpus_per_node, and no cpus_per_task", function()
    local fields = [[
      resources = { tasks = 1, cpus_per_node = 4 },
      run = "echo $SLURM_CPUS_ON_NODE ${SLURM_CPUS_PER_TASK-unset}",
    ]]
    assert.equal("4 unset\n", runs.passed(box, fields)[1].stdout)
  end)

  it("never passes on fewer CPUs than cpus_per_node", function()
    local fields = [[
      resources = { count = 1, tasks = 3, cpus_per_node = 4 },
      run = "echo $SLURM_CPUS_ON_NODE",
    ]]
    local trial = runs.trials(box, fields)[1]
    if cluster.release() == "22.05" then
      assert.same({ "passed", "4\n4\n4\n" }, { trial.status, trial.stdout })
    else
      assert.same({ "failed", "" }, { trial.status, trial.stdout })
      assert.matches("cpus_per_node is 4, but a node got 3.*cpus_per_task", trial.message)
    end
  end)

  it("binds a GPU to each task if the GPUs have a type", function()
    local fields = [[
      resources = { count = 1, tasks = 2, gpus_per_task = "a100:1" },
      run = "echo gpu $CUDA_VISIBLE_DEVICES",
    ]]
    assert.same({ "gpu 0", "gpu 1" }, runs.lines(runs.passed(box, fields)[1].stdout))
  end)
end)
