-- Seeded experiments on `baseline`, which specs run briefly and bench/ at length.
local baselines = require "tidemark.results.baseline"
local samples = require "tidemark.results.samples"
local simulation = dofile("spec/support/simulation.lua")
local stats = require "tidemark.util.stats"

local M = {}

local TRIALS, LEVEL, NODES = 3, 100, { count = 1 }

-- Makes a table of samples from runs, each a list of trials, each a list of metrics.
function M.table_of(runs)
  local trials, sources = {}, {}
  for number, run in ipairs(runs) do
    local name = "run" .. number
    local manifest = { name = "r", site = {}, created = number }
    sources[name] = { manifest = manifest, points = { p = { nodes = NODES } }, metric_names = {} }
    for repetition, metrics in ipairs(run) do
      local trial = { id = repetition, run = name, point = "p", repetition = repetition }
      trial.params, trial.nodes, trial.status, trial.metrics = {}, NODES, "passed", metrics
      trials[#trials + 1] = trial
    end
  end
  return samples.of(trials, sources)
end

-- Each series has `noise` from night to night, and as much again from trial to trial.
local function night(case, noises)
  local draw, shared, values = case.draw or simulation.normal, simulation.normal(), {}
  for series, noise in ipairs(noises) do
    local of_night = case.is_shared and shared or simulation.normal()
    for trial = 1, TRIALS do
      values[(series - 1) * TRIALS + trial] = LEVEL * math.exp(noise * (of_night + draw()))
    end
  end
  return values
end

local function past_runs(case, noises, count)
  local runs, keys = {}, {}
  for run = 1, count do
    runs[run] = { {}, {}, {} }
    for index, value in ipairs(night(case, noises)) do
      local series, trial = (index - 1) // TRIALS + 1, (index - 1) % TRIALS + 1
      keys[series] = keys[series] or { size = series }
      value = value * (case.spoil and case.spoil(run, trial, count) or 1)
      runs[run][trial][series] =
        { name = "v", key = keys[series], value = value, better = "higher" }
    end
  end
  return runs
end

-- A long tail on the worse side, with the deviation of `simulation.normal`.
function M.skewed()
  return 1 + math.log(1 - math.random())
end

function M.stall_and_bad_night(run, trial, count)
  return (run == 1 and trial == 1) and 0.2 or (run == 1 and count >= 3) and 0.6 or 1
end

M.CASES = {
  { name = "1,000 series", series = 1000, noise = 0.02 },
  { name = "  that move together", series = 1000, noise = 0.02, is_shared = true },
  { name = "  of 0.5% to 5% noise", series = 1000, noise = 0.005, most_noise = 0.05 },
  { name = "  with a bad night", series = 1000, noise = 0.02, spoil = M.stall_and_bad_night },
  { name = "  with a long tail", series = 1000, noise = 0.02, draw = M.skewed },
  { name = "4 series", series = 4, noise = 0.02 },
  { name = "  of 1% to 2% noise", series = 4, noise = 0.01, most_noise = 0.02 },
  { name = "  of 8% noise", series = 4, noise = 0.08 },
  { name = "  with a long tail", series = 4, noise = 0.02, draw = M.skewed },
}

-- Returns the share of later nights in which any trial misses its reference, the median tolerance,
-- and the share of series in which a loss of 15%, and one of 20%, is found in one night.
function M.measure(case, run_count, rounds, nights)
  math.randomseed(run_count)
  local alarms, found, percents = 0, { [0.85] = 0, [0.8] = 0 }, {}
  for _ = 1, rounds do
    local noises, floors = {}, {}
    for series = 1, case.series do
      noises[series] = case.noise * ((case.most_noise or case.noise) / case.noise) ^ math.random()
    end
    local made = baselines.of(M.table_of(past_runs(case, noises, run_count))).groups[1].entries
    for series, own in ipairs(made) do
      floors[series] = own.entry.value * (1 - own.percent / 100)
      percents[#percents + 1] = own.percent
    end
    for _ = 1, nights do
      local values, has_alarm = night(case, noises), false
      for series, floor in ipairs(floors) do
        local worst = math.min(table.unpack(values, (series - 1) * TRIALS + 1, series * TRIALS))
        has_alarm = has_alarm or worst < floor
        for share, count in pairs(found) do
          found[share] = count + (worst * share < floor and 1 or 0)
        end
      end
      alarms = alarms + (has_alarm and 1 or 0)
    end
  end
  local tries = rounds * nights * case.series
  return alarms / (rounds * nights), stats.median(percents), found[0.85] / tries, found[0.8] / tries
end

return M
