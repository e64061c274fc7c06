-- bench/cases/{gate,paired}.lua run these experiments at length.
local deciding = require "spec.support.deciding"
local noises = require "spec.support.noises"

describe("by seeded simulation", function()
  it("a paired interval holds on a machine on which two runs mislead", function()
    local all = deciding.DISTURBANCES[#deciding.DISTURBANCES][2]
    local paired = deciding.variants(true, all, 1, 200)
    assert.is_true(paired.hold >= 0.92 and paired.worse <= 0.02 and paired.width < 0.08)
    assert.is_true(deciding.variants(false, all, 1, 30).worse > 0.9)
  end)

  it("the gate passes equal runs against a base of five", function()
    local case = { points = 10, base = 5, noise = noises.normal(0.02), rounds = 30 }
    assert.is_true(deciding.gate(case).pass >= 0.9)
  end)

  it("the gate does not give up on a base that has a stall", function()
    local case = { points = 10, noise = noises.peaks(0.05, -0.3), rounds = 20 }
    assert.is_true(deciding.gate(case).pass >= 0.85)
  end)

  it("the gate passes equal runs with few trials, and seldom a loss at the threshold", function()
    local noise = noises.normal(0.02)
    local equal = deciding.gate({ points = 5, noise = noise, rounds = 30 })
    assert.is_true(equal.pass > 0.9 and equal.trials < 10)
    assert.is_true(
      deciding.gate({ points = 1, noise = noise, loss = 0.051, rounds = 600 }).pass < 0.05
    )
  end)
end)
