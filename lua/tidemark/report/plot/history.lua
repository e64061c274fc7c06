-- Lines from run to run, in the order in which the runs were made.
local dimensions = require "tidemark.report.plot.dimensions"
local lines = require "tidemark.report.plot.lines"
local run_order = require "tidemark.report.run_order"
local source_of = require("tidemark.results").source
local tables = require "tidemark.util.tables"

local M = {}

---The first format that tells all runs apart is used.
local DATE_FORMATS = { "%b %d", "%Y-%m-%d", "%b %d %H:%M", "%b %d %H:%M:%S" }
local SECONDS_IN_A_YEAR = 365 * 86400

---@return string[] labels  dates, or else the runs' names
local function labels_of(results, runs)
  local times = tables.map(runs, function(run)
    return math.floor(source_of(results, run).manifest.created)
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
---@param quantity PlotQuantity
---@param sharing? string[]
---@return Chart[]
function M.charts(results, quantity, sharing)
  local runs, order = run_order.all(results), {}
  local labels, ticks = labels_of(results, runs), {}
  for index, run in ipairs(runs) do
    order[run], ticks[index] = index, { value = index, label = labels[index] }
  end
  local others = dimensions.varying(quantity.observations, "run")
  local layout = { x = "run", others = others, derived = {}, order = order }
  local all = lines.charts(quantity, layout, sharing)
  for _, chart in ipairs(all) do
    chart.title = quantity.name .. " from run to run"
    chart.x.ticks, chart.x.title = ticks, labels == runs and "run" or "start of the run (UTC)"
    -- Each chart gets a y axis of its own. On a shared one, a point with small values would seem
    -- never to change.
    chart.range = nil
  end
  return all
end

return M
