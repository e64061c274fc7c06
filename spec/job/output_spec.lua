local promises = require "spec.job.output_promises"
local records = require "tidemark.job.records"
local runs = require "spec.job.runs"
local runtime = require "tidemark.job.runtime"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"
local tools = require "spec.support.tools"

local AS_ROOT = { OMPI_ALLOW_RUN_AS_ROOT = "1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM = "1" }

describe("a local job", function()
  local box

  before_each(function()
    box = sandbox.new()
  end)

  after_each(function()
    box:remove()
  end)

  for name, check in tables.sorted_pairs(promises) do
    it(name, function()
      check(box)
    end)
  end

  it("keeps the lines of mpirun's ranks whole", function()
    local fields = [[launcher = { "mpirun", args = { "--oversubscribe" } },
      resources = { tasks = 3 }, run = "printf 1{{job.rank}}"]]
    local trial = runs.passed(box, fields, { env = AS_ROOT })[1]
    assert.same({ "10", "11", "12" }, runs.lines(trial.stdout))
  end)

  it("masks the copies of ranks that were not told the secrets", function()
    local run = runs.start(
      box,
      [[launcher = { "mpirun", args = { "--oversubscribe", "-x", "TIDEMARK_SECRETS=" } },
      resources = { tasks = 2 }, env = { A = tm.secret "A" }, run = "echo $A {{job.rank}}"]],
      { env = tables.merge(AS_ROOT, { A = "s3cret" }) }
    )
    assert.same({ "*** 0", "*** 1" }, runs.lines(run:passed()[1].stdout))
    assert.equal("", box:run({ "grep", "-rl", "s3cret", run.dir }).stdout)
    local shown = box:tidemark("logs", run.dir, "--rank", "1", "--file", "stdout")
    assert.equal("*** 1\n", runs.output(shown))
  end)

  it("shows the output of the one rank that printed before a service failed", function()
    local run = runs.start(
      box,
      [=[resources = { tasks = 2 }, run = "test {{job.rank}} = 0 || echo one; sleep 600",
      services = { s = { run = "until grep -q one stdout; do sleep 0.05; done" } }]=]
    )
    assert.equal("service", run:trials()[1].reason)
    local shown = box:tidemark("logs", run.dir, "--rank", "1", "--file", "stdout")
    assert.equal("one\n", runs.output(shown))
  end)

  it("restores the output that a launcher has lost, unless it was given arguments", function()
    local launcher = "#!/bin/bash\nwhile [[ $1 != */bash ]]; do shift; done\n"
      .. 'PMI_RANK=0 "$@"; PMI_RANK=1 "$@" >/dev/null\n'
    box:write("mpirun", launcher, { executable = true })
    local function printed(arguments)
      local fields = [[launcher = { "mpirun", args = %s }, resources = { tasks = 2 },
        run = "echo from {{job.rank}}"]]
      local env = { PATH = box.dir .. ":/usr/bin:/bin" }
      return runs.passed(box, fields:format(arguments), { env = env })[1].stdout
    end
    assert.equal("from 0\nfrom 1\n", printed("nil"))
    assert.equal("from 0\n", printed('{ "--only-first" }'))
  end)

  it("waits for a rank's last line, however slow the relay is", function()
    box:write("bin/stdbuf", "#!/bin/sh\nsleep 0.5; exec cat\n", { executable = true })
    local recipe = runs.recipe(box, [[resources = { tasks = 2 }, run = "echo err >&2"]])
    runs.output(box:tidemark("plan", recipe, "--backend", "local", "--scripts", "scripts"))
    local script = [[sed -i "s|/usr/bin:/bin:|$PWD/bin:|; s|_arguments=0|_arguments=1|" scripts/*
      bash scripts/*.sh attempt]]
    runs.output(box:run({ "bash", "-ec", script }))
    assert.equal("err\nerr\n", box:read("attempt/stderr"))
  end)

  it("ends although a process that was left behind never stops printing", function()
    local fields = [[nodes = { { tasks = { 1, 2 } } }, env = { A = tm.secret "A" },
      run = "echo v: 1; yes $(seq 1000) &"]]
    assert.equal(2, #runs.passed(box, fields, { env = { A = "s3cret" } }))
  end)

  it("waits for a slow launcher although a process was left behind", function()
    local code = runtime.waiting .. runtime.output .. runtime.relays
    -- The command ends at once, since two pipes and the relay hold all that it prints.
    local script = [[
      { tm_capture '' sh -c 'sleep 600 & echo $! >left; seq 20000'; tm_stop_relays; } |
        { until test -s left; do sleep 0.05; done; sleep 0.6; wc -l; }
      kill "$(<left)"]]
    assert.equal("20000\n", runs.output(box:run({ "bash", "-c", code .. script })))
  end)

  it("goes on writing its output when the driver has been killed", function()
    local script = "echo 1; : >../../began; until test -e ../../go; do sleep 0.05; done; seq 99999"
    local run = runs.start(box, ("run = %q"):format(script))
    sandbox.await("the command", function()
      return box:exists(run.dir .. "/began")
    end)
    runs.output(box:run({ "kill", "-KILL", tostring(run.child:pid()) }))
    assert.equal(9, run:wait().signal)
    box:write(run.dir .. "/go", "")
    sandbox.await("the status", function()
      return box:exists(run.dir .. "/trials/1.1/.status")
    end)
    runs.output(box:tidemark("resume", run.dir))
    local trial = run:passed()[1]
    assert.same({ "trials/1.1", 100000 }, { trial.dir, #runs.lines(trial.stdout) })
  end)

  it("needs only bash and coreutils for ranks and secrets, under a plain `bash`", function()
    local recipe = runs.recipe(
      box,
      [[resources = { tasks = 2 }, env = { A = tm.secret "A" }, run = "printf $A{{job.rank}}"]]
    )
    runs.output(box:tidemark("plan", recipe, "--backend", "local", "--scripts", "scripts"))
    local script = [[mkdir bin
      for name in cat cut cksum dd env mkdir rm sort stat stdbuf tail tee timeout tr truncate; do
        ln -s "$(type -P $name)" bin
      done
      sed -i "s|/usr/bin:/bin:||" scripts/*.sh
      PATH=$PWD/bin "$BASH" -u scripts/*.sh attempt]]
    runs.output(box:run({ "bash", "-ec", script }, { env = { A = "secret-word" } }))
    assert.same({ "***0", "***1" }, runs.lines(box:read("attempt/stdout")))
    assert.equal("", box:read("attempt/stderr"))
  end)
end)

tools.describe("a job under bash 4.4", function()
  for name, check in tables.sorted_pairs(promises) do
    it(name, function()
      local box = sandbox.new()
      finally(function()
        box:remove()
      end)
      runs.output(box:run({ "sh", "-c", 'mkdir old && ln -s "$0" old', tools.old_bash }))
      box.env.PATH = box:path("old") .. ":/usr/bin:/bin"
      check(box)
    end)
  end
end)

describe("the time of a step", function()
  local function seconds(times)
    return records.parse_status(("step run 0 %s\nend 0 200\n"):format(times)).steps.run.seconds
  end

  it("is taken from the time of day, which is the finer clock", function()
    assert.equal(3.004, seconds("100.001 103.005 0 301"))
  end)

  it("is taken from the uptime if the time of day has stepped", function()
    assert.equal(3.01, seconds("100.001 73.005 0 301"))
    assert.equal(3.01, seconds("100.001 133.005 0 301"))
    assert.equal(0, seconds("100.001 100.000 0 0"))
  end)

  it("is missing if it is negative in a folder of 0.1.0", function()
    assert.is_nil(seconds("100 73 0"))
    assert.equal(3, seconds("100 103 0"))
  end)
end)
