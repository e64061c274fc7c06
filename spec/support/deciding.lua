-- Seeded experiments on `run --against` and `run --paired`, with the engine's own rules. Specs run
-- them briefly and bench/ at length.
local compare = require "tidemark.results.compare"
local gate = require "tidemark.run.engine.gate"
local gated = require "tidemark.results.gate"
local normal = require("spec.support.simulation").normal
local paired = require "tidemark.results.paired"
local pairing = require "tidemark.run.engine.pairing"
local precision = require "tidemark.run.engine.precision"
local results = require "tidemark.results"
local schedule = require "tidemark.run.engine.schedule"
local states = require "tidemark.run.engine.state"
local tables = require "tidemark.util.tables"

local M = {}

local NONE = {}

local function trial_of(point, repetition, value)
  local metric = { name = "bw", key = NONE, value = value, better = "higher" }
  local trial = { run = "r", point = tostring(point), params = { n = point }, status = "passed" }
  trial.repetition, trial.nodes, trial.hardware, trial.metrics = repetition, NONE, NONE, { metric }
  return trial
end

local function results_of(trials, fields)
  local manifest = { run = "r", site = NONE, tags = NONE, measure = { metrics = NONE } }
  local source = { manifest = manifest, searches = {}, scalings = {}, costs = { overheads = {} } }
  source.points = tables.memo(function(id)
    return {
      nodes = NONE,
      request = NONE,
      pairing = { group = "g", value = id, is_base = id == "1" },
    }
  end)
  manifest.paired, source.turns = { axis = "n", threshold = 0.05 }, fields
  return results.summarize(trials, source)
end

local function measure(case, point, is_new)
  local share = is_new and point == 1 and 1 - (case.loss or 0) or 1
  return case.noise(
    (1 + 3 * point / case.points) * share,
    { row = point, rows = case.points, is_new = is_new }
  )
end

local function sweep(case, repeats, is_new)
  local trials = {}
  for point = 1, case.points do
    for repetition = 1, repeats do
      trials[#trials + 1] = trial_of(point, repetition, measure(case, point, is_new))
    end
  end
  return results_of(trials)
end

-- Drives one gated run to its end. Gives its last comparison, and how many trials it took.
local function run_gate(case, base, settings)
  local state, points, trials = states.new(true), {}, {}
  for index = 1, case.points do
    points[index] = { id = tostring(index) }
  end
  local aim = { min = case.least, share = 0, is_gated = true }
  state:apply(schedule.events(points, { repeats = case.most, warmup = 0, precision = aim })[1])
  local driver, comparison = { state = state }, nil
  function driver.unit_of(trial)
    return points[trial.point]
  end
  function driver.stop(_, spare, outcome)
    for _, trial in ipairs(spare) do
      state:set_verdict(trial, outcome, "spare")
    end
  end
  local function undecided()
    local wanted
    comparison, wanted = gated.compare(base, results_of(trials), settings, NONE)
    return wanted
  end
  repeat
    local need_of, before = precision.classifier(), #trials
    for _, trial in ipairs(state:pending()) do
      if need_of(trial) == "due" then
        trials[#trials + 1] =
          trial_of(trial.point, trial.repetition, measure(case, trial.point, true))
        state:set_verdict(trial, { status = "passed" })
      end
    end
    if state.unfinished == 0 and #trials > before then
      undecided()
    end
  until not gate.look(driver, undecided)
  return comparison, #trials
end

-- Gates `rounds` runs of `points` points against bases of `base` repeats. The first point loses the
-- share `loss`. With `is_fixed` each run has `most` repeats and is compared once, and with
-- `is_naive` each look has the whole error rate. Gives the shares of runs that `pass`, that `find`
-- the loss and that raise an `alarm` for another point, and the mean `trials` of a point.
function M.gate(given)
  local case = tables.merge({ least = 3, most = 24, base = 10 }, given)
  local looks = case.is_naive and 1 or gate.effective_looks(case.least, case.most, case.base)
  local settings = { threshold = case.threshold, ignore = {}, error_rate = 0.05 / looks }
  local sums = { pass = 0, find = 0, alarm = 0, trials = 0 }
  for round = 1, case.rounds do
    math.randomseed(round, case.points)
    local base, trials = sweep(case, case.base), case.most * case.points
    local comparison
    if case.is_fixed then
      local options = { threshold = case.threshold, strict = true }
      comparison = compare.results(base, sweep(case, case.most, true), options)
    else
      comparison, trials = run_gate(case, base, settings)
    end
    local found = case.loss and comparison.rows[1].verdict == "worse" and 1 or 0
    sums.pass, sums.find = sums.pass + (comparison.ok and 1 or 0), sums.find + found
    sums.alarm = sums.alarm + (comparison.counts.worse > found and 1 or 0)
    sums.trials = sums.trials + trials / case.points
  end
  for name, sum in pairs(sums) do
    sums[name] = sum / case.rounds
  end
  return sums
end

local PAIRS = 12

-- What the machine adds to the logarithm of a trial's value. `at` has `time`, from 0 to 1, the
-- `turn` in its job, and draws that last for the `job`, or for one `variant` in that job.
M.DISTURBANCES = {
  { "none", NONE },
  { "a drift of 20%", { time = -0.2 } },
  { "a step of 15% half way", { late = -0.15 } },
  { "nodes that differ by 10%", { job = 0.1 } },
  { "5% for the second in a job", { turn = 0.05 } },
  { "3% by variant and allocation", { variant = 0.03 } },
  { "all of these", { time = -0.2, late = -0.15, job = 0.1, turn = 0.05, variant = 0.03 } },
}

local function disturbed(weights, at, ratio)
  local sum = 0.02 * normal()
  at.late, at.variant = at.time > 0.5 and 1 or 0, normal()
  for _, name in ipairs(tables.keys(weights)) do
    sum = sum + weights[name] * at[name]
  end
  return ratio * math.exp(sum)
end

local function in_turns(weights, ratio)
  local trials, turns = {}, {}
  for repetition = 1, PAIRS do
    local job = normal()
    for turn = 1, 2 do
      local id, point = #trials + 1, pairing.place(2, repetition, turn)
      local at = { time = id / (2 * PAIRS), turn = turn, job = job }
      trials[id] = trial_of(point, repetition, disturbed(weights, at, point == 2 and ratio or 1))
      trials[id].id, turns[id] = id, { allocation = tostring(repetition), turn = turn }
    end
  end
  return paired.of(results_of(trials, turns))[1]
end

local function one_after_the_other(weights, ratio)
  local runs = {}
  for run = 1, 2 do
    local trials = {}
    for repetition = 1, PAIRS do
      local at = { time = ((run - 1) * PAIRS + repetition) / (2 * PAIRS), turn = 1, job = normal() }
      trials[repetition] = trial_of(1, repetition, disturbed(weights, at, run == 2 and ratio or 1))
    end
    runs[run] = results_of(trials)
  end
  return compare.results(runs[1], runs[2]).rows[1]
end

-- Measures two variants with 2% noise and this true ratio, 12 times each: paired, or as two runs.
-- Gives the shares of intervals that `hold` the ratio and of verdicts that are `worse`, and the
-- mean `width` of the intervals.
function M.variants(is_paired, weights, ratio, rounds)
  math.randomseed(rounds)
  local hold, worse, width = 0, 0, 0
  for _ = 1, rounds do
    local row = (is_paired and in_turns or one_after_the_other)(weights, ratio)
    hold = hold + (row.ci[1] <= ratio - 1 and ratio - 1 <= row.ci[2] and 1 or 0)
    worse, width = worse + (row.verdict == "worse" and 1 or 0), width + row.ci[2] - row.ci[1]
  end
  return { hold = hold / rounds, worse = worse / rounds, width = width / rounds }
end

return M
