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

  -- Its clock is `behind` this machine's by so many seconds.
  local function beat_elsewhere(behind)
    local owner = core.json.encode({ host = "far", pid = 1, heartbeat = 1 })
    lfs.touch(box:write("drivers/0001/owner", owner), os.time() - behind)
  end

  -- Tries to take the lease once in each of so many simulated seconds.
  local function try_for(seconds, options)
    local monotonic, now = core.system.monotonic, core.system.monotonic()
    local lease, holder
    for second = 0, seconds do
      if options.each_second then
        options.each_second(second)
      end
      core.system.monotonic = function()
        return math.floor(now) + second * (options.step or 1)
      end
      lease, holder = leases.take(box.dir, options.brief)
      core.system.monotonic = monotonic
      if lease then
        return lease, second
      end
    end
    return nil, holder
  end

  it("take turns", function()
    assert.is_nil((leases.take(box.dir)))
    first:release()
    assert.equal(2, leases.take(box.dir).number)
  end)

  for _, behind in ipairs({ -86400, -150, 0, 150, 86400 }) do
    it(("respect a heartbeat by a clock that is %d s behind"):format(behind), function()
      local lease, holder = try_for(100, {
        each_second = function(second)
          beat_elsewhere(behind + second * 2)
        end,
      })
      assert.same({ nil, "far", nil }, { lease, holder.host, holder.silence })
    end)
  end

  for behind, wait in pairs({ [-86400] = 30, [0] = 30, [150] = 30, [86400] = 3 }) do
    it(("watch a silence of seemingly %d s for %d s"):format(behind, wait), function()
      beat_elsewhere(behind)
      assert.equal(wait, select(2, try_for(100, {})))
    end)
  end

  it("do not take a wait for the file server for silence", function()
    beat_elsewhere(0)
    assert.is_nil((try_for(2, { step = 600 })))
  end)

  it("are never replaced from another host by a command that only looks", function()
    beat_elsewhere(86400)
    assert.is_nil((try_for(100, { brief = true })))
    first:confirm()
  end)

  it("do not hear one that was replaced, even if its successor left no trace", function()
    beat_elsewhere(200)
    assert(try_for(100, {})):release()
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
