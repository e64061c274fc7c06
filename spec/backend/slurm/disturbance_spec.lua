local diagnosis = require "tidemark.backend.slurm.diagnosis"
local outcomes = require "tidemark.run.engine.outcome"
local tables = require "tidemark.util.tables"

-- The first trial of a pack, whose srun gave 0 just before the job was cancelled.
local function outcome(stderr, finished, is_last)
  local status = { code = 0, finished = finished, steps = { run = { code = 0, ranks = {} } } }
  local evidence = { claimed = true, followed = not is_last, status = status }
  local job_state = { phase = "ended", in_doubt = true, cause = { status = "cancelled" } }
  evidence = tables.merge(evidence, diagnosis.launcher_report(stderr))
  return outcomes.of({ job = { {}, {} }, position = 1 }, job_state, evidence, false)
end

describe("a packed trial that ends near its job's end", function()
  it("is measured if the pack went on, and Slurm said nothing", function()
    assert.same({ "passed", "passed" }, { outcome("", 1).status, outcome("", 1e11).status })
  end)

  it("is not if the pack went no further, or its step was signalled", function()
    assert.equal("cancelled", outcome("", 1, true).status)
    assert.equal("cancelled", outcome("srun: Job step aborted: Waiting\n", 100.5).status)
  end)

  it("is not if srun saw a node fail, whatever the clocks say", function()
    assert.equal("node_failure", outcome("srun: error: Node failure on n7\n", 50).reason)
  end)
end)
