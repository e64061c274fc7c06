-- Recipes from end to end on Slurm, as an ordinary user.
local cluster = require "spec.support.cluster"
local job_spelling = require "spec.support.job_spelling"
local promises = require "spec.job.promises"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"

local SHOW_JOB = [[run = "scontrol show job $SLURM_JOB_ID", launcher = "none",]]

local function field(shown, name)
  return job_spelling(shown):match("%s" .. name .. "=(%S*)")
end

cluster.describe("a run on Slurm #core", function()
  local box

  before_each(function()
    box = cluster.sandbox()
  end)

  after_each(function()
    box:remove()
  end)

  local function promise(name, check)
    it(name, function()
      check(box)
    end)
  end

  promise("passes on hostile values, in a hostile folder", promises.hostile_values)
  promise("gives the true verdict whatever env says", promises.hostile_environment)
  promise("gives the true verdict when its dot files are spoiled", promises.spoiled_dot_files)
  promise("ignores tm_ variables that it inherits", promises.runtime_variables_in_the_environment)
  promise("writes text, templates and executable copies", promises.files)
  promise("passes secrets by name", promises.secrets)
  promise("loads modules, and fails on a missing one", promises.modules)
  promise("names the rank that failed while the others hang", promises.failing_rank)
  promise("stops a command at its timeout", promises.timeout)
  promise("measures peak memory", promises.peak_memory)

  it("measures stream over one and two nodes", function()
    local args = { "--set", "size=4M", "--set", "threads=1", "--repeats", "1" }
    local trials = runs.passed(box, nil, { bundled = "stream", args = args })
    assert.equal(2, #trials)
    for count, trial in ipairs(trials) do
      local sum, lines = 0, 0
      for value in trial.stdout:gmatch("triad: (%S+) GB/s") do
        sum, lines = sum + tonumber(value), lines + 1
      end
      assert.same({ count, count }, { #trial.nodes.hosts, lines })
      assert.near(sum, runs.metric(trial, "triad"), 1e-9)
    end
  end)

  it("takes one line", function()
    local code = [[
      local run = tm.run({ run = "hostname", nodes = { 1, 2 } }, { quiet = true })
      for _, trial in ipairs(run:results().trials) do print(trial.status, #trial.nodes.hosts) end
      print(tm.sh("hostname", { gpus = "h100:1" }))
    ]]
    assert.equal("passed\t1\npassed\t2\ngpu02\n", runs.output(box:tidemark("-e", code)))
  end)

  it("shows a detached build at work, and that the list of runs does not ask Slurm", function()
    local build = ("until [[ -e %s ]]; do sleep 0.1; done"):format(box:path("go"))
    box:write("r.lua", ("return { build = %q, run = 'true' }"):format(build))
    runs.output(box:tidemark("run", "r.lua", "--detach"))
    sandbox.await("the build", function()
      return box:tidemark("status").stdout:find("\nbuilding\n")
    end)
    assert.matches("`status RUN` asks again", box:tidemark("runs").stderr, 1, true)
    box:write("go", "")
    runs.output(box:tidemark("resume"))
    assert.equal("", box:tidemark("runs").stderr)
  end)

  it("runs on_finish for a detached run when a later command finds its end", function()
    box:write("site.lua", [[return { on_finish = 'echo "$2" >>calls' }]])
    box:write(
      "r.lua",
      ("return { run = 'until [[ -e %s ]]; do sleep 0.1; done' }"):format(box:path("go"))
    )
    local started = box:tidemark("run", "r.lua", "--site", "site.lua", "--detach")
    assert.matches("on_finish will run when", started.stderr)
    box:tidemark("status")
    assert.is_false(box:exists("calls"))
    box:write("go", "")
    runs.output(box:tidemark("status", "--watch"))
    runs.output(box:tidemark("resume", "--detach"))
    assert.equal("passed\n", box:read("calls"))
  end)

  it("asks for what a bare sbatch asks for, unless told", function()
    local run = runs.start(box, SHOW_JOB)
    local id = runs.output(box:run({ "sbatch", "--parsable", "--wrap=true" })):match("%d+")
    local ours = run:passed()[1].stdout
    local bare = runs.output(box:run({ "scontrol", "show", "job", id }))
    local names = "Partition Account QOS TimeLimit NumNodes NumCPUs NumTasks CPUs/Task TRES "
      .. "MinCPUsNode MinMemoryCPU Features OverSubscribe ReqNodeList ExcNodeList"
    -- The backfill scheduler gives a year to a job without a limit, if it is the one to start it.
    bare, ours = bare:gsub("365%-00:00:00", "UNLIMITED"), ours:gsub("365%-00:00:00", "UNLIMITED")
    for name in names:gmatch("%S+") do
      assert.equal(assert(field(bare, name), name), field(ours, name), name)
    end
  end)

  it("sends equal requests as one array", function()
    local trials = runs.passed(
      box,
      [[
      params = { n = { 1, 2 } }, nodes = { { cpus_per_task = { 1, 2 } } }, repeats = 2,
      run = "echo $SLURM_CPUS_PER_TASK $SLURM_ARRAY_JOB_ID $SLURM_ARRAY_TASK_COUNT",
    ]]
    )
    local first = {}
    for _, trial in ipairs(trials) do
      local cpus = trial.nodes.cpus_per_task
      first[cpus] = first[cpus] or trial.stdout
      assert.equal(first[cpus], trial.stdout)
      assert.matches("^" .. cpus .. " %d+ 4\n$", trial.stdout)
    end
    assert.equal(8, #trials)
  end)

  local function submit_by_hand(fields)
    local recipe = runs.recipe(box, fields)
    local dir = "scripts-" .. recipe
    runs.output(box:tidemark("plan", recipe, "--scripts", dir))
    local id = runs.output(box:run({ "sh", "-c", 'sbatch --parsable "$0"/*.sh', dir }))
    local attempt = "by-hand-" .. id:match("%d+")
    sandbox.await("the job's status", function()
      return (box:read(attempt .. "/.status") or ""):find("\nend ")
    end)
    return box:read(attempt .. "/stdout")
  end

  local function assert_arrives(resources, expected)
    local fields = SHOW_JOB
      .. [[files = { pbs = "\n#PBS -l nodes=3\n#BSUB -n 7\n" }, resources = ]]
      .. resources
    local run = runs.start(box, fields)
    for _, shown in ipairs({ submit_by_hand(fields), run:passed()[1].stdout }) do
      for _, pair in ipairs(expected) do
        assert.matches("%s" .. pair:gsub("%p", "%%%0") .. "%s", job_spelling(shown))
      end
    end
  end

  it("passes on the fields for CPUs, also by hand", function()
    assert_arrives(
      [[{ partition = "cpu", account = "physics", qos = "normal", time = "1h30m", count = 2,
        tasks = 4, tasks_per_node = 2, cpus_per_task = 3, cpus_per_node = 8, memory = "1G",
        exclude = "gpu[01-02]", sbatch = { comment = [=[a "b" #c \d 'e' $f]=] } }]],
      {
        "Partition=cpu",
        "Account=physics",
        "QOS=normal",
        "TimeLimit=01:30:00",
        "NumNodes=2",
        "NumTasks=4",
        "NtasksPerN:B:S:C=2:0:*:*",
        -- Each task is asked for with its share of cpus_per_node.
        "CPUs/Task=4",
        "MinCPUsNode=8",
        "MinMemoryNode=1G",
        "ExcNodeList=gpu[01-02]",
        [[Comment=a "b" #c \d 'e' $f]],
      }
    )
  end)

  it("passes on the fields for GPUs, also by hand", function()
    assert_arrives(
      [[{ gpus = 2, gpus_per_task = 1, memory_per_cpu = 50, constraint = "a100|h100" }]],
      {
        "TresPerJob=gres:gpu:2",
        "TresPerTask=gres:gpu:1",
        "MinMemoryCPU=50M",
        "Features=a100|h100",
      }
    )
    assert_arrives(
      [[{ gpus_per_node = "h100:2", nodelist = "gpu02", exclusive = true }]],
      { "TresPerNode=gres:gpu:h100:2", "ReqNodeList=gpu02", "OverSubscribe=NO", "NumCPUs=20" }
    )
  end)

  it("passes on a reservation and a range of nodes, also by hand", function()
    local settings = { "starttime=now", "duration=10", "users=alice", "nodes=gpu[01-02]" }
    local create = { "scontrol", "create", "reservation=mine", "flags=ignore_jobs" }
    runs.output(cluster.root(table.move(settings, 1, #settings, #create + 1, create)))
    local ok, message = pcall(
      assert_arrives,
      [[{ reservation = "mine", max_count = 3, gres = "gpu:1" }]],
      { "Reservation=mine", "NumNodes=2", "TresPerNode=gres:gpu:1" }
    )
    sandbox.await("the reservation's removal", function()
      return cluster.root({ "scontrol", "delete", "reservation=mine" }).code == 0
    end)
    assert(ok, message)
  end)
end)
