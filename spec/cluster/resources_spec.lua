-- Every kind of step gets the right CPUs, GPUs, memory and tasks, however the job asked for them.
local cluster = require "spec.support.cluster"
local runs = require "spec.job.runs"

-- Each row asks for both GPU nodes, which have two GPUs each. What a step gets is written as
-- CPUS:GPUS. `node` is all that the job has on a node, `tasks` is what those of `run` see there,
-- and `one` is what a step gets that `on` places, if that is not the whole node.
local CORE = {
  {
    "tasks_per_node = 2, gpus_per_task = 1",
    node = "2:0,1",
    tasks = "2:0 2:1",
    one = "2:0",
  },
  { 'gpus_per_node = 2, sbatch = { "--cpus-per-gpu=2" }', node = "4:0,1", tasks = "4:0,1" },
  { 'gres = "gpu:2", sbatch = { "--ntasks-per-gpu=1" }', node = "2:0,1", tasks = "2:0 2:1" },
  { "tasks_per_node = 1, cpus_per_node = 4", node = "4:", tasks = "4:" },
}

local OTHERS = {
  { "", node = "1:", tasks = "1:" },
  { "tasks_per_node = 2, cpus_per_task = 2", node = "4:", tasks = "4: 4:", one = "2:" },
  { "tasks_per_node = 2, gpus_per_node = 2", node = "2:0,1", tasks = "2:0,1 2:0,1" },
  { "gpus_per_node = 1, exclusive = true", node = "20:0", tasks = "20:0" },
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
  { 'cpus_per_task = 2, sbatch = { "--ntasks-per-socket=1" }', node = "2:", tasks = "2:" },
  { 'tasks = 4, sbatch = { "--ntasks-per-socket=1" }', node = "2:", tasks = "2: 2:" },
  { 'tasks_per_node = 2, sbatch = { "--hint=nomultithread" }', node = "2:", tasks = "2: 2:" },
  { 'tasks_per_node = 2, sbatch = { "--distribution=cyclic" }', node = "2:", tasks = "2: 2:" },
  { 'tasks_per_node = 3, sbatch = { "--overcommit" }', node = "1:", tasks = "1: 1: 1:" },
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

local PLACED = {
  each = { "gpu01", "gpu02" },
  first = { "gpu01" },
  last = { "gpu02" },
  rest = { "gpu02" },
}

local function report(step)
  local amounts = "$SLURM_CPUS_ON_NODE:$CUDA_VISIBLE_DEVICES $SLURM_MEM_PER_NODE/$SLURM_MEM_PER_CPU"
  return ("echo %s@$SLURMD_NODENAME %s"):format(step, amounts)
end

local function placements(row)
  return row.is_total and { "each", "first" } or { "each", "first", "last", "rest" }
end

local function fields_of(row, nodes)
  local steps = {}
  for index, on in ipairs(placements(row)) do
    -- With arguments for srun, a step on the first node is started by srun too.
    steps[index] = ('{ run = %q, on = %q, srun_args = { "--quiet" } }'):format(report(on), on)
  end
  local service = 'services = { s = { run = %q, on = "each", ready = { log = "@" } } },'
  return table.concat({
    ('nodes = { { partition = "gpu", %s, %s } },'):format(nodes, row[1]),
    ("setup = { %s },"):format(table.concat(steps, ", ")),
    ("run = %q, record = { r = %q },"):format(report("run"), report("record")),
    'timeout = "90s", teardown = "ls {{job.scratch}}",',
    row.is_total and "" or service:format(report("service") .. "; exec sleep 600"),
  }, "\n")
end

local function expected(row)
  local amounts = {}
  for _, host in ipairs(PLACED.each) do
    amounts["run@" .. host], amounts["record@" .. host] = row.tasks, row.node
    amounts["service@" .. host] = not row.is_total and row.node or nil
  end
  for _, on in ipairs(placements(row)) do
    for _, host in ipairs(PLACED[on]) do
      amounts[on .. "@" .. host] = row.one or row.node
    end
  end
  return amounts
end

local function observed(run, trial, memory)
  local output, amounts = "", {}
  for _, name in ipairs({
    "stdout",
    "setup.log",
    ".started",
    "service.s.log",
    "service.s.gpu02.log",
  }) do
    output = output .. (run:read(trial, name) or "")
  end
  for _, line in ipairs(runs.lines(output)) do
    local step, amount, its_memory = line:match("(%a+@gpu%d+) (%S+) (%S+)$")
    if step then
      amounts[step] = amounts[step] and amounts[step] .. " " .. amount or amount
      assert.equal(memory or its_memory, its_memory, line)
    end
  end
  return amounts
end

local function check_rows(rows, nodes, more)
  local box

  lazy_setup(function()
    box = cluster.sandbox()
  end)

  lazy_teardown(function()
    box:remove()
  end)

  for _, row in ipairs(rows) do
    it("are right with { " .. row[1] .. " }", function()
      local run = runs.start(box, more .. fields_of(row, nodes))
      if cluster.release() < (row.since or "") then
        assert.equal("rejected", run:trials()[1].reason)
        return
      end
      for _, trial in ipairs(run:passed()) do
        assert.same(expected(row), observed(run, trial, row.memory))
      end
    end)
  end
end

cluster.describe("the resources of each step #24.11", function()
  check_rows(CORE, "count = 2", "")
end)

cluster.describe("the resources of each step, for other requests #slow", function()
  check_rows(OTHERS, "count = 2", "")
end)

cluster.describe("the resources of each step in a pack #slow", function()
  check_rows(CORE, 'pairs = "all"', "pack = 2, params = { n = { 1, 2 } },")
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
