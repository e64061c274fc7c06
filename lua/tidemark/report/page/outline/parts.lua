-- Sorts results by recipe: the runs of one belong together, and the members of a suite do not.
local history = require "tidemark.report.plot.history"
local quantities = require "tidemark.report.plot.quantities"
local results_of = require "tidemark.results"
local tables = require "tidemark.util.tables"

local M = {}

---Two runs can share a chart. From three on, a point has a history.
local MOST_SIDE_BY_SIDE = 2

---@class Part
---@field title string
---@field results Results
---@field current Plotted[]  without the runs that are history; the likeliest to matter first
---@field past Plotted[]  of the points that have a history
---@field searches SearchResult[]
---@field is_current fun(point: PointResult): boolean

---@param results Results
---@return table<string, string> newest  run of each point that has a history
local function newest_runs(results)
  local age, newest = {}, {}
  for index, run in ipairs(history.runs(results)) do
    age[run] = -index
  end
  for _, alike in ipairs(tables.group(results.points, tables.field("id"))) do
    for _, point in ipairs(#alike > MOST_SIDE_BY_SIDE and alike or {}) do
      local other = newest[point.id]
      newest[point.id] = other and age[other] < age[point.run] and other or point.run
    end
  end
  return newest
end

---@param results Results
---@return Plotted[]
local function quantities_of(results)
  local scaled = {}
  for _, point in ipairs(results.points) do
    scaled[point.scaling[1] and point.scaling[1].metric or ""] = true
  end
  local tiers = { {}, {}, {} }
  for _, quantity in ipairs(quantities.metrics(results)) do
    table.insert(tiers[scaled[quantity.name] and 1 or quantity.better and 2 or 3], quantity)
  end
  local all = tables.extend(tables.extend(tiers[1], tiers[2]), tiers[3])
  return all[1] and all or { quantities.seconds(results) }
end

local function narrowed(all, keep)
  return tables.map(all, function(quantity)
    local kept = quantities.narrowed(quantity, function(item)
      return keep(item.point)
    end)
    return kept.observations[1] and kept
  end)
end

---Filtered results keep all searches, also those of other recipes.
---@param results Results
---@return SearchResult[]
local function searches_of(results)
  local function recipe_of(item)
    return item.run .. "\0" .. (item.member or "")
  end
  local is_own = tables.set(tables.map(results.points, recipe_of))
  return tables.filter(results.searches, function(search)
    return is_own[recipe_of(search)]
  end)
end

---@return Part
local function part_of(title, results)
  local all, newest = quantities_of(results), newest_runs(results)
  local function is_current(point)
    return (newest[point.id] or point.run) == point.run
  end
  return {
    title = title,
    results = results,
    is_current = is_current,
    searches = searches_of(results),
    current = narrowed(all, is_current),
    past = narrowed(all, function(point)
      return newest[point.id]
    end),
  }
end

---@param results Results
---@param run string
---@return Results
local function one_run(results, run)
  if results.run then
    return results
  end
  local own = results_of.filter(results, function(scope)
    return scope.trial.run == run
  end)
  own.run = run
  return own
end

---@param results Results
---@return Results
function M.newest_run(results)
  return one_run(results, table.remove(history.runs(results)))
end

---@param results Results
---@return Results? previous  the last run of the newest one's recipe before it
function M.previous_run(results)
  local runs = history.runs(results)
  local function name_of(run)
    return results_of.source(results, run).manifest.name
  end
  for index = #runs - 1, 1, -1 do
    if name_of(runs[index]) == name_of(runs[#runs]) then
      return one_run(results, runs[index])
    end
  end
end

---@param results Results
---@return Part[]
function M.of(results)
  local names = tables.group(results.points, function(point)
    return results_of.source(results, point.run).manifest.name
  end)
  local function title_of(trial)
    local name = results_of.source(results, trial.run).manifest.name
    if trial.member and #names > 1 then
      return name .. ": " .. trial.member
    end
    return trial.member or name
  end
  local groups = tables.group(results.trials, title_of)
  return tables.map(groups, function(trials)
    local is_own = tables.set(trials)
    local own = #groups == 1 and results
      or results_of.filter(results, function(scope)
        return is_own[scope.trial]
      end)
    return part_of(title_of(trials[1]), own)
  end)
end

return M
