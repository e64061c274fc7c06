local comparing = require "spec.support.comparing"
local failures = require "tidemark.results.compare.failures"
local stats = require "tidemark.util.stats"

local function subject_with(failed, reason)
  local values = {}
  for index = 1, 10 do
    values[index] = index > failed and 100
  end
  return { values = values, reason = reason or "exit" }
end

local function has_regressed(base, new, points)
  local before, after = {}, {}
  for index = 1, points or 1 do
    before[index], after[index] = base, index == 1 and new or base
  end
  return failures.of(comparing.matched(before, after), 0.025)[1].regressed
end

describe("a point that failed before", function()
  it("has regressed if it surely fails more often", function()
    assert.is_true(has_regressed(subject_with(1), subject_with(7)))
    assert.is_false(has_regressed(subject_with(1), subject_with(6)))
    assert.is_false(has_regressed(subject_with(7), subject_with(1)))
  end)

  it("gets more leeway where many points are flaky", function()
    assert.is_false(has_regressed(subject_with(1), subject_with(7), 20))
    assert.is_true(has_regressed(subject_with(1), subject_with(9), 20))
  end)

  it("has regressed if it fails in a new way, unless it never passed", function()
    assert.is_true(has_regressed(subject_with(1, "node_failure"), subject_with(1, "check")))
    assert.is_false(has_regressed(subject_with(10, "timeout"), subject_with(10, "check")))
  end)
end)

describe("the chance of a rise", function()
  it("is the tail of the hypergeometric distribution", function()
    local chance = stats.chance_of_rise({ hits = 1, count = 10 }, { hits = 7, count = 10 })
    assert.near((120 * 10 + 45) / 125970, chance, 1e-12)
    assert.near(1, stats.chance_of_rise({ hits = 3, count = 4 }, { hits = 0, count = 9 }), 1e-12)
  end)
end)
