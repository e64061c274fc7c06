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

local TRIAL = [[member container datasets reason message unranked job seconds dir peak_memory_bytes
  peak_memory_sampled cost cost_estimated cost_per_hour]]
local POINT = "member cost cost_estimated cost_per_hour overhead_cost trial_cost unranked"
local STEP = "predicted value reward best_reward"
local COMPARISON_ROW = "member unit better base new change ci ci_method reason"

---@param item table
---@param optional string  the names of the keys that it may lack, separated by spaces
---@return table copy  with null for those that it does lack
function M.object(item, optional)
  return json.filled(item, nulls[optional])
end

---@param items table[]
---@param optional string
---@return table list  that only `print` can read
function M.list(items, optional)
  local blank = nulls[optional]
  return json.mapped(items, function(item)
    return json.filled(item, blank)
  end)
end

---The text is written in pieces, since a document can be too large to hold in memory as text.
---@param document table
---@param optional? string
function M.print(document, optional)
  document = tables.merge(nulls[optional or ""], { format = FORMAT }, document)
  json.encode(document, { indent = 2, write = terminal.write })
  terminal.write("\n")
end

---@param point table  anything that has `nodes`, such as a point or a trial
---@param optional string
---@param of_metrics? string  the optional keys of its metrics
local function point_object(point, optional, of_metrics)
  point = json.filled(point, nulls[optional])
  point.nodes = json.filled(point.nodes or {}, nulls["label count hosts"])
  point.metrics = point.metrics and M.list(point.metrics, of_metrics or "")
  return point
end

local function point_list(points, optional, of_metrics)
  return json.mapped(points, function(point)
    return point_object(point, optional, of_metrics)
  end)
end

---@param results Results
function M.print_results(results)
  local searches = json.mapped(results.searches, function(search)
    return tables.merge(nulls["member metric unit best"], search, {
      trajectory = point_list(search.trajectory, STEP),
      best = search.best and point_object(search.best, STEP),
    })
  end)
  M.print({
    run = results.run,
    cost = results.cost,
    cost_estimated = not results.cost and json.null or results.cost_estimated,
    trials = point_list(results.trials, TRIAL, "unit better"),
    points = point_list(results.points, POINT, "unit better stddev ci"),
    searches = searches,
  }, "run cost")
end

---@param status Status
function M.print_status(status)
  local problems = point_list(status.problems, TRIAL, "unit better")
  local trials = status.trials and point_list(status.trials, TRIAL, "unit better")
  M.print(tables.merge(status, { problems = problems, trials = trials }), "driver")
end

---@param view PlanView
function M.print_plan(view)
  local points = point_list(view.points, "max_cost")
  M.print(tables.merge(view, { points = points }), "max_cost max_cost_with_overrun")
end

---@param comparison Comparison
function M.print_comparison(comparison)
  local rows = point_list(comparison.rows, COMPARISON_ROW)
  local failures = point_list(comparison.failures, "member message")
  M.print(tables.merge(comparison, { rows = rows, failures = failures }), "base new")
end

---@param report HostReport
function M.print_hosts(report)
  local findings = json.mapped(report.findings, function(finding)
    local worst = finding.worst and point_object(finding.worst, COMPARISON_ROW)
    return tables.merge(nulls["message worst"], finding, { worst = worst })
  end)
  local doubtful = point_list(report.doubtful, COMPARISON_ROW)
  local rows = point_list(report.rows, COMPARISON_ROW)
  M.print(tables.merge(report, { findings = findings, doubtful = doubtful, rows = rows }), "run")
end

return M
