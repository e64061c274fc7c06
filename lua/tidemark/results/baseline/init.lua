-- Makes references from past runs: for each series a value, and a tolerance that later trials keep.
local core = require "tidemark.core"
local expectations = require "tidemark.recipe.expectations"
local followed = require "tidemark.results.baseline.series"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

---At most one run in this many is to fail by chance, over all its trials and series.
M.RUNS_PER_FALSE_ALARM = 30

---One run says nothing of how the next will differ, so its tolerances are at least twice as wide.
local LEAST_PERCENT, LEAST_PERCENT_OF_ONE_RUN = 5, 10

---A metric with fewer series than this is pooled with the other such metrics.
local FEWEST_ALIKE = 8

---Two runs that disagree can give a limit that no number reaches.
local MOST_PERCENT = 1e6

---@class Baseline
---@field groups { conditions: table, entries: BaselineEntry[] }[]  one for each point
---@field omissions Omission[]

---@class BaselineEntry
---@field entry Expectation  without the conditions of its point
---@field series BaselineSeries
---@field percent? number  its widest tolerance, if it has one

---@param number number
---@return number rounded  to four digits
local function rounded(number)
  return tonumber(("%.4g"):format(number)) or number
end

---@param series BaselineSeries
---@return BaselineEntry
local function entry_of(series)
  local metric, value = series.metric, rounded(series.median)
  local entry = { metric = metric.name, value = value, unit = metric.unit }
  entry.key = next(metric.key) and metric.key or nil
  local least = series.runs[2] and LEAST_PERCENT or LEAST_PERCENT_OF_ONE_RUN
  if not series.is_positive then
    -- A share of a value near 0 allows next to nothing, so such a series gets plain bounds.
    local function beyond(limit, sign)
      local reach = math.max(sign * (limit - value), math.abs(value) * least / 100)
      return rounded(value + sign * (reach + (reach + math.abs(value)) / 1000))
    end
    entry.min = series.has_low and beyond(series.low, -1) or nil
    entry.max = series.has_high and beyond(series.high, 1) or nil
    return { entry = entry, series = series }
  end
  local function percent_to(limit)
    local percent = math.min(math.abs(limit - value) / value * 100 + 1e-9, MOST_PERCENT)
    return math.max(math.ceil(percent), least)
  end
  local below = series.has_low and percent_to(series.low)
  local above = series.has_high and percent_to(series.high)
  entry.tolerance = below and above and { ("-%d%%"):format(below), ("+%d%%"):format(above) }
    or ("%d%%"):format(below or above)
  return { entry = entry, series = series, percent = math.max(below or 0, above or 0) }
end

---The chance of a false alarm is shared among all the values that one run of a site measures.
---@param samples SampleTable
---@param all BaselineSeries[]  of one site
local function predict(samples, all)
  local values, others = 0, {}
  for _, series in ipairs(all) do
    values = values + series.trials
    series.has_low = series.metric.better ~= "lower"
    series.has_high = series.metric.better ~= "higher"
  end
  local tail = 1 / (M.RUNS_PER_FALSE_ALARM * values)
  local function kind_of(series)
    return series.point.recipe .. "\0" .. series.metric.name
  end
  for _, alike in ipairs(tables.group(all, kind_of)) do
    if #alike < FEWEST_ALIKE then
      tables.extend(others, alike)
    else
      core.baseline.predict(samples, alike, tail)
    end
  end
  core.baseline.predict(samples, others, tail)
end

---@param point BaselinePoint
---@return table conditions  of an entry, and its recipe
local function conditions_of(point)
  local nodes = tables.merge(point.nodes)
  nodes.label, nodes.environment = nil, nil
  return {
    recipe = point.recipe,
    site = point.site,
    class = point.class,
    label = point.nodes.label ~= point.class and point.nodes.label or nil,
    environment = point.nodes.environment,
    nodes = next(nodes) and nodes or nil,
    params = next(point.params) and point.params or nil,
  }
end

---@param point BaselinePoint
---@param other BaselinePoint  that meets all its conditions
---@return string? condition  in Lua, which only the first meets
local function difference(point, other)
  for _, field in ipairs({ "params", "nodes" }) do
    for name in tables.sorted_pairs(other[field]) do
      if point[field][name] == nil then
        local path = name:find("^[%a_][%w_]*$") and "%s['%s']" or "%s[%q]"
        local is_environment = field == "nodes" and name == "environment"
        return (is_environment and "environment.name" or path:format(field, name)) .. " == nil"
      end
    end
  end
end

---An entry holds for every point that has its values, so that of a point with fewer parameters
---than another must say what it lacks.
---@param points BaselinePoint[]  of one recipe and site
---@param conditions table[]  of each
local function tell_apart(points, conditions)
  local find, lacks = expectations.matcher(conditions, points[1].site), {}
  for _, other in ipairs(points) do
    for _, index in ipairs(find(other)) do
      local condition = difference(points[index], other)
      lacks[index] = condition and tables.merge(lacks[index], { [condition] = true })
        or lacks[index]
    end
  end
  for index, own in pairs(lacks) do
    conditions[index].where = table.concat(tables.keys(own), " and ")
  end
end

---@param samples SampleTable  of any number of runs
---@return Baseline
function M.of(samples)
  local points, omissions = followed.of(samples)
  local sites = tables.group(points, function(point)
    return point.site or false
  end)
  local groups = {}
  for _, of_site in ipairs(sites) do
    if sites[2] and not of_site[1].site then
      local cause = "some runs are from a named site and some are not"
      problem.usage("%s, and entries without a site hold on all; make a file for each", cause)
    end
    local all = tables.flat_map(of_site, tables.field("series"))
    if all[1] then
      predict(samples, all)
    end
    for _, of_recipe in ipairs(tables.group(of_site, tables.field("recipe"))) do
      local conditions = tables.map(of_recipe, conditions_of)
      tell_apart(of_recipe, conditions)
      for index, point in ipairs(of_recipe) do
        local entries = tables.map(point.series, entry_of)
        groups[#groups + 1] = entries[1] and { conditions = conditions[index], entries = entries }
      end
    end
  end
  return { groups = groups, omissions = omissions }
end

return M
