local core = require "tidemark.core"
local journal = require "tidemark.run.store.journal"
local leases = require "tidemark.util.lease"
local lfs = require "lfs"
local sandbox = require "spec.support.sandbox"

local CANCEL = { event = "stop", trials = { 1 }, status = "cancelled" }

describe("a run's drivers", function()
  local box, first

  before_each(function()
    box = sandbox.new()
    first = assert(leases.take(box.dir))
    journal.append(first.dir, { event = "declare", trials = { { 1, 1, 1 } } })
  end)
  after_each(function()
    box:remove()
  end)

  local function move_elsewhere(silent_seconds)
    local path = box:write("drivers/0001/owner", core.json.encode({ host = "far", pid = 1 }))
    lfs.touch(path, os.time() - silent_seconds)
  end

  it("take turns", function()
    assert.is_nil((leases.take(box.dir)))
    first:release()
    assert.equal(2, leases.take(box.dir).number)
  end)

  it("respect a fresh heartbeat from another host", function()
    move_elsewhere(60)
    assert.equal("far", select(2, leases.take(box.dir)).host)
  end)

  it("do not hear one that was replaced, even if its successor left no trace", function()
    move_elsewhere(200)
    leases.take(box.dir):release()
    journal.append(first.dir, CANCEL)
    assert.equal(1, journal.read({ path = box.dir, manifest = {} }).counts.pending)
    assert.error_matches(function()
      first:confirm()
    end, "taken this run over")
  end)

  it("skip a torn last line, and refuse damage before it", function()
    box:write("drivers/0001/journal.jsonl", core.json.encode(CANCEL), { append = true })
    assert.equal(1, journal.read({ path = box.dir, manifest = {} }).counts.pending)
    box:write("drivers/0001/journal.jsonl", "{\n{}\n", { append = true })
    assert.error_matches(function()
      journal.read({ path = box.dir, manifest = {} })
    end, "journal.jsonl:2: the journal is damaged")
  end)
end)
