-- Seeded experiments on the statistics, which specs run briefly and bench/ at length.
local precision = require "tidemark.run.engine.precision"
local stats = require "tidemark.util.stats"

local M = {}

function M.normal()
  return math.sqrt(-2 * math.log(1 - math.random())) * math.cos(2 * math.pi * math.random())
end

local function lognormal()
  return math.exp(M.normal())
end

local function exponential()
  return -math.log(1 - math.random())
end

local function with_stalls()
  return M.normal() + (math.random() < 0.1 and 30 or 0)
end

local function two_peaks()
  return M.normal() + (math.random() < 0.4 and 30 or 0)
end

-- The last two medians are the normal quantiles of 0.5 / 0.9 and 0.5 / 0.6.
M.SHAPES = {
  { name = "normal", draw = M.normal, median = 0, is_signed = true },
  { name = "uniform", draw = math.random, median = 0.5 },
  { name = "exponential", draw = exponential, median = math.log(2) },
  { name = "log-normal", draw = lognormal, median = 1 },
  { name = "10% stalls", draw = with_stalls, median = 0.1397103, is_signed = true },
  {
    name = "two peaks",
    draw = two_peaks,
    median = 0.9674216,
    is_signed = true,
    has_two_peaks = true,
  },
}

function M.sample(draw, count)
  local values = {}
  for index = 1, count do
    values[index] = draw()
  end
  return values
end

-- The share of samples whose interval holds the true median. A shape that can be negative is raised
-- by `level`, which is by default just enough to keep it positive, as times and rates are.
function M.coverage(shape, count, rounds, level)
  math.randomseed(count)
  level = level or shape.is_signed and 4 or 0
  local function draw()
    return level + shape.draw()
  end
  local held, median = 0, level + shape.median
  for _ = 1, rounds do
    local low, high = stats.interval(M.sample(draw, count))
    if low <= median and median <= high then
      held = held + 1
    end
  end
  return held / rounds
end

-- The values of a point that is repeated, by the engine's own rule, until it is precise.
local function until_precise(draw, aim, most)
  local member, trials, values = { precision = aim }, {}, {}
  for repetition = 1, most do
    trials[repetition] = {
      member = member,
      siblings = trials,
      repetition = repetition,
      serial = 0,
      status = "pending",
    }
  end
  for index, trial in ipairs(trials) do
    if precision.classifier()(trial) == "spare" then
      break
    end
    values[index] = draw()
    trial.status, trial.verdict = "passed", { status = "passed", watched = { values[index] } }
  end
  return values
end

-- Like `coverage`, for 2% of the shape's noise, a precision of 2% and at most 30 trials.
function M.coverage_until_precise(shape, least, rounds)
  math.randomseed(least)
  local function draw()
    return 1 + 0.02 * (shape.draw() - shape.median)
  end
  local held = 0
  for _ = 1, rounds do
    local low, high = stats.interval(until_precise(draw, { min = least, share = 0.02 }, 30))
    if low <= 1 and 1 <= high then
      held = held + 1
    end
  end
  return held / rounds
end

return M
