-- Runs of release 0.1.0 in which some trials missed a bound, so that it kept none of their values.
-- `patterns` measured 60, 60, 60, 60, 100, 100, 100 and `functions` 60, 60, 100, against min = 90.
local core = require "tidemark.core"
local laptop = require "spec.commands.laptop"
local lfs = require "lfs"
local sandbox = require "spec.support.sandbox"

local contains, each = laptop.contains, laptop.each

describe("a run of 0.1.0 with slow trials", function()
  local box

  before_each(function()
    box = laptop.new()
    assert.equal(0, sandbox.execute({ "cp", "-R", "spec/archive/0.1.0-slow/.", box.dir }).code)
  end)

  after_each(function()
    box:remove()
  end)

  local function medians(run)
    local results, ending = box:json("results", run)
    return each(results.points[1].metrics, "median"), ending.stderr, results
  end

  local function contents()
    local command = "find tidemark-runs -type f -print0 | sort -z | xargs -0 cksum"
    return sandbox.execute({ "sh", "-c", command }, { cwd = box.dir }).stdout
  end

  it("counts their values, shows every trial's bound, and writes nothing", function()
    local before = contents()
    box:run({ "chmod", "-R", "a-w", "tidemark-runs" })
    local found, said, results = medians("patterns")
    assert.same({ 60 }, found)
    assert.not_matches("warning", said)
    assert.same({ 60, 60, 60, 60, 100, 100, 100 }, laptop.values(results.trials))
    assert.same({ "failed", "expect" }, { results.trials[4].status, results.trials[4].reason })
    for _, trial in ipairs(results.trials) do
      assert.same({ min = 90 }, trial.metrics[1].required)
    end
    local passed = box:tidemark("results", "patterns", "--only", 'status == "passed"')
    assert.matches("≥ 90 +%+11%.1%%", passed.stdout)
    assert.equal(before, contents())
  end)

  it("says so if their output is gone, or is no longer what they were judged by", function()
    box:run({ "rm", "-r", "tidemark-runs/patterns/trials/1.1" })
    box:write("tidemark-runs/patterns/trials/2.1/stdout", "rate 70\n")
    local found, said, results = medians("patterns")
    assert.same({ 100 }, found)
    assert.same({ 60, 60, 100, 100, 100 }, laptop.values(results.trials))
    contains(said, "trial 1 and 1 other: it missed a bound, and 0.1.0 did not keep its values")
  end)

  it("is the base of a gate with those values, or is refused if they cannot be had", function()
    box:recipe([[run = "echo rate 60", metrics = { rate = { match = "rate (.+)" } },]])
    local data, result = box:json("run", "r.lua", "--against", "patterns", "--dir", "gate")
    local row = data.comparison.rows[1]
    assert.same({ 60, 7 }, { row.base, row.base_n }, result.stderr)
    box:run({ "rm", "-r", "tidemark-runs/patterns/trials/1.1" })
    assert.equal(7, box:json("results", "gate").comparison.rows[1].base_n)
    result = box:tidemark("run", "r.lua", "--against", "patterns")
    assert.equal(2, result.code)
    contains(result.stderr, "lacks the values of trials that missed a bound")
  end)

  it("reads a copy by its patterns alone, and names the metrics that lack values", function()
    local found, said = medians("functions")
    assert.same({ 60, 200 }, found)
    contains(said, "the medians of twice leave them out")
    assert.is_false(box:exists("loaded"))
  end)

  it("runs the recipe's functions in the user's own folder", function()
    local dir = box:path("tidemark-runs/functions")
    local manifest = core.json.decode(box:read("tidemark-runs/functions/run.json"))
    manifest.inode, manifest.birth = lfs.attributes(dir, "ino"), core.system.birth(dir)
    box:write("tidemark-runs/functions/run.json", core.json.encode(manifest))
    local found, said = medians("functions")
    assert.same({ 60, 120 }, found)
    assert.not_matches("warning", said)
  end)
end)
