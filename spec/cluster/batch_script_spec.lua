-- A user's own batch script, or a program that calls a launcher, as the recipe's command.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local runs = require "spec.job.runs"

local JOB = [[
#!/bin/bash
#SBATCH -J mine -o mine.%j.out
#SBATCH -p cpu -N 2 --ntasks-per-node 2   # four tasks
echo "once with $1"
srun sh -c 'echo task $SLURM_PROCID'
]]
local FOUR_TASKS = { "once with 7", "task 0", "task 1", "task 2", "task 3" }

-- It hides the launcher's errors, and exits with 0 whatever happens.
local DRIVER = [[
import subprocess, sys
print(subprocess.run(sys.argv[1:], capture_output=True, text=True).stdout, end="")
]]

local MPI_ENV = {
  OMPI_MCA_hwloc_base_binding_policy = "none",
  OMPI_MCA_rmaps_base_oversubscribe = "1",
  PMIX_MCA_gds = "hash",
}

local REMEDY = 'set launcher = "none"'

local function with_box(name, body)
  cluster.describe(name, function()
    local scene = {}

    lazy_setup(function()
      scene.box = cluster.sandbox()
      scene.box:write("job.sh", JOB)
      scene.box:write("driver.py", DRIVER)
    end)

    lazy_teardown(function()
      scene.box:remove()
    end)

    body(scene)
  end)
end

-- A launcher that waited would show as a timeout.
local function trial_of(box, fields)
  return runs.trials(box, 'timeout = "90s", ' .. fields, { env = MPI_ENV })[1]
end

local function driven(resources, command)
  return ('resources = { %s }, run = "python3 {{recipe_dir}}/driver.py %s"'):format(
    resources,
    command
  )
end

local function assert_passed(lines, trial)
  assert.equal("passed", trial.status, ("%s\n%s"):format(trial.message, trial.stderr))
  assert.same(lines, runs.lines(trial.stdout))
end

local function assert_refused(cause, trial)
  assert.same({ "failed", "launcher" }, { trial.status, trial.reason }, trial.message)
  assert.matches(cause, trial.message, 1, true)
  assert.matches(REMEDY, trial.message, 1, true)
end

with_box("a batch script as the command #24.11", function(scene)
  it("runs once, with the resources of its #SBATCH lines", function()
    assert_passed(FOUR_TASKS, trial_of(scene.box, 'run = { "job.sh", 7 }'))
  end)

  it("fails if its srun does, though it exits with 0", function()
    scene.box:write("fails.sh", "srun sh -c 'echo v 1; exit 3'\necho done\n")
    local trial = trial_of(scene.box, 'run = "sbatch fails.sh"')
    assert.same({ "failed", "exit" }, { trial.status, trial.reason })
    assert.matches("task 0: Exited with exit code 3", trial.message, 1, true)
  end)

  it("lets a program that is the only task call srun", function()
    assert_passed({ "inner" }, trial_of(scene.box, driven("", "srun echo inner")))
  end)

  it("fails a program whose every task calls srun", function()
    local fields = driven('partition = "cpu", count = 2', "/usr/bin/srun hostname")
    assert_refused("each started its own srun", trial_of(scene.box, fields))
  end)
end)

with_box("a batch script, in its other forms #slow", function(scene)
  for _, fields in ipairs({
    'run = "bash job.sh 7"',
    'run = "./job.sh {{n}}", params = { n = 7 }',
    'run = "sbatch job.sh 7"',
    'run = { "bash", "{{recipe_dir}}/job.sh", 7 }',
    'run = "./copy.sh 7", files = { ["copy.sh"] = { copy = "job.sh" } }',
    'run = "bash job.sh 7", on = "first"',
    'run = "job.sh 7", pack = 2, repeats = 2',
  }) do
    it("runs once with " .. fields, function()
      assert_passed(FOUR_TASKS, trial_of(scene.box, fields))
    end)
  end

  it("runs once if a script that it calls has the srun", function()
    scene.box:write("outer.sh", 'bash "$(dirname "$0")/inner.sh"\n')
    scene.box:write("inner.sh", "srun echo task\n")
    local fields = 'resources = { count = 1, tasks = 2 }, run = "bash {{recipe_dir}}/outer.sh"'
    assert_passed({ "task", "task" }, trial_of(scene.box, fields))
  end)

  it("runs mpirun once", function()
    scene.box:write("mpi.sh", "#!/bin/bash\n#SBATCH -N1 -n2\nmpirun echo rank\n")
    assert_passed({ "rank", "rank" }, trial_of(scene.box, 'run = "mpi.sh"'))
  end)

  for name, line in pairs({
    ["whose task is killed"] = "srun python3 -c 'import signal; signal.raise_signal(9)'",
    ["that sh calls"] = [[sh -c "srun python3 -c 'import signal; signal.raise_signal(15)'"]],
    ["whose errors go to a file"] = "srun false >log 2>&1",
    ["in a script that may kill steps"] = "srun sh -c 'kill -USR2 $$'",
  }) do
    it("fails with an srun " .. name, function()
      scene.box:write("fails.sh", "#!/bin/bash\n" .. line .. "\ntrue\n")
      local trial = trial_of(scene.box, 'run = "sbatch {{recipe_dir}}/fails.sh"')
      assert.matches("^the script went on after a step failed: srun", trial.message)
    end)
  end

  it("may stop a server that it started with srun", function()
    scene.box:write(
      "serves.sh",
      "srun sh -c 'touch up; exec sleep 80' &\n"
        .. "until [ -e up ]; do sleep 0.1; done; kill $!; wait; echo done\n"
    )
    assert_passed({ "done" }, trial_of(scene.box, 'run = "sbatch {{recipe_dir}}/serves.sh"'))
  end)
end)

with_box("a launcher that planning cannot see #slow", function(scene)
  for _, case in ipairs({
    { "count = 1, tasks = 3", "srun hostname", "its own srun" },
    { "count = 1, tasks = 2, cpus_per_task = 1, exclusive = true", "srun true", "its own srun" },
    { "count = 1, tasks = 2", "srun --overlap hostname", "its own srun" },
    { "count = 1, tasks = 2", "mpirun -np 2 hostname", "its own mpirun" },
    { 'partition = "cpu", count = 2', "mpirun -np 2 hostname", "each started its own" },
  }) do
    it(("fails with { %s } and %s"):format(case[1], case[2]), function()
      assert_refused(case[3], trial_of(scene.box, driven(case[1], case[2])))
    end)
  end

  it("fails under mpirun too", function()
    local fields = 'launcher = "mpirun", ' .. driven("count = 1, tasks = 2", "srun hostname")
    assert_refused("its own srun", trial_of(scene.box, fields))
  end)

  it("fails where the srun would inherit one task in place of the job's", function()
    local fields = 'on = "first", ' .. driven("count = 2", "srun hostname")
    assert_refused("started another srun", trial_of(scene.box, fields))
  end)

  it("fails if two sruns would share the one task's CPUs", function()
    local fields = driven("", "sh -c 'srun sleep 80 & srun sleep 80; wait'")
    assert_refused("several sruns at once", trial_of(scene.box, fields))
  end)

  it("runs with the remedy", function()
    local fields = 'launcher = "none", ' .. driven('partition = "cpu", count = 2', "srun hostname")
    assert_passed({ "cpu01", "cpu02" }, trial_of(scene.box, fields))
  end)

  it("runs if only one rank calls it, even twice", function()
    scene.box:write("rank0.sh", "if [ $SLURM_PROCID = 0 ]; then srun echo a; srun echo b; fi\n")
    local fields = 'resources = { count = 1, tasks = 2 }, run = "bash {{recipe_dir}}/rank0.sh"'
    assert_passed({ "a", "a", "b", "b" }, trial_of(scene.box, fields))
  end)

  it("lets each node's task fill that node with an mpirun", function()
    local resources = 'partition = "cpu", count = 2, exclusive = true'
    local trial = trial_of(scene.box, driven(resources, "mpirun -H localhost -np 2 echo own"))
    assert_passed({ "own", "own", "own", "own" }, trial)
  end)

  it("starts the ranks of an mpirun from which Slurm's variables are hidden", function()
    local command = "bash -c 'unset ${!SLURM_@}; mpirun -np 1 echo own'"
    assert_passed({ "own", "own" }, trial_of(scene.box, driven("count = 1, tasks = 2", command)))
  end)

  it("keeps the site's SrunProlog", function()
    local prolog = '#!/bin/sh\n[ "$2" != inner ] || echo prolog\n'
    admin.configure({ SrunProlog = scene.box:write("prolog", prolog, { executable = true }) })
    assert_passed({ "inner", "prolog" }, trial_of(scene.box, driven("", "srun echo inner")))
  end)

  for _, command in ipairs({ "srun --overlap -n1 echo own", "mpirun -np 1 echo own" }) do
    it("lets each task start one task of its own with " .. command, function()
      assert_passed({ "own", "own" }, trial_of(scene.box, driven("count = 1, tasks = 2", command)))
    end)
  end
end)
