local promises = require "spec.job.promises"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"

describe("a local job script", function()
  local box

  before_each(function()
    box = sandbox.new()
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
  promise("survives a `module` that leaves set -u on", promises.module_that_leaves_options_on)
  promise("writes text, templates and executable copies", promises.files)
  promise("passes secrets by name", promises.secrets)
  promise("loads modules, and fails on a missing one", promises.modules)
  promise("names the copy that failed while the others hang", promises.failing_rank)
  promise("measures peak memory", promises.peak_memory)

  it("stops a command at its timeout, and leaves nothing of it", function()
    assert.is_false(runs.is_alive(promises.timeout(box)))
  end)

  it("runs tasks as copies, each with its rank", function()
    for _, fields in ipairs({
      [[resources = { tasks = 3 }, env = { R = "{{job.rank}}" }, run = "echo $R"]],
      [[resources = { max_count = 2, tasks_per_node = 3 }, run = { "echo", "{{job.rank}}" }]],
      [[resources = { tasks = 3 }, launcher = "none",
        run = "{{launch}} printenv TIDEMARK_JOB_RANK"]],
    }) do
      local trial = runs.passed(box, fields, { env = { SLURM_PROCID = "9", PMI_RANK = "9" } })[1]
      assert.same({ "0", "1", "2" }, runs.lines(trial.stdout))
    end
  end)

  it("does not believe a launcher that starts nothing, or hides a failure", function()
    local env = { PATH = box.dir .. ":/usr/bin:/bin" }
    box:write("mpirun", "#!/bin/sh\n", { executable = true })
    local trial = runs.trials(box, [[launcher = "mpirun", run = "true"]], { env = env })[1]
    assert.equal("failed", trial.status)

    box:write("mpirun", '#!/bin/sh\nshift 2\n"$@" || true\n', { executable = true })
    trial = runs.trials(box, [[launcher = "mpirun", run = "exit 4"]], { env = env })[1]
    assert.matches("exit code 4$", trial.message)
  end)

  it("does not take another attempt's records for its own", function()
    local trials = runs.trials(
      box,
      [[
      repeats = 2,
      run = "if [ {{trial.id}} = 2 ]; then cp -a ../1.1/. .; kill -KILL $PPID; fi",
    ]]
    )
    assert.same({ "passed", "failed" }, { trials[1].status, trials[2].status })
  end)

  it("skips the run after a failed setup, but not the teardown", function()
    local run = runs.start(box, [[setup = "exit 5", run = "echo ran", teardown = "echo cleaned"]])
    local trial = run:trials()[1]
    assert.same({ "setup", "" }, { trial.reason, trial.stdout })
    assert.equal("cleaned\n", run:read(trial, "teardown.log"))
  end)

  it("fails on a variable that bash will not set", function()
    local trial = runs.trials(box, [[env = { SHELLOPTS = "noexec" }, run = "true"]])[1]
    assert.equal("failed", trial.status)
    assert.matches("SHELLOPTS", trial.stderr)
  end)

  it("needs no program but mkdir and cat, and claims its folder only once", function()
    local recipe = runs.recipe(box, [[env = { A = "b" }, files = { a = "b" }, run = "echo $A"]])
    runs.output(box:tidemark("plan", recipe, "--backend", "local", "--scripts", "scripts"))
    runs.output(
      box:run({ "sh", "-c", 'mkdir bin; ln -s "$(command -v mkdir)" "$(command -v cat)" bin' })
    )
    local argv = { "bash", "-c", 'PATH=$PWD/bin "$BASH" scripts/*.sh attempt' }
    runs.output(box:run(argv))
    assert.equal("", box:read("attempt/stderr"))
    assert.equal(75, box:run(argv).code)
    assert.equal("b\n", box:read("attempt/stdout"))
  end)

  it('refuses "rest" where there may be one node', function()
    local recipe = runs.recipe(box, [[resources = { max_count = 2 }, on = "rest", run = "true"]])
    local result = box:tidemark("plan", recipe, "--backend", "slurm")
    assert.equal(2, result.code)
    assert.matches("may be one node", result.stderr)
  end)

  it('refuses "last" where its share of the GPUs is unknown', function()
    local recipe =
      runs.recipe(box, [[nodes = { { count = 2, gpus = 3 } }, on = "last", run = "id"]])
    local result = box:tidemark("plan", recipe, "--backend", "slurm")
    assert.equal(2, result.code)
    assert.matches("ask for gpus_per_node", result.stderr)
  end)
end)
