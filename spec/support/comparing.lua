-- Made-up results, and seeded experiments on comparing them: specs run those briefly and bench/ at
-- length.
local hardware = require "tidemark.backend.slurm.hardware"
local hosts = require "tidemark.results.compare.hosts"
local rows_of = require "tidemark.results.compare.rows"
local subjects = require "tidemark.results.compare.subjects"
local tables = require "tidemark.util.tables"

local M = {}

local NO_KEY = {}

-- Each point has `values`, in which false is a failure, and may have `hosts`, `hardware` and the
-- `reason` for its failures. If it `is_timed`, the values are its trials' seconds, and no metric.
function M.results(points)
  local results = { run = "r", points = {}, trials = {} }
  for index, given in ipairs(points) do
    local nodes, trials = { hosts = given.hosts }, {}
    for repetition, value in ipairs(given.values) do
      trials[repetition] = {
        run = "r",
        point = tostring(index),
        status = value and "passed" or "failed",
        message = not value and "exit code 1" or nil,
        nodes = nodes,
        reason = not value and given.reason or nil,
        hardware = given.hardware or {},
        seconds = given.is_timed and value or nil,
        metrics = given.is_timed and {}
          or {
            value and { name = "bw", key = NO_KEY, value = value, better = "higher" } or nil,
          },
      }
    end
    results.points[index] = { id = tostring(index), run = "r", params = {}, nodes = nodes }
    tables.extend(results.trials, trials)
  end
  return results
end

local function noisy(level, draw, count)
  local values = {}
  for index = 1, count do
    values[index] = level * (1 + 0.02 * draw())
  end
  return values
end

local POINTS = 100

local function run_of(draw, repeats, losers)
  local points = {}
  for index = 1, POINTS do
    points[index] = { values = noisy(index * (index <= losers and 0.9 or 1), draw, repeats) }
  end
  return subjects.of(M.results(points), {})
end

-- Compares runs of 100 points with 2% noise, of which the first `losers` lose 10%.
-- Gives the share of comparisons in which another point is worse, and that in which all losers are.
function M.between_runs(trial)
  math.randomseed(trial.repeats)
  local alarms, finds, losers = 0, 0, trial.losers or 0
  for _ = 1, trial.rounds do
    local base = run_of(trial.draw, trial.base_repeats or trial.repeats, 0)
    local matches =
      rows_of.match(base, run_of(trial.draw, trial.repeats, losers), tables.field("key"))
    local rows = rows_of.of(matches, {}, trial.threshold)
    local found = rows_of.count(table.move(rows, 1, losers, 1, {})).worse
    alarms = alarms + (rows_of.count(rows).worse > found and 1 or 0)
    finds = finds + (found == losers and 1 or 0)
  end
  return alarms / trial.rounds, finds / trial.rounds
end

-- The hosts of each point, as the planner pins them. They are called n1, n2...
function M.pins(count, pairing)
  local nodes = {}
  for index = 1, count do
    nodes[index] = { name = "n" .. index, usable = true }
  end
  return tables.map(hardware.pins(nodes, pairing), tables.field("hosts"))
end

-- With 2% noise, and n2 slower by `loss`. Gives the share of runs whose findings are exactly right.
function M.among_hosts(trial)
  math.randomseed(trial.nodes)
  local right, pins = 0, M.pins(trial.nodes, trial.pairs)
  for _ = 1, trial.rounds do
    local report = hosts.of(M.results(tables.map(pins, function(pin)
      local level = tables.set(pin).n2 and 1 - trial.loss or 1
      return { hosts = pin, values = noisy(level, trial.draw, trial.repeats) }
    end)))
    local is_found = #report.findings == 1 and report.exclude == "n2"
    right = right + ((trial.loss > 0 and is_found or trial.loss == 0 and report.ok) and 1 or 0)
  end
  return right / trial.rounds
end

return M
