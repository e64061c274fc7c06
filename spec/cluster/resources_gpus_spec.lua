local cluster = require "spec.support.cluster"
local step_resources = require "spec.cluster.step_resources"

local ROWS = {
  { "tasks_per_node = 2, gpus_per_node = 2", node = "2:0,1", tasks = "2:0,1 2:0,1" },
  { "gpus_per_node = 1, exclusive = true", node = "20:0", tasks = "20:0" },
  {
    "cpus_per_node = 6, tasks_per_node = 2, gpus_per_task = 1",
    node = "6:0,1",
    tasks = "6:0 6:1",
    one = "6:0",
  },
  { 'gpus_per_node = 2, sbatch = { "--mem-per-gpu=100M" }', node = "1:0,1", tasks = "1:0,1" },
  {
    'gpus_per_node = 2, sbatch = { "--ntasks-per-gpu=2" }',
    node = "4:0,1",
    tasks = "4:0 4:0 4:1 4:1",
  },
  {
    'gres = "gpu:2", cpus_per_task = 2, sbatch = { "--ntasks-per-gpu=1" }',
    node = "4:0,1",
    tasks = "4:0 4:1",
    one = "2:0,1",
  },
  {
    'tasks_per_node = 2, sbatch = { "--tres-per-task=cpu=2,gres/gpu=1" }',
    node = "4:0,1",
    tasks = "4:0 4:1",
    one = "2:0",
    since = "23.11",
  },
  -- With a total of GPUs, only Slurm knows each node's, so no service and no "last" is allowed.
  { "gpus = 4", node = "1:0,1", tasks = "1:0,1", is_total = true },
  {
    "gpus = 4, gpus_per_task = 1",
    node = "2:0,1",
    tasks = "2:0 2:1",
    one = "2:0",
    is_total = true,
  },
  {
    "tasks = 4, gpus_per_task = 1",
    node = "2:0,1",
    tasks = "2:0 2:1",
    one = "2:0",
    is_total = true,
  },
  { 'gpus = 4, sbatch = { "--cpus-per-gpu=2" }', node = "4:0,1", tasks = "4:0,1", is_total = true },
  {
    'gpus = 4, sbatch = { "--ntasks-per-gpu=1" }',
    node = "2:0,1",
    tasks = "2:0 2:1",
    is_total = true,
  },
  {
    'tasks = 4, sbatch = { "--ntasks-per-gpu=1" }',
    node = "2:0,1",
    tasks = "2:0 2:1",
    is_total = true,
  },
}

cluster.describe("the resources of each step, in a job with GPUs, #slow", function()
  step_resources.check(it, ROWS, "count = 2", "")
end)
