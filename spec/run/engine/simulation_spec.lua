local simulation = require "spec.run.engine.simulation"

describe("the engine under random faults", function()
  it("counts every trial once and names its true cause", function()
    local fates = simulation.each_seed(1500, function(seen)
      local case = simulation.invent()
      local state, cluster = simulation.run(case, seen)
      simulation.check_parallel_jobs(case, cluster, state.trials, case.parallel_jobs)
    end)
    local all =
      "build cancelled dependency exit node_failure passed preempted rejected requeued timeout"
    assert.equal(all, fates)
  end)
end)
