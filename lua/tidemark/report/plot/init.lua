-- `results:plot`: chooses the charts that its options ask for. They print in a terminal, and can be
-- saved as SVG.
local bars = require "tidemark.report.plot.bars"
local charts = require "tidemark.report.plot.chart"
local curves_of = require("tidemark.results").curves
local dimensions = require "tidemark.report.plot.dimensions"
local fs = require "tidemark.util.fs"
local heat = require "tidemark.report.plot.heat"
local lines = require "tidemark.report.plot.lines"
local markup = require "tidemark.util.markup"
local problem = require "tidemark.util.problem"
local quantities = require "tidemark.report.plot.quantities"
local scaling = require "tidemark.report.plot.scaling"
local scatter = require "tidemark.report.plot.scatter"
local svg = require "tidemark.report.plot.svg"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local text_plot = require "tidemark.report.plot.text"

local M = {}

local MOST_CHARTS = 12

local NARROWEST, LOWEST, LARGEST = text_plot.NARROWEST, 4, 1000

---@class PlotOptions
---@field x? string
---@field y? string
---@field by? string|string[]
---@field log? "x"|"y"|"xy"|false
---@field width? integer
---@field height? integer

local function is_size_from(least)
  return function(value)
    return math.type(value) == "integer" and value >= least and value <= LARGEST
  end
end

local function is_name(value)
  return type(value) == "string"
end

local function is_names(value)
  return is_name(value) or tables.is_list(value) and tables.all(value, is_name)
end

local function is_log_choice(value)
  return value == false or value == "x" or value == "y" or value == "xy"
end

local OPTIONS = {
  x = { is_name, "a name" },
  y = { is_name, "the name of a metric" },
  by = { is_names, "a name or a list of names" },
  log = { is_log_choice, '"x", "y", "xy" or false' },
  width = { is_size_from(NARROWEST), ("a whole number from %d to %d"):format(NARROWEST, LARGEST) },
  height = { is_size_from(LOWEST), ("a whole number from %d to %d"):format(LOWEST, LARGEST) },
}

---@param options any
local function check_options(options)
  if type(options) ~= "table" then
    problem.usage('plot: give a table, such as { x = "size", y = "bandwidth" }')
  end
  for name, value in tables.sorted_pairs(options) do
    if not OPTIONS[name] then
      problem.usage("plot: unknown option '%s'; %s", name, text.suggest(name, tables.keys(OPTIONS)))
    elseif not OPTIONS[name][1](value) then
      problem.usage("plot: %s should be %s, not %s", name, OPTIONS[name][2], text.brief(value))
    end
  end
end

---Lines of only two values are drawn as bars instead, unless that would make more bars than this.
local MOST_BARS_FOR_PAIRS = 12

---The candidates for x are limited, because each costs a pass over the values for each other
---dimension.
local MOST_CANDIDATES = 6

---@param observations Observation[]
---@return LineLayout? layout  with the fewest, and so the longest, lines
local function best_layout(observations)
  local candidates = tables.filter(dimensions.varying(observations), function(name)
    return dimensions.is_numeric(observations, name)
  end)
  local best
  for index = 1, math.min(#candidates, MOST_CANDIDATES) do
    local layout = lines.layout(observations, candidates[index])
    best = best and best.lines <= layout.lines and best or layout
  end
  return best
end

---Picks the kind of chart that suits a quantity.
---@param quantity PlotQuantity  with at least one value
---@return Chart[]
function M.default_charts(quantity)
  if heat.suits(quantity) then
    return heat.charts(quantity)
  end
  local count, layout = #quantity.observations, best_layout(quantity.observations)
  local length = layout and count / layout.lines or 1
  if layout and (length > 2 or length > 1.5 and count > MOST_BARS_FOR_PAIRS) then
    return lines.charts(quantity, layout)
  end
  return { bars.chart(quantity) }
end

---@param known PlotQuantity[]
---@return PlotQuantity?
local function quantity_named(known, name)
  local found = tables.filter(known, function(quantity)
    return quantity.name == name
  end)
  if #found > 1 then
    local titles = table.concat(tables.map(found, quantities.title), " and ")
    problem.usage("plot: %s differ in their unit; filter the results first", titles)
  end
  return found[1]
end

---@param quantity PlotQuantity
---@param name string  as the CSV has it, or its last part
---@param others? string[]  what else it could have been
---@return string dimension
local function dimension_named(quantity, name, others)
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

---@param quantity PlotQuantity
---@param across PlotQuantity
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
---@param quantity PlotQuantity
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
      return dimension_named(quantity, name --[[@as string]])
    end)
  if sharing and tables.set(sharing)[x] then
    problem.usage("plot: '%s' cannot be both x and by", dimensions.title(x))
  elseif x == "run" then
    return lines.history(results, quantity, sharing)
  elseif dimensions.is_numeric(quantity.observations, x) then
    return lines.charts(quantity, lines.layout(quantity.observations, x), sharing)
  end
  return { bars.chart(quantity, x) }
end

---@param results Results
---@param options PlotOptions
---@return Chart[]
local function charts_for(results, options)
  local known = quantities.metrics(results)
  if not quantity_named(known, "seconds") then
    known[#known + 1] = quantities.seconds(results)
  end
  if #known == 0 then
    problem.usage("plot: no trial has a value, so there is nothing to draw")
  end
  local names = tables.map(known, tables.field("name"))
  local first = tables.find(known, function(quantity)
    return not quantity.hidden
  end) or known[1]
  local quantity = quantity_named(known, options.y or first.name)
  if not quantity and (options.y == "speedup" or options.y == "efficiency") then
    local field = options.y --[[@as "speedup"|"efficiency"]]
    local all = scaling.charts(results, curves_of(results), field)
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
    return M.default_charts(quantity)
  end
  local across = quantity_named(known, options.x)
  if across and not quantity.observations[1].at["params." .. options.x] then
    return { against(quantity, across) }
  end
  return along(results, quantity, dimension_named(quantity, options.x, names), options.by)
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

---@class Plot
---@field private charts Chart[]
---@field private options PlotOptions
local Plot = { __name = "tm.plot" }
Plot.__index = Plot
M.methods = Plot

function Plot:__tostring()
  local width = self.options.width or text_plot.terminal_width()
  local drawn = {}
  for index = 1, math.min(#self.charts, MOST_CHARTS) do
    drawn[index] =
      table.concat(text_plot.draw(self.charts[index], width, self.options.height), "\n")
  end
  if #self.charts > MOST_CHARTS then
    local more = text.plural(#self.charts - MOST_CHARTS, "more plot")
    drawn[#drawn + 1] = ("and %s; filter the results to see them"):format(more)
  end
  return table.concat(drawn, "\n\n")
end

---@type fun(plot: Plot, path: string): string?, string?, string?
Plot.save = problem.public(function(plot, path)
  if getmetatable(plot) ~= Plot or type(path) ~= "string" or not path:find("%.[Ss][Vv][Gg]$") then
    problem.usage('a plot is saved as SVG: plot:save("NAME.svg")')
  end
  problem.check(fs.save(path, markup.render(svg.stack(plot.charts)) .. "\n"))
  return path
end)

---@param results Results
---@param options PlotOptions
---@return Plot
function M.of(results, options)
  check_options(options)
  local all = charts_for(results, options)
  for _, chart in ipairs(options.log ~= nil and all or {}) do
    set_logarithmic(chart, options.log)
  end
  return setmetatable({ charts = all, options = options }, Plot)
end

return M
