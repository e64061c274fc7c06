-- The results of one run or several, as plain data in the shape of the JSON, and the queries on
-- them. frontend/api/results.lua turns the queries into methods.
local collect = require "tidemark.results.collect"
local core = require "tidemark.core"
local expressions = require "tidemark.recipe.expressions"
local per_trial = require "tidemark.cost.per_trial"
local problem = require "tidemark.util.problem"
local scaling = require "tidemark.results.scaling"
local summaries = require "tidemark.results.summaries"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local trajectory = require "tidemark.plan.search.trajectory"

local M = {}

local FORMAT = 1

---@class PointResult: PointDescription, PointCosts
---@field run string
---@field metrics Summary[]
---@field unranked? string  the reason, if all its trials that passed are unranked
---@field scaling ScalingEntry[]

---@class Results: CostFields
---@field format integer
---@field run? string  absent if there are several
---@field trials TrialResult[]
---@field points PointResult[]
---@field searches SearchResult[]

---@class ResultSource  what a run contributes besides its trials
---@field dir string
---@field points table<string, FrozenPoint>  by id
---@field manifest Manifest
---@field precisions table<string, Precision>  by member; a plain run's is under ""
---@field scalings Scaling[]  at most one for each recipe
---@field searches SearchResult[]  at most one for each recipe
---@field metric_names string[]
---@field costs RunCosts
---@field status Status
---@field columns? string[]  that its tables show, if the user chose them
---@field is_unsummarized? boolean  its points get no `metrics` or costs, as nobody reads them

---@type table<Results, table<string, ResultSource>>
local sources_of = setmetatable({}, { __mode = "k" })

---@type table<Results, TrialResult[][]>
local groups_of = setmetatable({}, { __mode = "k" })

---@param trials TrialResult[]
---@return TrialResult[][] trials  of each point, with the points in the order of their first trials
local function group_by_point(trials)
  local groups, by_run = {}, {}
  for _, trial in ipairs(trials) do
    local by_point = by_run[trial.run] or {}
    local alike = by_point[trial.point]
    if alike then
      alike[#alike + 1] = trial
    else
      alike = { trial }
      groups[#groups + 1], by_point[trial.point], by_run[trial.run] = alike, alike, by_point
    end
  end
  return groups
end

---@param groups TrialResult[][]
---@param sources table<string, ResultSource>
---@return PointResult[]
local function points_of(groups, sources)
  local points, by_run = {}, {}
  for index, alike in ipairs(groups) do
    local first = alike[1]
    local source = sources[first.run]
    points[index] = {
      id = first.point,
      run = first.run,
      member = first.member,
      params = first.params,
      nodes = source.points[first.point].nodes,
      metrics = not source.is_unsummarized and summaries.of(alike) or nil,
      unranked = summaries.unranked(alike),
      scaling = core.json.array({}),
    }
    if not source.is_unsummarized then
      per_trial.add_to_point(source.costs, points[index], alike)
    end
    if source.scalings[1] then
      by_run[first.run] = by_run[first.run] or {}
      by_run[first.run][first.point] = { point = points[index], trials = alike }
    end
  end
  for run, measured in pairs(by_run) do
    for _, wanted in ipairs(sources[run].scalings) do
      scaling.annotate(wanted, measured)
    end
  end
  return points
end

---@param trials TrialResult[]
---@param sources table<string, ResultSource>  by run
---@return Results
local function create(trials, sources)
  local groups = group_by_point(trials)
  local points = points_of(groups, sources)
  local runs = tables.keys(sources)
  local results = per_trial.sum(points) --[[@as Results]]
  results.format, results.run = FORMAT, #runs == 1 and runs[1] or nil
  results.trials, results.points = core.json.array(trials), core.json.array(points)
  results.searches = core.json.array({})
  for run, source in tables.sorted_pairs(sources) do
    for _, search in ipairs(source.searches) do
      table.insert(results.searches, tables.merge(search, { run = run }))
    end
  end
  sources_of[results], groups_of[results] = sources, groups
  return results
end

---Indexing by id is faster than sorting, since the ids leave few gaps.
---@param state State
---@return Trial[] trials  the measured ones, in the order of their ids
local function measured_trials(state)
  local last, ordered = 0, {}
  for _, trial in ipairs(state.trials) do
    last = math.max(last, trial.kind == "trial" and trial.id --[[@as integer]] or 0)
  end
  for id = 1, last do
    local trial = state.by_id[id]
    ordered[#ordered + 1] = trial and trial.kind == "trial" and trial or nil
  end
  return ordered
end

---Takes from a run's state all that its results need, so that the state can be freed.
---@param folder Folder
---@param state State  with details
---@return TrialResult[] trials, ResultSource source
function M.collect(folder, state)
  require("tidemark.run").restore_old_values(folder, state)
  local source = { dir = folder.path, manifest = folder.manifest, points = {}, precisions = {} }
  for _, member in ipairs(state.members) do
    source.precisions[member.id or ""] = member.precision
  end
  source.scalings = folder:plan().scalings or {}
  source.searches = trajectory.of(folder, state)
  source.metric_names = tables.keys((state.measure or folder.manifest.measure).metrics)
  for _, point in ipairs(folder:plan().points) do
    source.points[point.id] = point
  end
  source.costs = per_trial.of(folder, state)
  return per_trial.annotate(source.costs, collect.trials(folder, measured_trials(state))), source
end

---A point whose metrics are all hidden is a check: what matters is whether it passed.
---@param point PointResult
---@return boolean
function M.shows_values(point)
  return point.scaling[1] ~= nil or not tables.all(point.metrics, tables.field("hidden"))
end

---@param trials TrialResult[]
---@param source ResultSource
---@param status? Status  only results that are printed need it
---@return Results
function M.summarize(trials, source, status)
  source.status = status --[[@as Status]]
  return create(trials, { [source.manifest.run] = source })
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
    local source = sources_of[results][name]
    if sources[name] then
      name = source.dir
    end
    sources[name] = source
    for _, trial in ipairs(results.trials) do
      trials[#trials + 1] = tables.merge(trial, { run = name })
    end
  end
  return create(trials, sources)
end

---@param results Results
---@param trial TrialResult
---@return string? path  of the trial's folder
function M.path_of(results, trial)
  return trial.dir and sources_of[results][trial.run].dir .. "/" .. trial.dir
end

---@param results Results
---@return TrialResult[][] trials  of each of its points; not to be changed
function M.by_point(results)
  return groups_of[results] or group_by_point(results.trials)
end

---@param results Results
---@param run string
---@return ResultSource
function M.source(results, run)
  return sources_of[results][run]
end

---@alias ScalingStep { point: PointResult, entry: ScalingEntry, summary: Summary }

---@param results Results
---@return ScalingStep[][] steps  of each curve and key
function M.curves(results)
  local steps = {}
  for _, point in ipairs(results.points) do
    local entry_of = scaling.entries(point)
    for _, summary in ipairs(point.metrics) do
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
  for _, source in pairs(sources_of[results]) do
    tables.extend(names, source.metric_names)
  end
  local function planned_nodes(trial)
    local request = sources_of[results][trial.run].points[trial.point].request
    -- A query asks this view only for what the request says, so it needs no label or candidates.
    return require("tidemark.plan.nodes_view").new({ wanted = request } --[[@as any]])
  end
  return expressions.evaluate(results.trials, expression, names, is_ranking, planned_nodes)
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
  return create(kept, sources_of[results])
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
  return create(trials, sources_of[results])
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
    groups[key] = create(trials, sources_of[results])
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
