-- The results of one run or several, as plain data in the shape of the JSON, and the queries on
-- them. frontend/api/results.lua turns the queries into methods.
local collect = require "tidemark.results.collect"
local core = require "tidemark.core"
local expressions = require "tidemark.recipe.expressions"
local old_values = require "tidemark.run.old_values"
local per_trial = require "tidemark.cost.per_trial"
local points = require "tidemark.results.points"
local problem = require "tidemark.util.problem"
local sample_tables = require "tidemark.results.samples"
local scaling = require "tidemark.results.scaling"
local tables = require "tidemark.util.tables"
local telemetry = require "tidemark.recipe.telemetry"
local text = require "tidemark.util.text"
local trajectory = require "tidemark.plan.search.trajectory"

local M = {}

local FORMAT = 1

local array = core.json.array

---@class Results: CostFields
---@field format integer
---@field run? string  absent if there are several
---@field trials TrialResult[]  made when first asked for; commands use `samples` instead
---@field points PointResult[]  likewise
---@field runs RunResult[]  likewise
---@field searches SearchResult[]
---@field comparison? Comparison  of a whole run with `--against` that has ended
---@field acceptance? Acceptance  of a whole run that has acceptance checks
---@field diagnosis? Diagnosis  of one run, if it is one
---@field paired? PairedRow[]  once they are to be printed, or given to a Lua program

---@class ResultSource  what a run contributes besides its trials
---@field dir string
---@field points table<string, FrozenPoint>  by id; at least those with trials, and without `digest`
---@field manifest Manifest
---@field measure Measure  by which its trials were last judged
---@field precisions table<string, Precision>  by member; a plain run's is under ""
---@field turns? table<integer, { allocation: string, turn: integer }>  of a paired run, by trial
---@field fails_gate? boolean  it has `--against`, and its comparison does not pass
---@field scalings Scaling[]  at most one for each recipe
---@field searches SearchResult[]  at most one for each recipe
---@field metric_names string[]
---@field costs RunCosts
---@field status Status
---@field columns? string[]  that its tables show, if the user chose them

---@class ResultsRecord  what stands behind the fields that are made when they are asked for
---@field samples SampleTable
---@field trials? TrialResult[]  in the order of the table's rows
---@field by_point? TrialResult[][]

---A program's shallow copy of some results is known by their list `searches`, which it shares.
---@type table<table, ResultsRecord>
local records = setmetatable({}, {
  __mode = "k",
  __index = function(known, copy)
    return rawget(known, rawget(copy, "searches"))
      or problem.usage("a deep copy of results is only data; use the original, or its `filter`")
  end,
})

---@param record ResultsRecord
---@return TrialResult[]
local function trials_of(record)
  record.trials = record.trials or record.samples:trials()
  return record.trials
end

---@type table<string, fun(record: ResultsRecord, results: Results): table>
local ON_DEMAND = {}

function ON_DEMAND.trials(record)
  return tables.extend({}, trials_of(record))
end

function ON_DEMAND.points(record)
  local samples, list = record.samples, {}
  for index = 1, samples.size.points do
    list[index] = points.describe(samples, index)
    list[index].metrics = samples:summaries(index)
  end
  return list
end

function ON_DEMAND.runs(_, results)
  return require("tidemark.results.facts").runs(results)
end

---The metatable of results. One that replaces it must have these functions too.
M.metatable = {}

function M.metatable.__index(results, name)
  if ON_DEMAND[name] then
    results[name] = array(ON_DEMAND[name](records[results], results))
    return results[name]
  end
end

---The JSON encoder calls this before it reads the fields.
function M.metatable.__complete(results)
  for name in pairs(ON_DEMAND) do
    local _ = results[name]
  end
end

function M.metatable.__pairs(results)
  M.metatable.__complete(results)
  return next, results, nil
end

---@param samples SampleTable
---@param trials? TrialResult[]  those that it was made from
---@return Results
local function create(samples, trials)
  local runs = tables.keys(samples.sources)
  local results = points.total_cost(samples) --[[@as Results]]
  results.format, results.run = FORMAT, #runs == 1 and runs[1] or nil
  results.diagnosis = results.run and (samples.sources[results.run].status or {}).diagnosis
  results.searches = array({})
  for run, source in tables.sorted_pairs(samples.sources) do
    for _, search in ipairs(source.searches) do
      table.insert(results.searches, tables.merge(search, { run = run }))
    end
  end
  records[results] = { samples = samples, trials = trials }
  records[results.searches] = records[results]
  return setmetatable(results, M.metatable)
end

---@param trials TrialResult[]
---@param sources table<string, ResultSource>  by run
---@return Results
local function of_trials(trials, sources)
  return create(sample_tables.of(trials, sources), trials)
end
M.of_trials = of_trials

---@param results Results
---@return table<string, ResultSource> sources  by run
function M.sources(results)
  return records[results].samples.sources
end

---@param results Results
---@return SampleTable samples  of which `points` are made, whatever a program has done to `trials`
function M.samples_as_read(results)
  return records[results].samples
end

---A Lua program may have changed trials that it was given, so for its results each call makes a
---new table. Call this once, and pass the table on.
---@param results Results
---@return SampleTable
function M.samples(results)
  local record = records[results]
  local trials = getmetatable(results) ~= M.metatable and record.trials
  return trials and sample_tables.of(trials, M.sources(results)) or record.samples
end

---@param samples SampleTable  of one run
---@return table<string, FrozenPoint> points  by id, which are made when the first is asked for
local function points_on_demand(samples)
  local function complete(by_id)
    for index = 1, samples.size.points do
      local id, first = samples:point_row(index)
      by_id[id] = tables.merge(samples:planned(samples.shared[first]))
      by_id[id].id, by_id[id].params, by_id[id].digest = id, samples:point(index).params, nil
    end
    return setmetatable(by_id, nil)
  end
  return setmetatable({}, {
    __index = function(by_id, id)
      return complete(by_id)[id]
    end,
    __pairs = function(by_id)
      return pairs(complete(by_id))
    end,
  })
end

---Takes from a run's state all that its results need, so that the state can be freed.
---@param folder Folder
---@param state State  with details; if it has `routine`, it can be used only once
---@param status? Status  only results that are printed need it
---@return Results
function M.of(folder, state, status)
  local add_bounds = old_values.restore(folder, state)
  local routine, source = state.routine, { dir = folder.path, manifest = folder.manifest }
  folder = routine and routine.folder or folder
  local plan = folder:plan()
  source.status, source.scalings, source.precisions = status, plan.scalings or {}, {}
  for _, member in ipairs(state.members) do
    source.precisions[member.id or ""] = member.precision
  end
  if folder.manifest.paired then
    source.turns = {}
    for _, trial in ipairs(state.trials) do
      local verdict = trial.verdict or {}
      source.turns[trial.id] = verdict.turn
        and { allocation = verdict.allocation, turn = verdict.turn }
    end
  end
  source.searches = trajectory.of(folder, state)
  source.measure = state.measure or folder.manifest.measure
  source.metric_names = tables.keys(telemetry.with_metrics(source.measure))
  local costs, prices = per_trial.of(folder, state)
  source.costs = costs
  local sources = { [folder.manifest.run] = source }
  if routine then
    local samples = sample_tables.new(collect.columns(state, prices, add_bounds), sources)
    source.points = points_on_demand(samples)
    return create(samples)
  end
  source.points = {}
  for _, point in ipairs(plan.points) do
    source.points[point.id] = point
  end
  return of_trials(collect.measured(folder, state, prices), sources)
end

---A point whose metrics are all hidden is a check: what matters is whether it passed.
---@param point PointResult
---@return boolean
function M.shows_values(point)
  return point.scaling[1] ~= nil or not tables.all(point.metrics, tables.field("hidden"))
end

---@param trials TrialResult[]
---@param source ResultSource
---@return Results
function M.summarize(trials, source)
  return of_trials(trials, { [source.manifest.run] = source })
end

---Runs whose folders have the same name are told apart by their paths.
---@param list Results[]  of one run each
---@return Results
function M.join(list)
  if #list == 1 then
    return list[1]
  end
  local trials, sources = {}, {}
  for _, results in ipairs(list) do
    local name = assert(results.run)
    local source = M.sources(results)[name]
    if sources[name] then
      name = source.dir
    end
    sources[name] = source
    for _, trial in ipairs(results.trials) do
      trials[#trials + 1] = tables.merge(trial, { run = name })
    end
  end
  return of_trials(trials, sources)
end

---@param results Results
---@param trial TrialResult
---@return string? path  of the trial's folder
function M.path_of(results, trial)
  return trial.dir and M.sources(results)[trial.run].dir .. "/" .. trial.dir
end

---@param results Results
---@return TrialResult[][] trials  of each of its points; not to be changed
function M.by_point(results)
  local record = records[results]
  if not record.by_point then
    local trials = trials_of(record)
    record.by_point = {}
    for point = 1, record.samples.size.points do
      record.by_point[point] = tables.map(record.samples:trials_of(point), function(row)
        return trials[row]
      end)
    end
  end
  return record.by_point
end

---@param results Results
---@param run string
---@return ResultSource
function M.source(results, run)
  return M.sources(results)[run]
end

---@param results Results
---@return Acceptance? acceptance  of their whole run, also if they are only a part of it
function M.acceptance(results)
  local status = results.run and M.source(results, results.run).status
  return status and status.acceptance
end

---@param results Results
---@return string[] runs  the oldest first, with those of which no trial was kept
function M.runs(results)
  local sources = M.sources(results)
  return tables.sorted_by(tables.keys(sources), function(run)
    return sources[run].manifest.created
  end)
end

---@param results Results
---@return Status[] statuses  of their runs, the oldest first
function M.statuses(results)
  return tables.map(M.runs(results), function(run)
    return M.source(results, run).status
  end)
end

---@param results Results
---@return boolean  whether one of their runs was made with `--paired`
function M.is_paired(results)
  for _, source in pairs(M.sources(results)) do
    if source.turns then
      return true
    end
  end
  return false
end

---@alias ScalingStep { point: PointResult, entry: ScalingEntry, summary: Summary }

---@param results Results
---@return ScalingStep[][] steps  of each curve and key
function M.curves(results)
  local samples, steps = M.samples(results), {}
  for index in tables.sorted_pairs(scaling.of(samples)) do
    local point = points.describe(samples, index)
    local entry_of = scaling.entries(point)
    for _, summary in ipairs(samples:summaries(index)) do
      local entry = entry_of(summary)
      steps[#steps + 1] = entry and { point = point, entry = entry, summary = summary }
    end
  end
  return tables.group(steps, function(step)
    return text.canonical({ step.point.run, step.entry.curve, step.entry.key })
  end)
end

local function evaluate(results, expression, is_ranking)
  local names = {}
  for _, source in pairs(M.sources(results)) do
    tables.extend(names, source.metric_names)
  end
  local function planned_nodes(trial)
    local request = M.sources(results)[trial.run].points[trial.point].request
    -- A query asks this view only for what the request says, so it needs no label or candidates.
    return require("tidemark.plan.nodes_view").new({ wanted = request } --[[@as any]])
  end
  local context = { planned_nodes = planned_nodes, sources = M.sources(results) }
  return expressions.evaluate(results.trials, expression, names, is_ranking, context)
end

---@param results Results
---@param condition string|function|table
---@return Results
function M.filter(results, condition)
  if type(condition) == "table" then
    condition = expressions.having(condition)
  end
  local values, kept = evaluate(results, condition), {}
  for index, trial in ipairs(results.trials) do
    if values[index] then
      kept[#kept + 1] = trial
    end
  end
  return of_trials(kept, M.sources(results))
end

---@param results Results
---@param expression string|function
---@param direction? "asc"|"desc"
---@return Results
function M.sort(results, expression, direction)
  if direction ~= nil and direction ~= "asc" and direction ~= "desc" then
    problem.usage('sort: the direction is "asc" or "desc", not %s', direction)
  end
  local values, value_of = evaluate(results, expression, true), {}
  for index, trial in ipairs(results.trials) do
    value_of[trial] = values[index]
  end
  local trials =
    require("tidemark.results.order").sorted(M.by_point(results), value_of, direction == "desc")
  return of_trials(trials, M.sources(results))
end

---@param results Results
---@param expression string|function
---@return table<any, Results> groups
---@return any[] keys  in the order of their first trials
function M.group(results, expression)
  local values, by_key, keys = evaluate(results, expression), {}, {}
  for index, trial in ipairs(results.trials) do
    local key = values[index]
    if type(key) == "table" or key ~= key then
      key = text.brief(key)
    end
    if key ~= nil then
      if not by_key[key] then
        keys[#keys + 1], by_key[key] = key, {}
      end
      table.insert(by_key[key], trial)
    end
  end
  local groups = {}
  for key, trials in pairs(by_key) do
    groups[key] = of_trials(trials, M.sources(results))
  end
  return groups, keys
end

---@param results Results
---@param expression string|function
---@return any[] values  of the trials that have one
function M.values(results, expression)
  local values, present = evaluate(results, expression), {}
  for index = 1, #results.trials do
    present[#present + 1] = values[index]
  end
  return present
end

return M
