-- Made-up results, and seeded experiments on comparing them: specs run those briefly and bench/ at
-- length.
local hosts = require "tidemark.results.compare.hosts"
local pins_of = require("tidemark.plan.node_groups").pins
local results_of = require "tidemark.results"
local rows_of = require "tidemark.results.compare.rows"
local subjects = require "tidemark.results.compare.subjects"
local tables = require "tidemark.util.tables"

local M = {}

local NO_KEY = {}

local function source_of(points)
  local source = { manifest = { run = "r" }, points = points, searches = {}, scalings = {} }
  source.costs = { overheads = {} }
  return source
end

-- Each point has `values`, in which false is a failure, and may have `hosts`, `hardware`, `member`,
-- `span`, `metric` and the `reason` for its failures. If it `is_timed`, the values are its trials'
-- seconds, and no metric. `measure` is the run's.
function M.results(points, measure)
  local trials, source = {}, tables.merge(source_of({}), { measure = measure })
  for index, given in ipairs(points) do
    local nodes, id = { hosts = given.hosts, count = given.span and #given.hosts }, tostring(index)
    local metric = given.metric or { name = "bw", better = "higher" }
    for _, value in ipairs(given.values) do
      local measured = value and not given.is_timed and tables.merge(metric, { value = value })
      trials[#trials + 1] = {
        run = "r",
        point = id,
        member = given.member,
        params = NO_KEY,
        status = value and "passed" or "failed",
        message = not value and "exit code 1" or nil,
        nodes = nodes,
        reason = not value and given.reason or nil,
        hardware = given.hardware or NO_KEY,
        seconds = given.is_timed and value or nil,
        metrics = { measured and tables.merge({ key = NO_KEY }, measured) or nil },
      }
    end
    source.points[id] = { nodes = nodes, span = given.span }
  end
  return results_of.summarize(trials, source)
end

-- Takes two lists of points, as `results` does.
function M.matched(base, new)
  return subjects.match(M.results(base), M.results(new), {})
end

function M.rows(base, new, threshold, tail)
  return (rows_of.of(M.matched(base, new), {}, threshold or 0.05, tail or 0.025))
end

local function noisy(level, draw, count)
  local values = {}
  for index = 1, count do
    values[index] = level * (1 + 0.02 * draw())
  end
  return values
end

-- The rows are the keys of one series, which takes far fewer trials than a point for each.
local function run_of(case, levels, is_new)
  local trials, source = {}, source_of({ p = { nodes = NO_KEY } })
  for repetition = 1, not is_new and case.base_repeats or case.repeats or 3 do
    local metrics = {}
    for row, level in ipairs(levels) do
      local share = is_new and row <= (case.losers or 0) and 1 - case.loss or 1
      local value = case.noise(level.size * share, { row = row, rows = #levels, is_new = is_new })
      metrics[row] = { name = "bw", key = level.key, value = value, better = "higher" }
      metrics[row].unit = "GB/s"
    end
    trials[repetition] = { run = "r", point = "p", status = "passed", metrics = metrics }
  end
  return results_of.summarize(trials, source)
end

-- Compares `rounds` pairs of runs of `rows` rows. The first `losers` lose the share `loss`.
-- `noise` is one of spec/support/noises.lua. Gives these shares of the comparisons:
--   alarms  another row is worse      finds  all losers are worse      passes  a loser is the same
-- and `same`, the share of the other rows that are the same.
function M.between_runs(case)
  math.randomseed(case.rows, case.repeats or 3)
  local shares = { alarms = 0, finds = 0, passes = 0, same = 0 }
  local losers, levels = case.losers or 0, {}
  for _ = 1, case.rounds do
    for row = 1, case.rows do
      levels[row] = { size = 4 ^ math.random(), key = { row = row } }
    end
    local matched = subjects.match(run_of(case, levels, false), run_of(case, levels, true), {})
    local rows = rows_of.of(matched, {}, case.threshold or 0.05, 0.025)
    local all, lost = rows_of.count(rows), rows_of.count(table.move(rows, 1, losers, 1, {}))
    shares.alarms = shares.alarms + (all.worse > lost.worse and 1 or 0)
    shares.finds = shares.finds + (lost.worse == losers and 1 or 0)
    shares.passes = shares.passes + (lost.same > 0 and 1 or 0)
    shares.same = shares.same + (all.same - lost.same) / math.max(case.rows - losers, 1)
  end
  for name, count in pairs(shares) do
    shares[name] = count / case.rounds
  end
  return shares
end

-- The hosts of each point, as the planner pins them. They are called n1, n2...
function M.pins(count, pairing)
  local nodes = {}
  for index = 1, count do
    nodes[index] = { name = "n" .. index, usable = true }
  end
  return tables.map(pins_of(nodes, { pairs = pairing }), tables.field("hosts"))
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
