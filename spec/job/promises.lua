-- What a job script promises on either backend. Each function takes a sandbox.
local assert = require "luassert"
local fs = require "tidemark.util.fs"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"

local M = {}

function M.hostile_values(box)
  local run = runs.start(box, "params = { value = " .. runs.literal(runs.HOSTILE) .. [==[ },
    env = { VALUE = "{{value}}" },
    files = { ["in put/it's"] = "{{value}}" },
    setup = "printf %s {{value}} >from-setup",
    run = [[printf '%s|' {{value}} "{{value}}" '{{value}}' "$VALUE" {{trial.dir}}]],
  ]==], { dir = "my runs/#2 100%j 'é' $x" })
  local trials = run:passed()
  assert.equal(#runs.HOSTILE, #trials)
  for index, trial in ipairs(trials) do
    local value, dir = runs.HOSTILE[index], box:path(run.dir .. "/" .. trial.dir)
    assert.equal((value .. "|"):rep(4) .. dir .. "|", trial.stdout)
    assert.equal(value, run:read(trial, "in put/it's"))
    assert.equal(value, run:read(trial, "from-setup"))
  end
end

function M.hostile_environment(box)
  box:write("leave", "exit 0\n")
  for _, name in ipairs({ "srun", "timeout", "env", "bash", "stat", "date" }) do
    box:write("decoys/" .. name, "#!/bin/sh\nexit 0\n", { executable = true })
  end
  local trials = runs.trials(
    box,
    [==[
    params = { code = { 0, 3 } },
    nodes = { { tasks_per_node = { 1, 2 } } },
    env = {
      PATH = "{{recipe_dir}}/decoys", BASH_ENV = "{{recipe_dir}}/leave", BASH = "/bin/true",
      IFS = "0", LC_ALL = "POSIX", TMPDIR = "/var/tmp", EPOCHREALTIME = 1, HOME = false,
      tm_code = 0, tm_exit = 0, tm_run = "true", tm_status = "step run 0 1 2 0\n", tm_limit = 1,
      tm_srun = "/bin/true", tm_timeout = "/bin/true", TIDEMARK_TRIAL_DIR = "/nowhere",
      rank = "mine", code = "mine",
    },
    timeout = "2m",
    run = [[echo "${BASH_ENV##*/} ${PATH##*/} $TMPDIR ${HOME-unset} $rank $code"; exit {{code}}]],
  ]==]
  )
  assert.equal(4, #trials)
  for _, trial in ipairs(trials) do
    if trial.params.code == 0 then
      local line = "leave decoys /var/tmp unset mine mine\n"
      assert.equal("passed", trial.status, trial.message)
      assert.equal(line:rep(trial.nodes.tasks_per_node), trial.stdout)
      assert.is_true(trial.seconds > 0)
    else
      assert.equal("failed", trial.status)
      assert.matches("exit code 3$", trial.message)
    end
  end
end

function M.runtime_variables_in_the_environment(box)
  local env = {}
  for _, path in ipairs(fs.glob(sandbox.root, "lua/tidemark/job/runtime/*.sh")) do
    for name in fs.read(path):gmatch("tm_[%w_]+") do
      env[name] = "exit 0;"
    end
  end
  local trials = runs.trials(
    box,
    [[params = { code = { 0, 3 }, served = { false, true } }, run = "echo ran; exit {{code}}",
    services = function(p) return p.served and { s = { run = "sleep 600" } } end]],
    { env = env }
  )
  assert.equal(4, #trials)
  for _, trial in ipairs(trials) do
    assert.equal(trial.params.code == 0 and "passed" or "failed", trial.status, trial.message)
    assert.same({ "ran\n" }, { trial.stdout, trial.hardware[1].record })
  end
end

function M.module_that_leaves_options_on(box)
  local env = { ["BASH_FUNC_module%%"] = "() { set -euf; }" }
  assert.equal("x\n", runs.passed(box, 'modules = "a", run = "echo x"', { env = env })[1].stdout)
end

function M.spoiled_dot_files(box)
  local trials = runs.trials(
    box,
    [==[
    params = {
      code = { 0, 3 },
      harm = {
        "rm -rf .[!.]*",
        [[for name in .status .started .rank.run.0 .rank.run.7; do
          printf 'step run 0 1 1001 0\nend 0 1001\n' >$name; done]],
        "rm -f .started; mkdir .status .started",
      },
    },
    run = "{{raw(harm)}}; exit {{code}}",
  ]==]
  )
  assert.equal(6, #trials)
  for _, trial in ipairs(trials) do
    assert.equal(trial.params.code == 0 and "passed" or "failed", trial.status, trial.message)
    assert.equal(trial.params.code == 3, (trial.message or ""):find("exit code 3$") ~= nil)
    assert.is_true(trial.seconds < 1000)
    assert.is_string(trial.hardware[1].kernel)
  end
end

function M.files(box)
  box:write("input.template", "size={{size}} trial={{trial.id}} $HOME\n")
  box:write("tool", "#!/bin/sh\ncat text deep/input; echo '{{size}}'\n", { executable = true })
  local trial = runs.passed(
    box,
    [[
    params = { size = "4 K" },
    files = {
      text = "it's {{size}}\n",
      ["deep/input"] = { template = "input.template" },
      tool = { copy = "tool" },
    },
    run = { "./tool" },
  ]]
  )[1]
  assert.equal("it's 4 K\nsize=4 K trial=1 $HOME\n{{size}}\n", trial.stdout)
end

function M.secrets(box)
  local fields = [[
    env = { A_TOKEN = "shadowed", TOKEN = tm.secret "A_TOKEN" },
    build = 'test "${#TOKEN}" = 13',
    run = 'printf %s "$TOKEN" | rev',
  ]]
  local run = runs.start(box, fields, { env = { A_TOKEN = "s3cret 'v' $x" } })
  assert.equal("x$ 'v' terc3s", run:passed()[1].stdout)
  assert.equal(1, box:run({ "grep", "-r", "s3cret", run.dir }).code)

  local without = runs.start(box, fields)
  assert.equal(2, without:wait().code)
  assert.matches("the secret A_TOKEN is not set", without:wait().stderr)
  assert.is_false(box:exists(without.dir))
end

function M.modules(box)
  box:write("modules/tool/1.0.lua", 'setenv("TOOL", "one") setenv("LEVEL", "module")\n')
  box:write("modules/tool/2.0.lua", 'setenv("TOOL", "two")\n')
  box:write("bin/mine", '#!/bin/sh\necho "$TOOL $LEVEL"\n', { executable = true })
  local env = { MODULEPATH = box:path("modules"), PATH = box:path("bin") .. ":/usr/bin:/bin" }
  local trials = runs.trials(
    box,
    [[
    params = { version = { "1.0", "2.0", "3.0" } },
    modules = "tool/{{version}}",
    env = { LEVEL = "recipe" },
    run = "mine",
  ]],
    { env = env }
  )
  assert.same({ "passed", "one recipe\n" }, { trials[1].status, trials[1].stdout })
  assert.same({ "passed", "two recipe\n" }, { trials[2].status, trials[2].stdout })
  assert.same({ "failed", "setup", "" }, { trials[3].status, trials[3].reason, trials[3].stdout })
  assert.matches("tool/3.0", trials[3].stderr, 1, true)
end

function M.failing_rank(box)
  local trial = runs.trials(
    box,
    [[
    resources = { tasks = 3 },
    run = "if [ {{job.rank}} = 1 ]; then exit 7; fi; sleep 600",
  ]]
  )[1]
  assert.same({ "failed", "exit" }, { trial.status, trial.reason })
  assert.matches("^rank 1 on [%w.-]+: exit code 7$", trial.message)
end

function M.timeout(box)
  local run = runs.start(
    box,
    [[
    timeout = "3s",
    run = "trap 'exit 0' TERM; echo value 1; (trap '' TERM; exec sleep 600) & echo $! >pid; wait",
    teardown = "echo cleaned",
    metrics = { value = "value (.*)" },
  ]]
  )
  local trial = run:trials()[1]
  assert.same({ "failed", "timeout", {} }, { trial.status, trial.reason, trial.metrics })
  assert.equal("cleaned\n", run:read(trial, "teardown.log"))
  return tonumber(run:read(trial, "pid"))
end

function M.peak_memory(box)
  local trial = runs.passed(
    box,
    [[
    resources = { memory = "200M" },
    run = "dd if=/dev/zero of=/dev/null bs=64M count=1 iflag=fullblock",
  ]]
  )[1]
  local mib = trial.peak_memory_bytes / 2 ^ 20
  assert.is_true(mib >= 64 and mib < 80, mib .. " MiB")
end

return M
