-- Writes JSON for programs. Every key is present, and is null where there is no value.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"

local M = {}

local json = core.json

---@param names string  separated by spaces
---@return table nulls  a value that is merged over them has all those keys
function M.nulls(names)
  local fields = {}
  for name in names:gmatch("%S+") do
    fields[name] = json.null
  end
  return fields
end

local TRIAL =
  M.nulls([[member container datasets reason message unranked job seconds dir peak_memory_bytes
  peak_memory_sampled cost cost_estimated cost_per_hour]])
local POINT = M.nulls("member cost cost_estimated cost_per_hour overhead_cost trial_cost unranked")
local NODES = M.nulls("label count hosts")
local METRIC = M.nulls("unit better")
local SUMMARY = M.nulls("unit better stddev ci")
local SEARCH = M.nulls("member metric unit best")
local STEP = M.nulls("predicted value reward best_reward")

---@param nulls table  nulls for the optional fields of a point or trial
---@param metric_nulls? table
---@return fun(item: table): table complete
function M.completer(nulls, metric_nulls)
  local function complete_metric(metric)
    return json.filled(metric, metric_nulls or {})
  end
  return function(item)
    item = json.filled(item, nulls)
    item.nodes = json.filled(item.nodes or NODES, NODES)
    item.metrics = item.metrics and json.mapped(item.metrics, complete_metric)
    return item
  end
end

---@param list table[]  of points or trials
---@param nulls table
---@param metric_nulls? table
---@return table[]
function M.described(list, nulls, metric_nulls)
  return json.array(tables.map(list, M.completer(nulls, metric_nulls)))
end

---@param trials TrialResult[]
---@return table[]
function M.trials(trials)
  return M.described(trials, TRIAL, METRIC)
end

---@param search SearchResult
---@return table
local function described_search(search)
  local trajectory = M.described(search.trajectory, STEP)
  local best = search.best and M.described({ search.best }, STEP)[1]
  return tables.merge(SEARCH, search, { trajectory = trajectory, best = best })
end

---@param value any
---@return string
function M.json(value)
  return json.encode(value, { indent = 2 })
end

---The text is written in pieces, since a document can be too large to hold in memory as text.
---@param value any
---@param write fun(piece: string)
function M.write_json(value, write)
  json.encode(value, { indent = 2, write = write })
  write("\n")
end

---@param results Results
---@return table document  for `write_json`
function M.results(results)
  return {
    format = results.format,
    run = results.run or json.null,
    cost = results.cost or json.null,
    cost_estimated = not results.cost and json.null or results.cost_estimated,
    trials = json.mapped(results.trials, M.completer(TRIAL, METRIC)),
    points = json.mapped(results.points, M.completer(POINT, SUMMARY)),
    searches = json.array(tables.map(results.searches, described_search)),
  }
end

return M
