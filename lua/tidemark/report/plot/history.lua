-- The same points over several runs, in the order in which those were made.
local dimensions = require "tidemark.report.plot.dimensions"
local lines = require "tidemark.report.plot.lines"
local results_of = require "tidemark.results"
local tables = require "tidemark.util.tables"

local M = {}

---The first that tells all runs apart is used.
local DATE_FORMATS = { "%b %d", "%Y-%m-%d", "%b %d %H:%M", "%b %d %H:%M:%S" }
local SECONDS_IN_A_YEAR = 365 * 86400

---@param results Results
---@return string[] runs  the oldest first
function M.runs(results)
  local runs = tables.keys(tables.set(tables.map(results.points, tables.field("run"))))
  table.sort(runs, function(a, b)
    local made_a = results_of.source(results, a).manifest.created
    local made_b = results_of.source(results, b).manifest.created
    return made_a < made_b or made_a == made_b and a < b
  end)
  return runs
end

---@return string[] labels  dates, or else the runs' names
local function labels_of(results, runs)
  local times = tables.map(runs, function(run)
    return math.floor(results_of.source(results, run).manifest.created)
  end)
  for index = times[#times] - times[1] < SECONDS_IN_A_YEAR and 1 or 2, #DATE_FORMATS do
    local dates = tables.map(times, function(time)
      return os.date("!" .. DATE_FORMATS[index], time)
    end)
    if #tables.keys(tables.set(dates)) == #runs then
      return dates
    end
  end
  return runs
end

---@param results Results
---@param quantity Plotted
---@param sharing? string[]
---@return Chart[]
function M.charts(results, quantity, sharing)
  local runs, order = M.runs(results), {}
  local labels, ticks = labels_of(results, runs), {}
  for index, run in ipairs(runs) do
    order[run], ticks[index] = index, { value = index, label = labels[index] }
  end
  local others = tables.without(dimensions.varying(quantity.observations), { "run" })
  local course = { x = "run", others = others, followers = {}, order = order }
  local all = lines.charts(quantity, course, sharing)
  for _, chart in ipairs(all) do
    chart.title = quantity.name .. " from run to run"
    chart.x.ticks, chart.x.title = ticks, labels == runs and "run" or "start of the run (UTC)"
    -- On a shared axis, a point with small values would seem never to change.
    chart.range = nil
  end
  return all
end

return M
