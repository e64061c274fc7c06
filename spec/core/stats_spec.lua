local stats = require("tidemark.core").stats

describe("core.stats", function()
  it("keeps an integer exact as the least or the greatest value", function()
    assert.equal(math.maxinteger, stats.max({ 0.5, math.maxinteger, math.maxinteger - 1 }))
    assert.equal("integer", math.type(stats.min({ 2.5, 1, 3 })))
  end)

  it("sums any list", function()
    assert.same({ 0, 3.5 }, { stats.sum({}), stats.sum({ 1, 2.5 }) })
  end)

  it("gives the chances of Fisher's test", function()
    local function chance(before, after)
      return stats.chance_of_rise({ hits = before, count = 4 }, { hits = after, count = 4 })
    end
    assert.near(1 / 70, chance(0, 4), 1e-12)
    assert.near(17 / 70, chance(1, 3), 1e-12)
  end)
end)
