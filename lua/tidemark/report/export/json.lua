-- Prints JSON for programs. Every key is present, and is null where there is no value.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"

local M = {}

local json = core.json

local FORMAT = 1

---A value that is merged over one of these has all the keys that it names.
---@type table<string, table>  by the names of the keys, separated by spaces
local nulls = tables.memo(function(names)
  local fields = {}
  for name in names:gmatch("%S+") do
    fields[name] = json.null
  end
  return fields
end)

local TRIAL = [[member partition container datasets reason message unranked warnings job seconds dir
  peak_memory_bytes peak_memory_sampled cost cost_estimated cost_per_hour expected_failure
  throttled]]
local POINT = "member cost cost_estimated cost_per_hour overhead_cost trial_cost unranked"
local NODES = nulls["label count hosts"]

---@param optional string  the names of the keys that an item may lack, separated by spaces
---@return fun(item: table): table complete  which returns a copy that has them, as null
function M.completer(optional)
  local blank = nulls[optional]
  return function(item)
    return json.filled(item, blank)
  end
end

---@param items table[]
---@param optional string
---@return table list  that only `print` can read
function M.list(items, optional)
  return json.mapped(items, M.completer(optional))
end

---The text is written in pieces, since a document can be too large to hold in memory as text.
---@param document table
---@param optional? string
---@param on_one_line? boolean
function M.print(document, optional, on_one_line)
  document = tables.merge(nulls[optional or ""], { format = FORMAT }, document)
  json.encode(document, { indent = not on_one_line and 2 or nil, write = terminal.write })
  terminal.write("\n")
end

---@param optional string
---@param of_metrics? string  the optional keys of its metrics
---@return fun(item: table): table complete  for anything that has `nodes`, such as a trial
local function point_completer(optional, of_metrics)
  local blank, complete_metric = nulls[optional], M.completer(of_metrics or "")
  return function(item)
    item = json.filled(item, blank)
    item.nodes = json.filled(item.nodes or NODES, NODES)
    item.metrics = item.metrics and json.mapped(item.metrics, complete_metric)
    return item
  end
end

local trial_object = point_completer(TRIAL, "unit better")
local step_object = point_completer("predicted value reward best_reward")
local row_object = point_completer("member unit better base new change ci ci_method reason")

---@param overview Overview
---@return table
local function overview_object(overview)
  local PLACE = "target environment"
  return tables.merge(overview, {
    columns = M.list(overview.columns, PLACE),
    tests = json.mapped(overview.tests, function(test)
      return tables.merge(test, { cells = M.list(test.cells, PLACE) })
    end),
    causes = json.mapped(overview.causes, function(cause)
      local cells = M.list(cause.cells, PLACE .. " log")
      local optional = nulls["reason message expected_failure line log point"]
      return tables.merge(optional, cause, { cells = cells })
    end),
  })
end

local paired_object = point_completer(
  "member unit better base new change ci ci_method reason base_value ratio ratio_ci"
)

---@param comparison Comparison
---@return table
local function comparison_object(comparison)
  local rows = json.mapped(comparison.rows, row_object)
  local failures = json.mapped(comparison.failures, point_completer("member message"))
  local headline = require("tidemark.report.terminal.comparison").headline(comparison)
  local parts = { rows = rows, failures = failures, headline = headline }
  return tables.merge(nulls["base new"], comparison, parts)
end

---@param acceptance Acceptance
---@return table
local function acceptance_object(acceptance)
  -- A value of a group is listed for each of its nodes, so their names would grow as their square.
  local function value_object(value)
    value = json.filled(value, nulls["unit better required peers"])
    value.hosts = nil
    return value
  end
  local function check_object(check)
    local values = json.mapped(check.values, value_object)
    return tables.merge(nulls.message, check, { values = values })
  end
  local nodes = json.mapped(acceptance.nodes, function(node)
    return tables.merge(nulls.message, node, { checks = json.mapped(node.checks, check_object) })
  end)
  return tables.merge(acceptance, { nodes = nodes })
end

local finding_object = M.completer("switch change ci least_size trial failure outage hardware")

---@param diagnosis Diagnosis
---@return table
local function diagnosis_object(diagnosis)
  return tables.merge(nulls["stopped unit unexplained_failure"], diagnosis, {
    findings = json.mapped(diagnosis.findings, finding_object),
    suspects = json.mapped(diagnosis.suspects, finding_object),
    kinds = M.list(diagnosis.kinds, "median noise"),
  })
end

---@param diagnosis Diagnosis
function M.print_diagnosis(diagnosis)
  M.print(diagnosis_object(diagnosis))
end

---@param results Results
function M.print_results(results)
  local overviews = require "tidemark.results.overview"
  local searches = json.mapped(results.searches, function(search)
    return tables.merge(nulls["member metric unit best"], search, {
      trajectory = json.mapped(search.trajectory, step_object),
      best = search.best and step_object(search.best),
    })
  end)
  local acceptance = require("tidemark.results").acceptance(results)
  M.print({
    run = results.run,
    runs = results.runs,
    cost = results.cost,
    cost_estimated = not results.cost and json.null or results.cost_estimated,
    trials = json.mapped(results.trials, trial_object),
    points = json.mapped(
      results.points,
      point_completer(POINT, "unit better stddev ci required deviation")
    ),
    searches = searches,
    overview = overviews.applies(results) and overview_object((overviews.of(results))) or nil,
    paired = results.paired and json.mapped(results.paired, paired_object),
    comparison = results.comparison and comparison_object(results.comparison),
    diagnosis = results.diagnosis and diagnosis_object(results.diagnosis),
    acceptance = acceptance and acceptance_object(acceptance),
  }, "run cost overview paired comparison acceptance diagnosis")
end

---@param status Status
---@param on_one_line? boolean
function M.print_status(status, on_one_line)
  local problems = json.mapped(status.problems, trial_object)
  local trials = status.trials and json.mapped(status.trials, trial_object)
  local acceptance = status.acceptance and acceptance_object(status.acceptance)
  local parts = { problems = problems, trials = trials, acceptance = acceptance }
  parts.diagnosis = status.diagnosis and diagnosis_object(status.diagnosis)
  M.print(tables.merge(status, parts), "driver", on_one_line)
end

---@param preview Preview
function M.print_plan(preview)
  local points = json.mapped(preview:points(point_completer("max_cost")), function(point)
    return point
  end)
  M.print(preview:data(points), "max_cost max_cost_with_overrun")
end

---@param comparison Comparison
function M.print_comparison(comparison)
  M.print(comparison_object(comparison))
end

---@param history History
function M.print_history(history)
  local document, OF_A_SERIES = tables.merge(history), "site member unit better"
  for list in ("changes suspects outliers hosts"):gmatch("%S+") do
    document[list] =
      json.mapped(history[list], point_completer(OF_A_SERIES .. " latest change ci host hosts"))
  end
  for list in ("stopped unjudged"):gmatch("%S+") do
    document[list] = json.mapped(history[list], point_completer(OF_A_SERIES))
  end
  M.print(document)
end

---@param report HostReport
function M.print_hosts(report)
  local findings = json.mapped(report.findings, function(finding)
    local worst = finding.worst and row_object(finding.worst)
    return tables.merge(nulls["message worst"], finding, { worst = worst })
  end)
  local doubtful = json.mapped(report.doubtful, row_object)
  local rows = json.mapped(report.rows, row_object)
  M.print(tables.merge(report, { findings = findings, doubtful = doubtful, rows = rows }), "run")
end

return M
