local annotate = require "tidemark.cost.accounting.annotate"

local function planned(admin, system, cost)
  local row = { id = "1", admin_comment = admin, system_comment = system }
  local annotation = annotate.plan_one(row, cost or { EUR = 12.5 })
  return { annotation.action, annotation.field, annotation.comment }
end

describe("writing comments", function()
  it("never names components of different numbers at once, since Slurm crosses them", function()
    local named, connection = {}, {}
    function connection.with()
      return connection
    end
    function connection.ask(_, program, arguments)
      named[#named + 1] = program == "sacctmgr" and arguments[5] or nil
      return ""
    end
    local annotations = {}
    for index, id in ipairs({ "4+0", "6+1", "8+0", "9_1", "12" }) do
      annotations[index] = annotate.plan_one({ id = id }, { EUR = 1 })
    end
    annotate.apply(connection, annotations)
    assert.same({ "jobid=4+0,8+0", "jobid=6+1", "jobid=9_1,12" }, named)
  end)
end)

describe("a job's cost in its comment", function()
  it("follows what is there, and replaces only an earlier cost", function()
    assert.same({ "write", "AdminComment", "cost/eur=12.5" }, planned())
    assert.same({ "write", "AdminComment", "a b cost/eur=12.5" }, planned("a cost/eur=12.55 b"))
    assert.same({ "write", "AdminComment", "cost/eur=100" }, planned(nil, nil, { EUR = 100 }))
    assert.equal("unchanged", planned("cost/eur=12.5 Later Note")[1])
  end)

  it("keeps away from text that sacctmgr would change", function()
    assert.same({ "write", "SystemComment", "cost/eur=12.5" }, planned('{"a": 1}'))
    assert.same({ "write", "SystemComment", "cost/eur=12.5" }, planned(nil, "cost/eur=1"))
    assert.same({ "skipped" }, planned("Ticket 7", "it's"))
    assert.same({ "skipped" }, planned("Ticket 7 cost/eur=1"))
  end)
end)
