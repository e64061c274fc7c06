local records = require "tidemark.job.records"
local outcomes = require "tidemark.run.engine.outcome"

describe("a run whose launcher exits with 0, though no rank reported,", function()
  local function reason(out_of_memory, cause)
    local status = records.parse_status("step run 0 1 2 0\nend 1 3\n")
    local found = { claimed = true, status = status, out_of_memory = out_of_memory }
    return outcomes.of({ job = {} }, { phase = "ended", cause = cause }, found, false).reason
  end

  it("is out of memory if Slurm says so, and otherwise lost", function()
    assert.same({ "out_of_memory", "lost" }, { reason(true), reason(false) })
  end)

  it("ran out of memory if only its pack's log says so", function()
    assert.equal("out_of_memory", reason(false, { reason = "out_of_memory" }))
  end)
end)
