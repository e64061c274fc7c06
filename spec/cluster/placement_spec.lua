-- Where commands run, and what starts them.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local runs = require "spec.job.runs"

-- Each rank says how many it reached, and where it is. The rank in argv[1] exits with 7.
local MPI_PROGRAM = [[
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (argc > 1 && strtol(argv[1], NULL, 10) == rank)
    return 7;
  int one = 1;
  int ranks = 0;
  MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  printf("%d/%d %s\n", rank, ranks, host);
  return MPI_Finalize();
}
]]

local HANGING_PROGRAM = [[
#include <mpi.h>
#include <unistd.h>
int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 5 && write(1, "step\n", 5) > 0; step++)
    sleep(rank == 2 ? 600 : 1);
  return MPI_Barrier(MPI_COMM_WORLD);
}
]]

-- The nodes share one machine's memory and cores, so ranks talk TCP and do not spin.
local MPI_ENV = {
  OMPI_MCA_pml = "ob1",
  OMPI_MCA_btl = "self,tcp",
  OMPI_MCA_mpi_yield_when_idle = "1",
  OMPI_MCA_hwloc_base_binding_policy = "none",
  OMPI_MCA_rmaps_base_oversubscribe = "1",
  PMIX_MCA_gds = "hash",
}

local SHAPES = [[
  nodes = {
    { label = "plain", count = 2 },
    { label = "cpus", count = 3, tasks_per_node = 2, cpus_per_task = 2 },
    { label = "uneven", count = 2, tasks = 3 },
    { label = "range", count = 2, max_count = 3, tasks_per_node = 2 },
    { label = "gpus", count = 2, gpus = 2 },
    { label = "gpus_per_node", count = 2, gpus_per_node = 1 },
    { label = "gpus_per_task", count = 2, tasks_per_node = 2, gpus_per_task = 1 },
  },
]]

local ONE_TASK_EACH = { plain = true, gpus = true, gpus_per_node = true }

local function count_by_host(output)
  local counts = {}
  for host in output:gmatch("at (%S+)") do
    counts[host] = (counts[host] or 0) + 1
  end
  return counts
end

local function expected_counts(on, trial)
  local hosts, label, counts = trial.nodes.hosts, trial.nodes.label, {}
  for index, host in ipairs(hosts) do
    if on == "tasks" then
      local has_one = ONE_TASK_EACH[label] or label == "uneven" and index == 2
      counts[host] = has_one and 1 or 2
    else
      local chosen = { each = true, first = index == 1, last = index == #hosts, rest = index > 1 }
      counts[host] = chosen[on] and 1 or nil
    end
  end
  return counts
end

local function need_pmix(skip)
  if cluster.release() >= "26.05" and not admin.run("srun --mpi=list 2>&1"):find("pmix") then
    skip("Debian builds this Slurm without PMIx")
  end
end

cluster.describe("placement", function()
  local box

  lazy_setup(function()
    box = cluster.sandbox()
    box:write("ranks.c", MPI_PROGRAM)
    runs.output(box:run({ "mpicc", "ranks.c", "-o", "ranks" }))
  end)

  lazy_teardown(function()
    box:remove()
  end)

  for _, on in ipairs({ "tasks", "each", "first", "last", "rest" }) do
    it(('puts setup, run and teardown on "%s"'):format(on), function()
      local fields = [[
        on = "ON",
        where = function(p)
          return p.nodes.label ~= "gpus" or ("ON" ~= "last" and "ON" ~= "rest")
        end,
        setup = { run = "echo at $(hostname)", on = "ON" },
        run = "echo at $(hostname) cpus=$SLURM_CPUS_PER_TASK gpus=$CUDA_VISIBLE_DEVICES",
        teardown = { run = "echo at $(hostname)", on = "ON" },
      ]]
      local run = runs.start(box, SHAPES .. fields:gsub('"ON"', ("%q"):format(on)))
      for _, trial in ipairs(run:passed()) do
        local label = trial.nodes.label
        for _, name in ipairs({ "setup.log", "stdout", "teardown.log" }) do
          local output = run:read(trial, name)
          assert.same(expected_counts(on, trial), count_by_host(output), label .. ": " .. output)
        end
        assert.equal("", trial.stderr, label)
        for line in trial.stdout:gmatch("[^\n]+") do
          assert.equal(label == "cpus", line:find("cpus=2") ~= nil, line)
          assert.equal(label:find("gpus") ~= nil, line:find("gpus=%d") ~= nil, line)
        end
      end
    end)
  end

  it("starts one task on each node, however many CPUs are spare", function()
    local fields = [[
      nodes = { { partition = "cpu", count = 2, cpus_per_task = 2, exclusive = true } },
      run = "hostname",
    ]]
    assert.same({ "cpu01", "cpu02" }, runs.lines(runs.passed(box, fields)[1].stdout))
  end)

  it("fills in what only the job knows, in commands, env and files", function()
    local run = runs.start(
      box,
      [[
      nodes = { { partition = "cpu", count = 2 } },
      repeats = 2,
      env = { WHO = "{{job.rank}}@{{job.host}}", TRY = "{{trial.id}}.{{trial.attempt}}" },
      files = { facts = "{{job.head}}|{{job.hosts}}|{{trial.repetition}}|{{trial.dir}}" },
      setup = { "printf", "<%s>", "{{job.hosts}}" },
      run = "echo $WHO $TRY {{job.rank}} {{job.host}} {{job.head}} {{trial.repetition}}",
    ]]
    )
    local trial = run:passed()[2]
    local lines = { "0@cpu01 2.1 0 cpu01 cpu01 2", "1@cpu02 2.1 1 cpu02 cpu01 2" }
    assert.same(lines, runs.lines(trial.stdout))
    assert.equal("<cpu01><cpu02>", run:read(trial, "setup.log"))
    local dir = box:path(run.dir .. "/" .. trial.dir)
    assert.equal("cpu01|cpu01 cpu02|2|" .. dir, run:read(trial, "facts"))
  end)

  local LAUNCHERS = {
    srun = [[launcher = { "srun", mpi = "pmix" }, run = "{{recipe_dir}}/ranks",]],
    mpirun = [[launcher = "mpirun", run = { "{{recipe_dir}}/ranks" },]],
    none = [[launcher = { "none", mpi = "pmix" }, run = "{{launch}} {{recipe_dir}}/ranks",]],
  }

  it("spreads an MPI program over whole nodes with mpirun", function()
    local nodes = [[nodes = { { partition = "cpu", count = 2, exclusive = true } }]]
    local trial = runs.passed(box, LAUNCHERS.mpirun .. nodes, { env = MPI_ENV })[1]
    assert.same({ "0/2 cpu01", "1/2 cpu02" }, runs.lines(trial.stdout))
  end)

  it("stops a collective that one rank never joins #slow", function()
    box:write("hangs.c", HANGING_PROGRAM)
    runs.output(box:run({ "mpicc", "hangs.c", "-o", "hangs" }))
    local fields = [[launcher = "mpirun", silence = "10s", run = { "{{recipe_dir}}/hangs" },
      nodes = { { partition = "cpu", count = 2, tasks_per_node = 2 } }]]
    local trial = runs.trials(box, fields, { env = MPI_ENV })[1]
    assert.matches("^printed nothing for 10s; rank 2 on cpu02 fell silent first", trial.message)
  end)

  for _, name in ipairs({ "srun", "mpirun", "none" }) do
    -- On one node: Slurm's PMIx plugin cannot reach another's spool folder in the test cluster.
    it("starts an MPI program with launcher " .. name, function()
      if name ~= "mpirun" then
        need_pmix(pending)
      end
      local resources = [[resources = { nodelist = "cpu02", tasks = 2 }]]
      local trial = runs.passed(box, LAUNCHERS[name] .. resources, { env = MPI_ENV })[1]
      assert.same({ "0/2 cpu02", "1/2 cpu02" }, runs.lines(trial.stdout))
    end)

    -- On the head node, so that MPI listens inside the cluster only.
    it("starts an MPI program locally with launcher " .. name, function()
      local options = { env = MPI_ENV, backend = "local" }
      local trial = runs.passed(box, LAUNCHERS[name] .. "resources = { tasks = 2 }", options)[1]
      assert.same({ "0/2 head", "1/2 head" }, runs.lines(trial.stdout))
    end)
  end

  for _, launcher in ipairs({ '{ "srun", mpi = "pmix" }', '"mpirun"' }) do
    it("names the MPI rank that failed under " .. launcher, function()
      if launcher:find("pmix") then
        need_pmix(pending)
      end
      local trial = runs.trials(box, "launcher = " .. launcher .. [[,
        resources = { nodelist = "cpu02", tasks = 3 },
        run = { "{{recipe_dir}}/ranks", "2" },
      ]], { env = MPI_ENV })[1]
      assert.same({ "failed", "rank 2 on cpu02: exit code 7" }, { trial.status, trial.message })
    end)
  end
end)
