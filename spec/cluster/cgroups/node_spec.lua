-- Jobs on a node that has a kernel, and so a clock and memory limits, of its own.
local cluster = require "spec.support.cluster"
local guests = require "spec.support.guests"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"

cluster.describe("on a node with cgroups #slow", function()
  local box

  lazy_setup(function()
    guests.boot_node("gpu02")
  end)

  before_each(function()
    box = cluster.sandbox()
  end)

  after_each(function()
    box:remove()
  end)

  for _, how in ipairs({ "pack = true", 'launcher = "none"' }) do
    it("a child that is killed for its memory fails its trial alone, with " .. how, function()
      local trials = runs.trials(box, how .. [[,
        params = { size = { "1M", "150M", "2M" } },
        resources = { nodelist = "gpu02", memory = "60M" },
        run = "dd if=/dev/zero of=/dev/null bs={{size}} count=1 & wait",
      ]])
      assert.same({ "passed", "passed" }, { trials[1].status, trials[3].status })
      assert.same({ "failed", "out_of_memory" }, { trials[2].status, trials[2].reason })
    end)
  end

  for _, launcher in ipairs({ "srun", "none" }) do
    it("so it does in a round, with launcher " .. launcher .. " #rounds", function()
      local trials = runs.trials(box, ("launcher = %q,"):format(launcher) .. [[
        params = { size = { "1M", "250M", "2M" } }, pack = true,
        nodes = { { each = "node", partition = "gpu" } }, resources = { memory = "100M" },
        run = "dd if=/dev/zero of=/dev/null bs={{size}} count=1 & wait",
      ]])
      local failures = {}
      for _, trial in ipairs(trials) do
        assert.equal(trials[1].job, trial.job)
        failures[trial.nodes.hosts[1] .. " " .. trial.params.size] = trial.reason
      end
      assert.same({ ["gpu02 250M"] = "out_of_memory" }, failures)
    end)
  end

  it("a clock that steps back changes no time", function()
    local run = runs.start(
      box,
      [[
      resources = { nodelist = "gpu02" },
      run = ": >began; sleep 1; until test $(date +%s) -lt $(stat -c %Y began); do sleep 0.1; done",
    ]]
    )
    sandbox.await("the command", function()
      return box:exists(run.dir .. "/trials/1.1/began")
    end)
    guests.step_clock("gpu02", -200)
    local trial = run:passed()[1]
    guests.step_clock("gpu02", 200)
    assert.is_true(trial.seconds >= 1 and trial.seconds < 150, trial.seconds)
  end)
end)
