local changes = require "tidemark.results.compare.change"
local comparing = require "spec.support.comparing"
local conversion = require "tidemark.util.conversion"
local noises = require "spec.support.noises"
local python = require "spec.support.python"

local function row_of(before, after, better, tail)
  local metric = { name = "m", better = better }
  local base, new = { values = before, metric = metric }, { values = after, metric = metric }
  return comparing.rows({ base }, { new }, 0.05, tail)[1]
end

local function verdict(before, after, better)
  local row = row_of(before, after, better)
  return { row.verdict, row.reason }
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
    assert.is_nil(row_of({ 0, 0, 0 }, { 7, 7, 7 }).change)
    assert.same({ "worse" }, verdict({ 9, 9, 9 }, { 0, 0, 0 }, "higher"))
    assert.same({ "better" }, verdict({ -100, -101, -99 }, { -50, -51, -49 }, "higher"))
    assert.equal(0.5, row_of({ -100, -101, -99 }, { -50, -51, -49 }).change)
    local huge = { -1e308, 1, 1e308 }
    assert.same({ "inconclusive", "noise" }, verdict(huge, huge, "lower"))
  end)

  it("rests on Welch's interval of the logarithms, as SciPy gives it, if trials are few", function()
    local data = { before = { 100, 103, 98 }, after = { 80, 88, 85 } }
    local change = row_of(data.before, data.after, "higher", 0.001)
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

describe("rows of one metric", function()
  local function sweep(count, first, fields)
    local points = { { values = first } }
    for index = 2, count do
      local values = { 100 * index, 102 * index, 98 * index }
      points[index] = { values = values, member = fields.member, metric = fields.metric }
    end
    return points
  end

  local function first_row(fields)
    return comparing.rows(sweep(30, { 100, 102, 98 }, fields), sweep(30, { 90, 92, 88 }, fields))[1]
  end

  it("lend each other their noise, but not across members or metrics", function()
    assert.equal("worse", first_row({}).verdict)
    assert.equal("inconclusive", first_row({ member = "other" }).verdict)
    assert.equal("inconclusive", first_row({ metric = { name = "other" } }).verdict)
  end)

  it("do not make a noisy row look quiet", function()
    local rows = comparing.rows(sweep(30, { 100, 130, 70 }, {}), sweep(30, { 101, 70, 130 }, {}))
    assert.same({ "inconclusive", "same" }, { rows[1].verdict, rows[2].verdict })
  end)

  it("give the same intervals in any order", function()
    math.randomseed(1)
    local runs, reversed, noise = { {}, {} }, { {}, {} }, noises.peaks(0.1, 0.2)
    for side = 1, 2 do
      for row = 1, 20 do
        local at = { row = row, rows = 20 }
        runs[side][row] = { values = { noise(1, at), noise(1, at), noise(1, at) } }
        reversed[side][21 - row] = runs[side][row]
      end
    end
    local rows, others = comparing.rows(runs[1], runs[2]), comparing.rows(reversed[1], reversed[2])
    for row = 1, 20 do
      assert.same(rows[row].ci, others[21 - row].ci)
    end
  end)
end)

describe("in seeded comparisons with 3 repeats", function()
  local simulate = comparing.between_runs

  it("a 10% loss on 3 of 100 rows at 2% noise is wholly found in 85%", function()
    local case = { rows = 100, noise = noises.normal(0.02), losers = 3, loss = 0.1, rounds = 150 }
    assert.is_true(simulate(case).finds >= 0.85)
  end)

  it("a 30% loss on 1 of 30 rows at 5% noise is found in 95%", function()
    local case = { rows = 30, noise = noises.normal(0.05), losers = 1, loss = 0.3, rounds = 200 }
    assert.is_true(simulate(case).finds >= 0.95)
  end)

  it("equal rows at 1.5% noise are mostly the same, and a loss of 6% seldom is", function()
    local case = { rows = 30, noise = noises.normal(0.015), losers = 1, loss = 0.06, rounds = 200 }
    local shares = simulate(case)
    assert.is_true(shares.same > 0.85 and shares.passes < 0.025)
  end)

  it("false alarms are under 5% for every kind of noise", function()
    for _, noise in ipairs(noises.ALL) do
      local alarms = simulate({ rows = 15, noise = noise[2], rounds = 100 }).alarms
      assert(alarms < 0.05, noise[1] .. ": " .. alarms)
    end
  end)

  it("they are so too against a quieter base of 8 repeats, and with no threshold", function()
    local case = { rows = 30, base_repeats = 8, threshold = 0, rounds = 150 }
    for _, noise in ipairs({ noises.noisier_new, noises.normal(0.02) }) do
      case.noise = noise
      assert.is_true(simulate(case).alarms < 0.05)
    end
  end)
end)

describe("equal values", function()
  local function verdicts(unit, ...)
    local points = {}
    for index, values in ipairs({ ... }) do
      points[index] = { values = values, metric = { name = "t", unit = unit, better = "lower" } }
    end
    local rows = comparing.rows(points, points)
    return { rows[1].reason or rows[1].verdict, rows[2].reason or rows[2].verdict }, rows[1].ci
  end

  it("prove no more than their last digit, if other rows show that they are rounded", function()
    local found, ci = verdicts("s", { 10, 10, 10 }, { 40, 40, 40 }, { 15, 15, 16 })
    assert.same({ { "coarse", "same" }, { -0.1, 0.1 } }, { found, ci })
    found = verdicts("s", { 0.03, 0.03, 0.03 }, { 0.4, 0.4, 0.4 }, { 0.15, 0.15, 0.16 })
    assert.same({ "coarse", "same" }, found)
  end)

  it("do not prove that a change of one step is within the threshold", function()
    local metric = { name = "t", unit = "s", better = "lower" }
    local other = { values = { 15, 15, 16 }, metric = metric }
    local base = { { values = { 21, 21, 21 }, metric = metric }, other }
    local new = { { values = { 22, 22, 22 }, metric = metric }, other }
    assert.equal("coarse", comparing.rows(base, new)[1].reason)
  end)

  it("are the same if they are counts, or never vary, or vary in other steps", function()
    assert.same({ "same", "same" }, (verdicts(nil, { 10, 10, 10 }, { 1, 1, 1 }, { 15, 15, 16 })))
    assert.same({ "same", "same" }, (verdicts("s", { 10, 10, 10 }, { 1, 1, 1 })))
    assert.same({ "same", "same" }, (verdicts("s", { 10, 10, 10 }, { 0, 0, 0 }, { 3, 3, 300 })))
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
