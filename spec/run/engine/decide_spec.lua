local decide = require "tidemark.run.engine.decide"
local schedule = require "tidemark.run.engine.schedule"
local states = require "tidemark.run.engine.state"
local tables = require "tidemark.util.tables"

local function decision(points, policy, limits)
  local state = states.new()
  policy = tables.merge({ repeats = 1, warmup = 0 }, policy)
  for _, event in ipairs(schedule.events(points, policy)) do
    state:apply(event)
  end
  local function unit_of(trial)
    return trial.kind == "build" and { group = 0, request = {} } or points[trial.point]
  end
  local all = tables.merge({ window = 1000, largest = 1000, partition_seconds = math.huge }, limits)
  function all.array()
    return all.largest
  end
  function all.longest()
    return all.partition_seconds
  end
  return decide.next(unit_of, state, all).batches
end

-- Batches as "1 2+3": jobs apart by a space, and the trials of a pack joined by a plus.
local function spelled(batches)
  return tables.map(batches, function(batch)
    local jobs = tables.map(batch.jobs, function(job)
      return table.concat(tables.map(job, tables.field("id")), "+")
    end)
    return table.concat(jobs, " ")
  end)
end

local small = { group = 1, request = { time = 60 } }
local large = { group = 2, request = { count = 2 } }

describe("deciding what to submit", function()
  it("sends equal requests as one array", function()
    assert.same({ "1 3 4 6", "2 5" }, spelled(decision({ small, large, small }, { repeats = 2 })))
  end)

  it("keeps within the window and the largest array", function()
    local limits = { window = 5, largest = 2 }
    assert.same({ "1 2", "3 4", "5" }, spelled(decision({ small }, { repeats = 9 }, limits)))
  end)

  it("holds trials back for their build and their warm-ups, and skipped ones for good", function()
    local points =
      { tables.merge(small, { build = 1 }), large, tables.merge(large, { skip = "x" }) }
    assert.same({ "build-1", "warmup-3" }, spelled(decision(points, { warmup = 2 })))
  end)

  it("puts the repeats of a point in different packs, with time for each trial", function()
    local batches = decision({ small, small, small }, { repeats = 2 }, { pack = 10 })
    assert.same({ "1+2+3 4+5+6" }, spelled(batches))
    assert.same({ 3 * 62 + 30, 60 }, { batches[1].request.time, batches[1].trial_seconds })
  end)

  it("makes packs smaller to fit the partition's time limit", function()
    for seconds, packs in pairs({ [60] = "1 2 3", [180] = "1+2 3", [216] = "1+2+3" }) do
      local limits = { pack = 10, partition_seconds = seconds }
      local batches = decision({ small, small, small }, {}, limits)
      assert.same({ packs }, spelled(batches))
      assert.is_true(batches[1].request.time <= seconds)
    end
  end)

  it("gives pinned points one allocation over all their hosts", function()
    local function pair(...)
      return { group = 1, guest = true, request = { count = 2, nodelist = { ... } } }
    end
    local batches = decision({ pair("a", "b"), pair("b", "c") }, {}, { pack = 2 })
    assert.same({ count = 3, nodelist = { "a", "b", "c" } }, batches[1].request)
  end)

  it("leaves the limit on parallel jobs to Slurm when no driver stays", function()
    local batches = decision({ small, large }, { repeats = 3 }, { ahead = true, parallel_jobs = 2 })
    assert.same({ 2, 2 }, { batches[1].throttle, batches[2].throttle })
    assert.equal(batches[1], batches[2].waits_for_wave[1])
  end)
end)
