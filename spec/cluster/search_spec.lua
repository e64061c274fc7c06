-- A search on Slurm, first without the budget for it, then without a driver, then with both.
local cluster = require "spec.support.cluster"
local json = require("tidemark.core").json
local tables = require "tidemark.util.tables"

local RECIPE = [[
return tm.recipe {
  params = { n = tm.range(1, 40) },
  resources = { time = "1m" },
  run = 'echo {{n}} >>"$HOME/ran"; echo "rate {{1000 - (n - 29) ^ 2}}"',
  metrics = { rate = { match = "rate (\\S+)", better = "higher" } },
  search = { method = "bayes", steps = 9, metric = "rate", parallel = 3 },
}]]

cluster.describe("a search on Slurm", function()
  local box

  setup(function()
    box = cluster.sandbox()
  end)

  teardown(function()
    box:remove()
  end)

  it("keeps its budget, submits no step before it is chosen, and runs each point once", function()
    box:write("r.lua", RECIPE)
    local refused = box:tidemark("run", "r.lua", "--dir", "out", "--budget", "0.001")
    assert.equal(1, refused.code, refused.stderr)
    assert.matches("9 trials skipped (budget)", refused.stderr, 1, true)
    assert.is_nil(box:read("ran"))

    local detached = box:tidemark("resume", "out", "--budget", "10", "--detach")
    assert.equal(0, detached.code, detached.stderr)
    assert.matches("6 left over", detached.stderr, 1, true)

    local resumed = box:tidemark("resume", "out", "--format", "json")
    assert.equal(0, resumed.code, resumed.stderr)
    local search, ran = json.decode(resumed.stdout).searches[1], {}
    for n in box:read("ran"):gmatch("%d+") do
      table.insert(ran, tonumber(n))
    end
    table.sort(ran)
    local measured = tables.set(tables.map(search.trajectory, function(step)
      assert.equal(1000 - (step.params.n - 29) ^ 2, step.reward)
      return step.params.n
    end))
    assert.equal(9, #ran)
    assert.same(tables.keys(measured), ran)
    assert.equal(search.trajectory[9].best_reward, search.best.reward)
  end)
end)
