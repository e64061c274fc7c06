-- Joins the summaries of many runs into series. A series is one metric and key of one point, in the
-- runs of one recipe on one site and backend.
local conversion = require "tidemark.util.conversion"
local core = require "tidemark.core"
local summaries = require "tidemark.results.history.summary"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local DIRECTIONS = { higher = 1, lower = -1 }

---@class HistoryScope  the runs of one recipe on one site and backend
---@field number integer
---@field name string
---@field site? string
---@field backend string
---@field runs RunSummary[]  oldest first
---@field series HistorySeries[]

---@class HistoryPoint: PointDescription
---@field is_searched? true

---@class HistorySeries  it is described as in the newest run that has it
---@field number integer
---@field id string  equal for series that differ at most in their units
---@field scope HistoryScope
---@field point HistoryPoint
---@field metric Metric  without a value
---@field direction integer  1 if higher is better, -1 if lower is, and otherwise 0
---@field first RunSummary  the oldest run that has a value
---@field last RunSummary
---@field runs integer  how many have one
---@field earlier_level? number

---@param scope { name: string, site?: string, backend: string }
---@param point string  its id
---@param metric string
---@param key table
---@return string id
function M.id(scope, point, metric, key)
  local parts = { scope.name, scope.site or "", scope.backend, point, metric, text.canonical(key) }
  return table.concat(parts, "\0")
end

---@param runs RunSummary[]
---@return HistoryScope[]
local function scopes_of(runs)
  local scopes = {}
  local groups = tables.group(runs, function(run)
    return M.id(run, "", "", {})
  end)
  for number, own in ipairs(groups) do
    local name, site, backend = own[1].name, own[1].site, own[1].backend
    scopes[number] =
      { number = number, name = name, site = site, backend = backend, runs = own, series = {} }
  end
  return scopes
end

---@param scope HistoryScope
---@param all HistorySeries[]  which gains those that are new
---@param reading { dir: string }  the run that is being added
---@return fun(point: string, metric: string): integer, number
local function resolver(scope, all, reading)
  local by_id, decoded = {}, { point = {}, metric = {} }
  local function decode(kind, written)
    decoded[kind][written] = decoded[kind][written] or summaries.decode(reading.dir, kind, written)
    return decoded[kind][written]
  end
  return function(point_text, metric_text)
    local point, metric = decode("point", point_text), decode("metric", metric_text)
    local id = M.id(scope, point.id, metric.name, metric.key)
    by_id[id] = by_id[id] or {}
    for _, series in ipairs(by_id[id]) do
      local factor = conversion.factor(metric.unit, series.metric.unit)
      if factor and metric.is_wall_time == series.metric.is_wall_time then
        return series.number, factor
      end
    end
    local series = { number = #all + 1, id = id, scope = scope, point = point, metric = metric }
    series.direction = DIRECTIONS[metric.better] or 0
    all[#all + 1], scope.series[#scope.series + 1] = series, series
    table.insert(by_id[id], series)
    return #all, 1
  end
end

---@param runs RunSummary[]  oldest first
---@return HistorySeries[] series, HistoryScope[] scopes, core.Collection values
function M.of(runs)
  local all, scopes, values = {}, scopes_of(runs), core.history.collection()
  local reading, sites = { dir = "" }, {}
  for number, run in ipairs(runs) do
    run.number = number
  end
  for _, scope in ipairs(scopes) do
    local resolve, site = resolver(scope, all, reading), scope.backend .. "\0" .. (scope.site or "")
    sites[site] = sites[site] or scope.number
    for position = #scope.runs, 1, -1 do
      local run = scope.runs[position]
      run.position, reading.dir = position, run.dir
      values:add(run.bytes, run.number, scope.number, sites[site], resolve)
    end
  end
  for number, series in ipairs(all) do
    local first, last, count = values:extent(number)
    series.first, series.last, series.runs = runs[first], runs[last], count
  end
  return all, scopes, values
end

return M
