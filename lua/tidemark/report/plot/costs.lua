-- Performance against cost. Only points that do the same work on other nodes share a chart.
local dimensions = require "tidemark.report.plot.dimensions"
local scatter = require "tidemark.report.plot.scatter"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@param chart Chart
---@param better "higher"|"lower"
---@return Mark[] marks  that none beats in both cost and performance, the cheapest first
local function frontier(chart, better)
  local sign, marks, front = better == "higher" and 1 or -1, {}, {}
  for _, series in ipairs(chart.series) do
    tables.extend(marks, series.marks)
  end
  table.sort(marks, function(a, b)
    return a.x < b.x or a.x == b.x and sign * a.y > sign * b.y
  end)
  for _, mark in ipairs(marks) do
    if #front == 0 or sign * mark.y > sign * front[#front].y then
      front[#front + 1] = { x = mark.x, y = mark.y, label = mark.label }
    end
  end
  return front
end

---@param observations Observation[]
---@return string[] names  of the dimensions that set the work, and are not derived from the nodes
local function work_of(observations)
  local varying = dimensions.varying(observations)
  local of_nodes = tables.filter(varying, function(name)
    return name:find("^nodes%.")
  end)
  local kinds = #dimensions.group(observations, of_nodes)
  return tables.filter(tables.without(varying, of_nodes), function(name)
    return #dimensions.group(observations, { name, table.unpack(of_nodes) }) > kinds
  end)
end

---@param quantity Plotted  that has a direction
---@param unit string
---@return Chart[]
local function charts_in(quantity, unit)
  local function cost_of(observation)
    return (observation.point.cost_per_hour or {})[unit]
  end
  local priced = tables.filter(quantity.observations, cost_of)
  local work, unpriced = work_of(priced), #quantity.observations - #priced
  local axes = tables.extend(tables.without(quantity.axes, work), work)
  return tables.map(dimensions.group(priced, work), function(facet)
    local of_hosts = facet[1].at["nodes.hosts"]
    if #facet < 2 or of_hosts and #tables.group(facet, cost_of) < 2 then
      return nil
    end
    local title = ("cost per hour (%s)"):format(unit)
    local own = tables.merge(quantity, { observations = facet, axes = axes })
    local chart = scatter.chart(own, title, cost_of)
    chart.title = quantity.name .. " against cost"
    local front = frontier(chart, quantity.better)
    if #front > 1 then
      table.insert(
        chart.series,
        { name = "best at its price", style = 1, is_guide = true, marks = front }
      )
    end
    local estimated = tables.filter(facet, function(observation)
      return observation.point.cost_estimated
    end)
    chart.notes[#chart.notes + 1] = estimated[1] and "Some costs are estimates."
    chart.notes[#chart.notes + 1] = unpriced > 0
        and text.plural(unpriced, "value") .. " without a price left out."
      or nil
    return chart
  end)
end

---@param quantity Plotted  that has a direction
---@return Chart[] charts  for each unit of cost; none if the run has no prices
function M.charts(quantity)
  local units, charts = {}, {}
  for _, observation in ipairs(quantity.observations) do
    for unit in pairs(observation.point.cost_per_hour or {}) do
      units[unit] = true
    end
  end
  for _, unit in ipairs(tables.keys(units)) do
    tables.extend(charts, charts_in(quantity, unit))
  end
  return charts
end

return M
