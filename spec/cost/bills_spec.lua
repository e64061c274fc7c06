-- Slurm 22.05 has been seen to leave each of these behind when a requeued job is cancelled.
local bills = require "tidemark.cost.allocations"

local TRES = "cpu=4,node=1"

local function line(...)
  return table.concat({ ... }, "\31") .. "\31\n"
end

local function queued(hosts, used, start)
  return line("N/A", "CANCELLED", 1, hosts, TRES, used, start, "5:00", "cpu", "q", "a", "u", "run")
end

local REQUEUED = line(7, "REQUEUED", TRES, 2, 1000, "00:05:00", "cpu", "q", "a", "u", "run")

local function bill(squeue, sacct)
  local connection = {}
  function connection.ask(_, program)
    return program == "squeue" and squeue or sacct
  end
  local job = { { submission = { name = "run", id = "7" }, element = 0 } }
  return bills.of(connection, 1000, { job })[job]
end

describe("the bill of a requeued job", function()
  it("is its one row, if it never ran again", function()
    for _, live in ipairs({
      queued("", "0:00", 1002),
      queued("cpu01", "0:02", 1000),
      queued("cpu01", "0:00", "N/A"),
      "",
    }) do
      local allocations = bill(live, REQUEUED).allocations
      assert.same({ 1, 2 }, { #allocations, allocations[1].seconds })
    end
  end)

  it("waits for the accounting if it did", function()
    assert.is_nil(bill(queued("cpu01", "0:09", 1200), REQUEUED))
    assert.is_nil(bill(queued("cpu01", "0:02", 1000), ""))
  end)
end)
