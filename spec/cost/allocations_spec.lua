-- Slurm 22.05 has been seen to leave each of these behind when a requeued job is cancelled.
local allocations = require "tidemark.cost.allocations"

local TRES = "cpu=4,node=1"
local FOLDER = { path = "/run", manifest = { uid = 1000, job_name = "run" } }

local function line(...)
  return table.concat({ ... }, "\31") .. "\31/run\31/run/logs/run.1-1_0\31run.1-1\31\n"
end

local function queued(hosts, used, start)
  return line(7, "N/A", "CANCELLED", 1, start, used, "5:00", hosts, TRES, "p", "q", "a", "u")
end

local REQUEUED = line(7, "REQUEUED", 1000, 2, "00:05:00", TRES, "p", "q", "a", "u")

local function found(squeue, sacct)
  local connection = {}
  function connection.ask(_, program)
    return program == "squeue" and squeue or sacct
  end
  local attempt = { submission = { name = "run.1-1", id = "7" }, element = 0 }
  return allocations.of(connection, FOLDER, { attempt })[attempt]
end

describe("what was allocated to a requeued job", function()
  it("is its one row, if it never ran again", function()
    for _, live in ipairs({
      queued("", "0:00", 1002),
      queued("cpu01", "0:02", 1000),
      queued("cpu01", "0:00", "N/A"),
      "",
    }) do
      local started = found(live, REQUEUED).allocations
      assert.same({ 1, 2 }, { #started, started[1].seconds })
    end
  end)

  it("waits for the accounting if it did", function()
    assert.is_nil(found(queued("cpu01", "0:09", 1200), REQUEUED))
    assert.is_nil(found(queued("cpu01", "0:02", 1000), ""))
  end)
end)
