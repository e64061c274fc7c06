-- Checks that every kind of step gets the right CPUs, GPUs, memory and tasks.
--
-- Each row asks for both GPU nodes, which have two GPUs each. What a step gets is written as
-- CPUS:GPUS. `node` is all that the job has on a node, `tasks` is what those of `run` see there,
-- and `one` is what a step gets that `on` places, if that is not the whole node.
local assert = require "luassert"
local cluster = require "spec.support.cluster"
local runs = require "spec.job.runs"

local M = {}

M.CORE = {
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

-- Declares a spec for each row, with the calling block's own `it`.
function M.check(it, rows, nodes, more)
  for _, row in ipairs(rows) do
    it("are right with { " .. row[1] .. " }", function()
      local box = cluster.sandbox()
      local _ <close> = setmetatable({}, {
        __close = function()
          box:remove()
        end,
      })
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

return M
