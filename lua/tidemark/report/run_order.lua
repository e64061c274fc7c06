-- Orders the runs of some results by the time at which they were made.
local filter = require("tidemark.results").filter
local source_of = require("tidemark.results").source
local tables = require "tidemark.util.tables"

local M = {}

---@param results Results
---@return string[] runs  the oldest first
function M.all(results)
  local runs = tables.keys(tables.set(tables.map(results.points, tables.field("run"))))
  return tables.sorted_by(runs, function(run)
    return source_of(results, run).manifest.created
  end)
end

---@param results Results
---@return ResultSource[] sources  the oldest first
function M.sources(results)
  return tables.map(M.all(results), function(run)
    return source_of(results, run)
  end)
end

---@param results Results
---@param run string
---@return Results
local function one_run(results, run)
  if results.run then
    return results
  end
  local own = filter(results, function(scope)
    return scope.trial.run == run
  end)
  own.run = run
  return own
end

---@param results Results
---@return Results
function M.newest(results)
  return one_run(results, table.remove(M.all(results)))
end

---@param results Results
---@return Results? previous  the run before the newest that has the same recipe
function M.previous(results)
  local runs = M.all(results)
  local function name_of(run)
    return source_of(results, run).manifest.name
  end
  for index = #runs - 1, 1, -1 do
    if name_of(runs[index]) == name_of(runs[#runs]) then
      return one_run(results, runs[index])
    end
  end
end

return M
