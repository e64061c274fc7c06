-- From the names that a user gives to charts.
local bars = require "tidemark.report.plot.bars"
local charts = require "tidemark.report.plot.chart"
local choose = require "tidemark.report.plot.choose"
local dimensions = require "tidemark.report.plot.dimensions"
local history = require "tidemark.report.plot.history"
local lines = require "tidemark.report.plot.lines"
local problem = require "tidemark.util.problem"
local quantities = require "tidemark.report.plot.quantities"
local results_of = require "tidemark.results"
local scaling = require "tidemark.report.plot.scaling"
local scatter = require "tidemark.report.plot.scatter"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@param known Plotted[]
---@return Plotted?
local function quantity_called(known, name)
  local found = tables.filter(known, function(quantity)
    return quantity.name == name
  end)
  if #found > 1 then
    local titles = table.concat(tables.map(found, quantities.title), " and ")
    problem.usage("plot: %s differ in their unit; filter the results first", titles)
  end
  return found[1]
end

---@param quantity Plotted
---@param name string  as the CSV has it, or its last part
---@param others? string[]  what else it could have been
---@return string dimension
local function dimension_called(quantity, name, others)
  local known = dimensions.names(quantity.observations)
  local is_known = tables.set(known)
  for _, prefix in ipairs({ "params.", "key.", "", "nodes." }) do
    if is_known[prefix .. name] then
      return prefix .. name
    end
  end
  if name ~= "nodes" or not is_known["nodes.count"] then
    local advice = text.suggest(name, tables.extend(tables.map(known, dimensions.title), others))
    problem.usage("plot: %s has no '%s'; %s", quantity.name, name, advice)
  end
  return "nodes.count"
end

---@param quantity Plotted
---@param across Plotted
---@return Chart
local function against(quantity, across)
  local names, values = dimensions.names(across.observations), {}
  for _, observation in ipairs(across.observations) do
    values[dimensions.key(observation.at, names)] = observation.value
  end
  local function x_of(item)
    return values[dimensions.key(item.at, names)]
  end
  local both = quantities.narrowed(quantity, x_of)
  if #both.observations == 0 then
    problem.usage("plot: no value of %s goes with one of %s", quantity.name, across.name)
  end
  return scatter.chart(both, quantities.title(across), x_of)
end

---@param results Results
---@param quantity Plotted
---@param x string  a dimension
---@param by? string|string[]
---@return Chart[]
local function along(results, quantity, x, by)
  local all = quantity
  quantity = quantities.narrowed(all, function(item)
    return item.at[x] or not item.value
  end)
  local lacking = #all.observations - #quantity.observations
  if lacking > 0 then
    local note = ("%s without %s left out."):format(
      text.plural(lacking, "value"),
      dimensions.title(x)
    )
    quantity.notes = { note, table.unpack(all.notes) }
  end
  local sharing = by
    and tables.map(type(by) == "table" and by or { by }, function(name)
      return dimension_called(quantity, name --[[@as string]])
    end)
  if sharing and tables.set(sharing)[x] then
    problem.usage("plot: '%s' cannot be both x and by", dimensions.title(x))
  elseif x == "run" then
    return history.charts(results, quantity, sharing)
  elseif dimensions.is_numeric(quantity.observations, x) then
    return lines.charts(quantity, lines.course(quantity.observations, x), sharing)
  end
  return { bars.chart(quantity, x) }
end

---@param results Results
---@param options PlotOptions
---@return Chart[]
local function charts_for(results, options)
  local known = quantities.metrics(results)
  if not quantity_called(known, "seconds") then
    known[#known + 1] = quantities.seconds(results)
  end
  if #known == 0 then
    problem.usage("plot: no trial has passed, so there is nothing to draw")
  end
  local names = tables.map(known, tables.field("name"))
  local quantity = quantity_called(known, options.y or names[1])
  if not quantity and (options.y == "speedup" or options.y == "efficiency") then
    local all = scaling.charts(
      results,
      results_of.curves(results),
      options.y --[[@as "speedup"|"efficiency"]]
    )
    if #all == 0 or options.x or options.by then
      problem.usage("plot: %s comes from a recipe's `scaling`, and takes no x or by", options.y)
    end
    return all
  elseif not quantity then
    problem.usage("plot: no metric '%s' has a value; %s", options.y, text.suggest(options.y, names))
  end
  assert(quantity)
  if not options.x then
    if options.by then
      problem.usage("plot: by needs an x")
    end
    return choose.charts(quantity)
  end
  local across = quantity_called(known, options.x)
  if across and not quantity.observations[1].at["params." .. options.x] then
    return { against(quantity, across) }
  end
  return along(results, quantity, dimension_called(quantity, options.x, names), options.by)
end

---@param chart Chart
---@param log string|false
local function set_logarithmic(chart, log)
  for _, name in ipairs({ "x", "y" }) do
    chart[name].is_log = log and log:find(name) ~= nil
    if chart[name].is_log and (chart.kind == "bars" or chart.kind == "heat") then
      problem.usage("plot: only lines and scattered marks can have a log scale")
    end
    for _, mark in ipairs(chart[name].is_log and charts.marks(chart.series) or {}) do
      if mark[name] <= 0 then
        problem.usage("plot: a log scale cannot show %s = %s", chart[name].title, mark[name])
      end
    end
  end
end

---@param results Results
---@param options PlotOptions
---@return Chart[]
function M.charts(results, options)
  local all = charts_for(results, options)
  for _, chart in ipairs(options.log ~= nil and all or {}) do
    set_logarithmic(chart, options.log)
  end
  return all
end

return M
