local cluster = require "spec.support.cluster"
local step_resources = require "spec.cluster.step_resources"

local ROWS = {
  { "", node = "1:", tasks = "1:" },
  { "tasks_per_node = 2, cpus_per_task = 2", node = "4:", tasks = "4: 4:", one = "2:" },
  { 'exclusive = "topo"', node = "1:", tasks = "1:", since = "24.05" },
  { 'tasks_per_node = 2, memory = "500M"', node = "2:", tasks = "2: 2:", memory = "500/" },
  { 'tasks_per_node = 2, memory_per_cpu = "50M"', node = "2:", tasks = "2: 2:", memory = "/50" },
  { "cpus_per_node = 4", node = "4:", tasks = "4:" },
  { "cpus_per_node = 4, tasks = 2", node = "4:", tasks = "4:" },
  { "cpus_per_node = 4, tasks_per_node = 2", node = "4:", tasks = "4: 4:" },
  { "cpus_per_node = 4, cpus_per_task = 3", node = "4:", tasks = "3:", one = "3:" },
  {
    "cpus_per_node = 4, cpus_per_task = 2, tasks_per_node = 1",
    node = "4:",
    tasks = "2:",
    one = "2:",
  },
  { 'cpus_per_task = 2, sbatch = { "--ntasks-per-socket=1" }', node = "2:", tasks = "2:" },
  { 'tasks = 4, sbatch = { "--ntasks-per-socket=1" }', node = "2:", tasks = "2: 2:" },
  { 'tasks_per_node = 2, sbatch = { "--hint=nomultithread" }', node = "2:", tasks = "2: 2:" },
  { 'tasks_per_node = 2, sbatch = { "--distribution=cyclic" }', node = "2:", tasks = "2: 2:" },
  { 'tasks_per_node = 3, sbatch = { "--overcommit" }', node = "1:", tasks = "1: 1: 1:" },
}

cluster.describe("the resources of each step, in a job without GPUs, #slow", function()
  step_resources.check(it, ROWS, "count = 2", "")
end)
