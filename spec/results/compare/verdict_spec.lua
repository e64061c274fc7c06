local changes = require "tidemark.results.compare.change"
local comparing = require "spec.support.comparing"
local conversion = require "tidemark.util.conversion"
local python = require "spec.support.python"
local simulation = require "spec.support.simulation"

local function verdict(before, after, better)
  return { changes.verdict(changes.estimate(before, after, 0.025), better, 0.05) }
end

describe("a verdict", function()
  local base = { 100, 101, 99, 100.5, 99.5 }

  it("minds the direction, and guesses none", function()
    local lower = { 90, 91, 89, 90.5, 89.5 }
    assert.same({ "worse" }, verdict(base, lower, "higher"))
    assert.same({ "better" }, verdict(base, lower, "lower"))
    assert.same({ "inconclusive", "no_direction" }, verdict(base, lower))
    assert.same({ "same" }, verdict(base, base))
  end)

  it("is `same` only if the whole interval is within the threshold", function()
    assert.same({ "same" }, verdict(base, { 97.4, 97.5, 97.6, 97.5, 97.5 }, "higher"))
    assert.same({ "same" }, verdict({ 100, 100, 100 }, { 95, 95, 95 }, "higher"))
    assert.same({ "inconclusive", "noise" }, verdict(base, { 100, 80, 120, 90, 110 }, "higher"))
    assert.same({ "inconclusive", "noise" }, verdict(base, { 95.5, 94, 97, 95, 96 }, "higher"))
  end)

  it("is refused to too few trials, whatever the change", function()
    assert.same({ "inconclusive", "too_few" }, verdict(base, { 1, 1 }, "higher"))
  end)

  it("copes with zero, negative and huge values", function()
    assert.same({ "same" }, verdict({ 0, 0, 0 }, { 0, 0, 0 }, "lower"))
    assert.same({ "worse" }, verdict({ 0, 0, 0 }, { 7, 7, 7 }, "lower"))
    assert.is_nil(changes.estimate({ 0, 0, 0 }, { 7, 7, 7 }, 0.025).change)
    assert.same({ "worse" }, verdict({ 9, 9, 9 }, { 0, 0, 0 }, "higher"))
    assert.same({ "better" }, verdict({ -100, -101, -99 }, { -50, -51, -49 }, "higher"))
    assert.equal(0.5, changes.estimate({ -100, -101, -99 }, { -50, -51, -49 }, 0.025).change)
    local huge = { -1e308, 1, 1e308 }
    assert.same({ "inconclusive", "noise" }, verdict(huge, huge, "lower"))
  end)

  it("rests on Welch's interval of the logarithms, as SciPy gives it, if trials are few", function()
    local data = { before = { 100, 103, 98 }, after = { 80, 88, 85 } }
    local change = changes.estimate(data.before, data.after, 0.001)
    data.ends = change.ci
    local chances = python.ask(
      [[
import numpy as np
from scipy import stats
before, after = np.log(data["before"]), np.log(data["after"])
answer = [stats.ttest_ind(after - np.log1p(end), before, equal_var=False).pvalue
          for end in data["ends"] ]
]],
      data
    )
    assert.near(-0.15, change.change, 1e-12)
    assert.near(0.002, chances[1], 1e-9)
    assert.near(0.002, chances[2], 1e-9)
  end)
end)

describe("in seeded runs of 100 points with 2% noise", function()
  local function simulate(trial)
    trial.draw, trial.rounds = simulation.normal, 100
    return comparing.between_runs(trial)
  end

  it("false alarms are under 5%, even with no threshold", function()
    assert.is_true(simulate({ repeats = 10, threshold = 0 }) < 0.05)
    assert.is_true(simulate({ repeats = 3, base_repeats = 8, threshold = 0 }) < 0.05)
  end)

  it("a 10% loss on three points is found over 95% of the time", function()
    local alarms, finds = simulate({ repeats = 10, threshold = 0.05, losers = 3 })
    assert.is_true(alarms < 0.05 and finds > 0.95)
  end)
end)

describe("units", function()
  it("convert within a kind", function()
    assert.near(1e-3, conversion.factor("MB/s", "GB/s"), 1e-15)
    assert.near(1.073741824, conversion.factor("GiB/s", "GB/s"), 1e-15)
    assert.near(0.125, conversion.factor("Gbps", "GB/s"), 1e-15)
    assert.near(1e-3, conversion.factor("GFLOPS", "TFLOP/s"), 1e-15)
    assert.near(1e3, conversion.factor("ms", "µs"), 1e-9)
    assert.near(60, conversion.factor("tokens/s", "tokens/min"), 1e-9)
  end)

  it("are never guessed", function()
    local unlike = { { "KB", "B" }, { "s", "GB/s" }, { "tokens/s", "samples/s" }, { "s" } }
    for _, pair in ipairs(unlike) do
      assert.is_nil(conversion.factor(pair[1], pair[2]))
    end
  end)
end)

describe("a threshold", function()
  it("is a percentage or a share", function()
    for given, share in pairs({ ["2.5%"] = 0.025, ["200 %"] = 2, ["0.1"] = 0.1, [0] = 0 }) do
      assert.equal(share, changes.threshold(given))
    end
    for _, given in ipairs({ "5", 1, "-5%", "", "2,5%", "%", "1.2.3%", "five" }) do
      assert.matches("is not clear", tostring(select(2, pcall(changes.threshold, given))))
    end
  end)
end)
