-- Follows each metric and key of each point through many runs, and says what cannot be followed.
local conversion = require "tidemark.util.conversion"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class BaselinePoint  one point, in all the runs of one site
---@field recipe string  its name, or its member's id
---@field site? string
---@field class? string
---@field params table<string, any>  those that are the same in all the runs
---@field nodes table<string, any>
---@field series BaselineSeries[]

---@class BaselineSeries: core.BaselineSeries
---@field point BaselinePoint
---@field metric Metric  as the newest run has it
---@field runs string[]  one for each sample
---@field trials integer  the most values that one run has
---@field last integer  the place of its oldest run among the point's, which start with the newest
---@field flaw? OmissionKind

---@alias OmissionKind "no_values"|"unranked"|"hidden"|"intermittent"|"key"|"unit"

---@class Omission
---@field kind OmissionKind
---@field point BaselinePoint
---@field metric? Metric

---@param samples SampleTable
---@return BaselinePoint[] points  in the order in which they first appear
---@return table<BaselinePoint, integer[]> rows  of each in the table, the newest run's first
local function points_of(samples)
  local points, rows, by_id = {}, {}, {}
  for row = 1, samples.size.points do
    local own = samples:point(row)
    local manifest = samples.sources[own.run].manifest
    local recipe, site = own.member or manifest.name, manifest.site.name
    local class = samples:planned(samples.shared[select(2, samples:point_row(row))]).class
    local id = text.canonical({ recipe = recipe, site = site, class = class, id = own.id })
    local point = by_id[id]
    if not point then
      point = { recipe = recipe, site = site, class = class, nodes = own.nodes, series = {} }
      point.params = tables.merge(own.params)
      by_id[id], rows[point], points[#points + 1] = point, {}, point
    end
    -- Points with one id can differ only in derived parameters, which then name neither.
    for name, value in pairs(point.params) do
      if text.canonical(value) ~= text.canonical(own.params[name]) then
        point.params[name] = nil
      end
    end
    table.insert(rows[point], { row = row, run = own.run, created = manifest.created })
  end
  for point, own in pairs(rows) do
    rows[point] = tables.sorted_by(own, function(item)
      return -item.created, -item.row
    end)
  end
  return points, rows
end

---@param samples SampleTable
---@param point BaselinePoint
---@param by_id table<string, BaselineSeries>
---@param run { row: integer, run: string, place: integer, names: table<string, true> }
---@param omit fun(kind: OmissionKind, metric?: Metric)
local function add_run(samples, point, by_id, run, omit)
  local _, _, unranked, with_values = samples:tally(run.row)
  local first, last = samples:group_row(run.row)
  for sample = first, last do
    local row, _, count = samples:sample_row(sample)
    local name, key = samples:series_row(row)
    local metric, id = samples:series(row), name .. "\0" .. key
    local series = by_id[id]
    if not series then
      local started = { point = point, metric = metric, trials = 0, last = 0 }
      series = started --[[@as BaselineSeries]]
      series.samples, series.factors, series.runs = {}, {}, {}
      by_id[id], point.series[#point.series + 1] = series, series
    end
    if count < with_values - unranked or series.last ~= run.place - 1 then
      series.flaw = "intermittent"
    end
    series.last, run.names[name] = run.place, true
    local factor = conversion.factor(metric.unit, series.metric.unit)
    if factor then
      table.insert(series.samples, sample)
      table.insert(series.factors, factor)
      table.insert(series.runs, run.run)
      series.trials = math.max(series.trials, count)
    else
      omit("unit", metric)
    end
  end
end

---An entry covers every value whose key has its parts, so a shorter key cannot be named alone.
---@param all BaselineSeries[]  of one point
local function mark_short_keys(all)
  local most = {}
  for _, series in ipairs(all) do
    local name = series.metric.name
    most[name] = math.max(most[name] or 0, #tables.keys(series.metric.key))
  end
  for _, series in ipairs(all) do
    if #tables.keys(series.metric.key) < most[series.metric.name] then
      series.flaw = series.flaw or "key"
    end
  end
end

---A trial that lacks a value fails its entry, so a series must be in every trial since it began.
---@param samples SampleTable
---@param point BaselinePoint
---@param rows table[]
---@param omit fun(kind: OmissionKind, metric?: Metric)
local function follow(samples, point, rows, omit)
  local by_id, runs = {}, {}
  for _, run in ipairs(rows) do
    local first, last, is_unranked = samples:group_row(run.row)
    if is_unranked then
      omit("unranked")
    elseif first > last then
      omit("no_values")
    else
      runs[#runs + 1], run.place = run, #runs + 1
      run.names = tables.set(samples.sources[run.run].metric_names)
      add_run(samples, point, by_id, run, omit)
    end
  end
  mark_short_keys(point.series)
  point.series = tables.filter(point.series, function(series)
    local metric, before = series.metric, runs[series.last + 1]
    local flaw = metric.hidden and "hidden"
      or series.flaw
      or before and before.names[metric.name] and "intermittent"
    if flaw then
      omit(flaw, metric)
    end
    return not flaw
  end)
end

---@param samples SampleTable
---@return BaselinePoint[] points  also those that have no series
---@return Omission[] omissions
function M.of(samples)
  local points, rows = points_of(samples)
  local omissions = {}
  for _, point in ipairs(points) do
    follow(samples, point, rows[point], function(kind, metric)
      omissions[#omissions + 1] = { kind = kind, point = point, metric = metric }
    end)
  end
  return points, omissions
end

return M
