-- A trial's output, and the shell and the signals around it, on Slurm.
local cluster = require "spec.support.cluster"
local promises = require "spec.job.output_promises"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

cluster.describe("a job on Slurm", function()
  local box

  before_each(function()
    box = cluster.sandbox()
  end)

  after_each(function()
    box:remove()
  end)

  for name, check in tables.sorted_pairs(promises) do
    it(name, function()
      check(box)
    end)
  end

  for _, module in ipairs({ "spec.run.measure.reading_promises", "spec.job.silence_promises" }) do
    for name, check in tables.sorted_pairs(require(module)) do
      it(name, function()
        check(box)
      end)
    end
  end

  it("does not pass a step whose tasks did not all report, though srun exits with 0", function()
    local fields = [[resources = { tasks = 2 }, run = "true", env = { HOW = "{{how}}" },
      params = { how = { "killed", "half" } }]]
    local srun = [[#!/bin/bash
      [ "$HOW" ] || exec srun "$@"
      [ $HOW = killed ] && echo peak 1 >.rank.run.0 && exit
      srun -n 1 "$@"; echo 'srun: error: task 1 launch failed: Unspecified error' >&2]]
    local path = box:write("srun", srun, { executable = true })
    local site = box:write("site.lua", ("return { commands = { srun = %q } }"):format(path))
    local trials = runs.trials(box, fields, { env = { TIDEMARK_SITE = site } })
    assert.same({ "lost", "lost" }, { trials[1].reason, trials[2].reason })
  end)

  -- The program prints a value and ends well when it gets the signal.
  local function signalled(fields, signal, ...)
    local program = [[#!/bin/bash
      trap 'echo v: 1; exit 0' %s
      echo $SLURM_JOB_ID >%s/began.$SLURM_PROCID
      for i in {1..3000}; do sleep 0.1 || :; done; exit 1]]
    box:write("program", program:format(signal, box.dir), { executable = true })
    runs.output(box:run({ "rm", "-f", "began.0", "began.1" }))
    local run = runs.start(box, "nodes = { { tasks = 2 } }, " .. fields)
    sandbox.await("both ranks", function()
      return box:exists("began.0") and box:exists("began.1") and box:read("began.0") ~= ""
    end)
    runs.output(box:run({ "scancel", "-s", signal, box:read("began.0"):match("%d+"), ... }))
    return run:trials()[1]
  end

  local PROGRAM = 'run = { "{{recipe_dir}}/program" }, '
  local WARNING = 'resources = { sbatch = { signal = "%s@50" } }'

  it("lets a program handle USR1 and USR2", function()
    local service = [[services = { s = { run = "trap '' USR1 USR2; sleep 600" } }, timeout = "9m"]]
    for _, trial in ipairs({
      signalled(PROGRAM, "USR1", "--full"),
      signalled(PROGRAM .. service, "USR2"),
    }) do
      assert.same(
        { "passed", "v: 1" },
        { trial.status, runs.lines(trial.stdout)[2] },
        trial.message
      )
    end
  end)

  it("does not pass a program that was interrupted", function()
    local trial = signalled(PROGRAM, "INT")
    assert.same({ "failed", "signal" }, { trial.status, trial.reason })
  end)

  it("does not pass a program that got the signal of --signal", function()
    local own_srun = 'launcher = "none", run = "srun {{recipe_dir}}/program", '
    for signal, fields in pairs({ INT = PROGRAM, USR1 = own_srun }) do
      local trial = signalled(fields .. WARNING:format(signal), signal)
      assert.same({ "failed", "timeout" }, { trial.status, trial.reason }, trial.message)
    end
    -- Slurm 24.11 refuses R: on a cluster without preemption.
    local signal = cluster.release() < "24.11" and "R:SIGUSR1" or "SIGUSR1"
    runs.passed(box, 'run = "true", ' .. WARNING:format(signal))
  end)

  it("does not pass a program that ends early on the warning of its time limit #slow", function()
    local trial = runs.trials(
      box,
      [[
      resources = { time = "2m", sbatch = { signal = "INT@100" } },
      run = "trap 'echo done; exit 0' INT; for i in {1..600}; do sleep 1 || :; done",
    ]]
    )[1]
    assert.same({ "failed", "timeout", "done\n" }, { trial.status, trial.reason, trial.stdout })
  end)
end)
