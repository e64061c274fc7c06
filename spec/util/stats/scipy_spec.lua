local native = require("tidemark.core").stats
local python = require "spec.support.python"
local simulation = require "spec.support.simulation"
local stats = require "tidemark.util.stats"

local REFERENCE = [[
import numpy as np
from scipy import stats

def student(x):
    return stats.t.interval(0.975, len(x) - 1, np.mean(x), stats.sem(x))

def interval(x):
    rank = int((stats.binom.cdf(np.arange(len(x)), len(x), 0.5) <= 0.025).sum())
    if rank > 0:
        return sorted(x)[rank - 1], sorted(x)[-rank]
    low, high = student(x)
    if low <= 0 < min(x):
        low = np.exp(student(np.log(x))[0])
    return min(low, min(x)), max(high, max(x))

def summary(x):
    spread = stats.median_abs_deviation(x) * 1.4826
    return [np.median(x), np.mean(x), np.std(x, ddof=1), spread, *interval(x)]

def chance(case, shift, side):
    moved = np.array(case["after"]) - shift
    return stats.mannwhitneyu(moved, case["before"], alternative=side, method="exact").pvalue

def around_ends(case):
    low, high, step = case["low"], case["high"], 1e-9
    return [chance(case, low - step, "greater"), chance(case, low + step, "greater"),
            chance(case, high + step, "less"), chance(case, high - step, "less")]

answer = {
    "summaries": [summary(x) for x in data["samples"] ],
    "tails": [stats.t.sf(case["t"], case["degrees"]) for case in data["students"] ],
    "chances": [around_ends(case) for case in data["shifts"] ],
}
]]

describe("statistics, beside SciPy's", function()
  local data, expected = { samples = {}, students = {}, shifts = {} }, nil
  local draw = simulation.SHAPES[4].draw

  lazy_setup(function()
    math.randomseed(1)
    for index, count in ipairs({ 3, 4, 5, 6, 8, 9, 12, 17, 100, 2001 }) do
      data.samples[index] = simulation.sample(draw, count)
    end
    for _, degrees in ipairs({ 1, 2, 2.37, 9, 18, 400, 1e5 }) do
      for _, tail in ipairs({ 0.4, 0.025, 2.5e-4, 1e-8 }) do
        local t = native.critical_student(tail, degrees)
        table.insert(data.students, { degrees = degrees, tail = tail, t = t })
      end
    end
    local sizes = { { 4, 4, 0.025 }, { 10, 10, 2.5e-4 }, { 3, 25, 0.025 }, { 22, 15, 1e-6 } }
    for index, size in ipairs(sizes) do
      local before, after = simulation.sample(draw, size[1]), simulation.sample(draw, size[2])
      local low, high = native.shift_interval(before, after, size[3])
      data.shifts[index] =
        { before = before, after = after, tail = size[3], low = low, high = high }
    end
    expected = python.ask(REFERENCE, data)
  end)

  it("give the same median, mean, deviation, spread and interval", function()
    for index, values in ipairs(data.samples) do
      local low, high = stats.interval(values)
      local figures =
        { stats.median(values), stats.mean(values), stats.stddev(values), stats.spread(values) }
      figures[5], figures[6] = low, high
      for position = 1, 6 do
        assert.near(expected.summaries[index][position], figures[position], 1e-7)
      end
    end
  end)

  it("give Student's t, far into its tails", function()
    for index, case in ipairs(data.students) do
      assert.near(1, expected.tails[index] / case.tail, 1e-6)
    end
  end)

  it("end the interval of a shift where Mann and Whitney's test changes its mind", function()
    for index, case in ipairs(data.shifts) do
      local below, above_low, above, below_high = table.unpack(expected.chances[index])
      assert.is_true(below <= case.tail and above_low > case.tail)
      assert.is_true(above <= case.tail and below_high > case.tail)
    end
  end)
end)
