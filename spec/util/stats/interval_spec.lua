local native = require("tidemark.core").stats
local simulation = require "spec.support.simulation"
local stats = require "tidemark.util.stats"

describe("the interval of a median", function()
  it("holds it 95% of the time, for few and skewed values", function()
    for _, shape in ipairs(simulation.SHAPES) do
      for _, count in ipairs(shape.has_two_peaks and { 6, 9 } or { 3, 4, 5, 6, 9 }) do
        -- 3,000 rounds are exact to about 1%.
        local coverage = simulation.coverage(shape, count, 3000)
        assert(coverage > 0.94 and coverage < 0.995, shape.name .. count .. ": " .. coverage)
      end
    end
  end)

  it("is refused to fewer than three values", function()
    for _, values in ipairs({ {}, { 1 }, { 1, 2 } }) do
      assert.same({ nil, nil, "too_few" }, { stats.interval(values) })
    end
  end)

  it("stays positive if the values are", function()
    for _, values in ipairs({ { 24.85, 26, 5 }, { 1e-300, 1, 1e300 }, { 1, 1, 1, 1, 90 } }) do
      local low, high = stats.interval(values)
      assert.is_true(0 < low and low <= stats.min(values) and high >= stats.max(values))
    end
    assert.is_true(stats.interval({ 0, 26, 5 }) < 0)
  end)

  it("stays finite", function()
    local low, high = stats.interval({ -1e308, 0, 1e308 })
    assert.is_true(-math.huge < low and high < math.huge)
    assert.error_matches(function()
      stats.interval({ 1, 2, 0 / 0 })
    end, "not a finite number")
  end)
end)

describe("the interval of a shift", function()
  it("is refused where no order of the values is rare enough", function()
    assert.is_nil((native.shift_interval({ 1, 2, 3 }, { 7, 8, 9 }, 0.025)))
  end)

  it("copes with ties, and with more pairs than could be listed", function()
    local before, after = {}, {}
    for index = 1, 50000 do
      before[index], after[index] = index % 3, index % 3 + 10
    end
    assert.same({ 10, 10 }, { native.shift_interval(before, after, 0.025) })
  end)
end)
