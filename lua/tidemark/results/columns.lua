-- The names that --columns takes: which exist, and the choice that results carry to their tables.
local frozen = require "tidemark.run.measure.frozen"
local labels = require "tidemark.plan.labels"
local outcomes = require "tidemark.run.engine.outcome"
local problem = require "tidemark.util.problem"
local source_of = require("tidemark.results").source
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---Every run has these, though a column may be empty.
local BUILT_IN = "run member test point label environment partition nodes hosts trials reason "
  .. "seconds output speed-up efficiency measured predicted reward step required deviation"

---These name another column, unless a parameter or a metric has the same name.
local ALIASES = { status = "trials", time = "seconds", count = "nodes", ["nodes.count"] = "nodes" }

---The CSV and --only put these before a name.
local PREFIXES = tables.set({ "params", "nodes", "metrics", "key" })

---@param name string
---@return string name  of the column that is meant if none has the given name
function M.other_name(name)
  local prefix, rest = name:match("^(%a+)%.(.+)$")
  return ALIASES[name] or PREFIXES[prefix] and rest or name
end

---@param given string|string[]  in which commas separate names
---@return string[] names  each once
function M.parse(given)
  local joined = type(given) == "table" and table.concat(given, ",") or given --[[@as string]]
  local names = tables.without(tables.map(text.split(joined, ","), text.trim), { "" })
  if #names == 0 then
    problem.usage("--columns needs names, as in --columns size,busbw")
  end
  return tables.map(tables.group(names, tostring), tables.field(1))
end

---Parsers and functions give metrics and keys whose names show only in a trial's output.
---@param measure Measure  of one recipe
---@return boolean
local function has_unforeseen_names(measure)
  for _, metric in pairs(measure.metrics) do
    if not (metric.match or metric.json) then
      return true
    end
  end
  return measure.parse ~= nil or measure.telemetry ~= nil
end

---@param known table<string, any>  to which the names are added
---@param points PointDescription[]
---@param metrics table<string, table>
local function add_planned(known, points, metrics)
  for _, point in ipairs(points) do
    labels.flatten(point.params, nil, known)
    labels.flatten(point.nodes, nil, known)
  end
  for name, metric in pairs(metrics) do
    known[name] = true
    known.index = known.index or metric.reduce == "all" or nil
    if metric.across == "all" then
      known.file, known.rank = true, true
    end
  end
end

---@param names string[]
---@param known table<string, any>
---@return string? complaint  about the first name that is not known
local function complaint_of(names, known)
  known = tables.merge(known, tables.set(text.split(BUILT_IN, " ")))
  local unknown = tables.find(names, function(name)
    return known[name] == nil and known[M.other_name(name)] == nil
  end)
  local advice = unknown and text.suggest(unknown, tables.keys(known))
  return unknown
    and text.printable(("--columns: there is no column '%s'; %s"):format(unknown, advice))
end

---Raises for a name that no trial can ever have. It comes before a run spends anything.
---@param given string|string[]
---@param points PointDescription[]
---@param measure Measure
function M.check_planned(given, points, measure)
  local names, known = M.parse(given), {}
  for _, part in pairs(frozen.parts(measure)) do
    if has_unforeseen_names(part) then
      return
    end
    add_planned(known, {}, part.metrics)
  end
  add_planned(known, points, {})
  local complaint = complaint_of(names, known)
  problem.check(not complaint, complaint, "EUSAGE")
end

---@param results Results
---@return table<string, any> known
---@return boolean is_complete  false if a recipe's output has yet to show its names
---@return ResultSource[] sources
local function names_in(results)
  local known, has_passed, is_complete = {}, {}, true
  for _, trial in ipairs(results.trials) do
    has_passed[trial.member or ""] = has_passed[trial.member or ""] or outcomes.has_values(trial)
    for _, metric in ipairs(trial.metrics) do
      known[metric.name] = true
      labels.flatten(metric.key, nil, known)
    end
  end
  local sources = tables.map(tables.group(results.points, tables.field("run")), function(points)
    return source_of(results, points[1].run)
  end)
  for _, source in ipairs(sources) do
    known = tables.merge(known, tables.set(source.metric_names))
    for member, part in pairs(frozen.parts(source.manifest.measure)) do
      add_planned(known, {}, part.metrics)
      is_complete = is_complete and (has_passed[member] or not has_unforeseen_names(part))
    end
    for _, point in pairs(source.points) do
      add_planned(known, { point }, {})
    end
  end
  return known, is_complete and #sources > 0, sources
end

---Makes the tables of these results, and of all that are derived from them, show the given columns.
---@param results Results
---@param given string|string[]
---@return string? complaint  about an unknown name; the tables then stay as they were
---@return boolean is_error  false if the name may yet turn up; its column is then empty
function M.choose(results, given)
  local names = M.parse(given)
  local known, is_complete, sources = names_in(results)
  local complaint = complaint_of(names, known)
  for _, source in ipairs(sources) do
    source.columns = not (complaint and is_complete) and names or nil
  end
  return complaint, is_complete
end

return M
