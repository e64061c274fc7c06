-- A node whose kernel enforces memory limits.
local cluster = require "spec.support.cluster"
local guests = require "spec.support.guests"
local runs = require "spec.job.runs"

local RECIPE = [[
  params = { megabytes = { 5, 150 } },
  resources = { nodelist = "gpu02", memory = "60M" },
  retries = 1,
  run = [=[
    cat /proc/self/cgroup
    dd if=/dev/zero of=/dev/null bs={{megabytes}}M count=1 && echo "held: {{megabytes}}"
  ]=],
  metrics = { held = [=[held: (\d+)]=] },
]]

cluster.describe("a memory limit under cgroups", function()
  lazy_setup(function()
    guests.boot_node("gpu02")
  end)

  it("lets a trial within it pass, and ends one above it without a retry", function()
    local within, above = table.unpack(runs.trials(cluster.sandbox(), RECIPE))
    assert.same({ "passed", 5 }, { within.status, runs.metric(within, "held") })
    assert.matches("slurmstepd.scope", within.stdout, 1, true)
    assert.same({ "failed", "out_of_memory", 1 }, { above.status, above.reason, above.attempts })
    assert.same({}, above.metrics)
  end)
end)
