-- Charts with a mark for each point: two metrics, a metric and its cost, or the steps of a search.
local charts = require "tidemark.report.plot.chart"
local dimensions = require "tidemark.report.plot.dimensions"
local labels = require "tidemark.plan.labels"
local quantities = require "tidemark.report.plot.quantities"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local MOST_CAPTIONS = 12

---@param observations Observation[]
---@return string[] names  of the dimension that colours the marks, if any suits
local function colouring(observations)
  for _, name in ipairs(dimensions.varying(observations)) do
    if #dimensions.group(observations, { name }) <= charts.MOST_SERIES then
      return { name }
    end
  end
  return {}
end

---@param alike Observation[]
---@return string[] names  of as few dimensions as tell them apart
local function distinguishing(alike)
  local names = dimensions.varying(alike)
  for index = #names, 1, -1 do
    local fewer = tables.without(names, { names[index] })
    names = #dimensions.group(alike, fewer) == #alike and fewer or names
  end
  return names
end

---@param quantity PlotQuantity
---@param x_title string
---@param x_of fun(observation: Observation): number  for each of the quantity's
---@return Chart
function M.chart(quantity, x_title, x_of)
  local observations = quantity.observations
  local varying, coloured = dimensions.varying(observations), colouring(observations)
  local series = {}
  for style, alike in ipairs(dimensions.group(observations, coloured)) do
    local captioned = #observations <= MOST_CAPTIONS and distinguishing(alike)
    local marks = tables.map(alike, function(observation)
      local mark = { x = x_of(observation), y = observation.value, ci = observation.ci }
      mark.label, mark.starts_line = dimensions.describe(observation.at, varying), true
      mark.required = observation.required
      mark.caption = captioned and dimensions.describe(observation.at, captioned) or nil
      return mark
    end)
    series[style] =
      { name = dimensions.describe(alike[1].at, coloured), style = style, marks = marks }
  end
  return {
    kind = "scatter",
    title = ("%s against %s"):format(quantity.name, x_title),
    subtitle = dimensions.describe(observations[1].at, quantities.fixed(quantity)),
    notes = quantities.notes(quantity),
    x = { title = x_title, from_zero = true },
    y = { title = quantities.title(quantity), from_zero = true },
    series = series,
  }
end

---@param chart Chart
---@param better "higher"|"lower"
---@return Mark[] marks  that none beats in both cost and performance, the cheapest first
local function frontier(chart, better)
  local sign, marks, front = better == "higher" and 1 or -1, charts.marks(chart.series), {}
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

---@param quantity PlotQuantity  that has a direction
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
    local chart = M.chart(own, title, cost_of)
    chart.title = quantity.name .. " against cost"
    local front = frontier(chart, quantity.better)
    local guide = { name = "best at its price", style = 1, is_guide = true, marks = front }
    chart.series[#chart.series + 1] = front[2] and guide
    local is_estimated = tables.any(facet, function(observation)
      return observation.point.cost_estimated
    end)
    chart.notes[#chart.notes + 1] = is_estimated and "Some costs are estimates." or nil
    if unpriced > 0 then
      table.insert(chart.notes, text.plural(unpriced, "value") .. " without a price left out.")
    end
    return chart
  end)
end

---A chart holds only points that do the same work on different nodes.
---@param quantity PlotQuantity  that has a direction
---@return Chart[] charts  for each unit of cost; none if the run has no prices
function M.against_cost(quantity)
  local units = tables.flat_map(quantity.observations, function(observation)
    return tables.keys(observation.point.cost_per_hour or {})
  end)
  return tables.flat_map(tables.keys(tables.set(units)), function(unit)
    return charts_in(quantity, unit)
  end)
end

---The chart shows each step's reward, and the best reward up to that step.
---@param search SearchResult
---@return Chart? chart  if two steps have a reward
function M.of_search(search)
  local rewarded = tables.filter(search.trajectory, tables.field("reward"))
  if #rewarded < 2 then
    return nil
  end
  local marks, best = {}, {}
  for index, step in ipairs(rewarded) do
    local label = ("step %d, %s"):format(step.step, labels.title(step))
    marks[index] = { x = step.step, y = step.reward, label = label, starts_line = true }
    best[#best + 1] = best[1] and { x = step.step, y = best[#best].y, label = "" }
    best[#best + 1] = { x = step.step, y = step.best_reward, label = "" }
  end
  local steps = tables.map(search.trajectory, function(step)
    return { value = step.step, label = tostring(step.step) }
  end)
  local lacking = #search.trajectory - #rewarded
  return {
    kind = "scatter",
    title = "reward by step",
    subtitle = ("%s search among %d points"):format(search.method, search.candidates),
    notes = { lacking > 0 and ("No reward for %s."):format(text.plural(lacking, "step")) or nil },
    x = { title = "step", ticks = steps },
    y = { title = "reward", from_zero = true },
    series = {
      { name = "reward", style = 1, marks = marks },
      { name = "best so far", style = 1, is_guide = true, marks = best },
    },
  }
end

return M
