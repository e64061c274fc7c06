-- Lines along one dimension. Values of different points are never pooled: whatever else varies
-- makes further lines, and further charts where the lines would be too many.
local charts = require "tidemark.report.plot.chart"
local core = require "tidemark.core"
local dimensions = require "tidemark.report.plot.dimensions"
local quantities = require "tidemark.report.plot.quantities"
local run_order = require "tidemark.report.run_order"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"

local M = {}

local MOST_TICKS_AT_VALUES = 40

---On a logarithmic x axis, y is logarithmic too if its values span more than this factor.
local WIDE_SPAN = 200

---@class LineLayout  how observations are joined into lines
---@field x string
---@field others string[]  the dimensions that tell lines apart
---@field derived string[]  those that change along with x
---@field lines? integer
---@field order? table<string, integer>  places for an x that is no number

local function sorted_along(line, position_of)
  local positions = {}
  for _, item in ipairs(line) do
    positions[item] = position_of(item)
  end
  table.sort(line, function(a, b)
    return positions[a] < positions[b]
  end)
  return line, positions
end

---@return boolean  whether `name` only rises, only falls or stays, as x rises
local function is_monotonic(line, x, name)
  local _, positions = sorted_along(line, function(item)
    return dimensions.amount(item.at[x])
  end)
  local trend
  for index = 2, #line do
    local before, after = line[index - 1], line[index]
    local change = dimensions.amount(after.at[name]) - dimensions.amount(before.at[name])
    local direction = change > 0 and 1 or change < 0 and -1 or 0
    if positions[before] == positions[after] or direction ~= (trend or direction) then
      return false
    end
    trend = direction
  end
  return true
end

local function are_derived(observations, x, names, others)
  for _, line in ipairs(dimensions.group(observations, others)) do
    for _, name in ipairs(names) do
      if not is_monotonic(line, x, name) then
        return false
      end
    end
  end
  return true
end

---A dimension that is derived from x, as ranks are from nodes, does not separate lines. If it did,
---each value would be alone on its line.
---@param observations Observation[]
---@param x string  a numeric dimension
---@return LineLayout
function M.layout(observations, x)
  local others, derived = dimensions.varying(observations, x), {}
  local lines = #dimensions.group(observations, others)
  for _, name in ipairs(others) do
    local rest = tables.without(others, { name })
    local names = { name, table.unpack(derived) }
    if dimensions.is_numeric(observations, name) and are_derived(observations, x, names, rest) then
      local fewer = #dimensions.group(observations, rest)
      if fewer < lines then
        others, derived, lines = rest, names, fewer
      end
    end
  end
  return { x = x, others = others, derived = derived, lines = lines }
end

local function position_in(layout, item)
  local value = item.at[layout.x]
  return layout.order and layout.order[value] or dimensions.amount(value)
end

---Returns whether the values would lie more evenly on a logarithmic axis, as doublings do.
---@param rising number[]  distinct
local function is_geometric(rising)
  local first, last = rising[1], rising[#rising]
  local function off_centre(is_log)
    local scale = { low = first, high = last, is_log = is_log }
    return math.abs(core.plot.share(scale, stats.median(rising)) - 0.5)
  end
  return #rising >= 3 and first > 0 and last / first >= 8 and off_centre(true) < off_centre(false)
end

---@param observations Observation[]
---@param layout LineLayout
---@return Axis
local function x_axis(observations, layout)
  local labels = {}
  for _, observation in ipairs(observations) do
    labels[position_in(layout, observation)] = dimensions.spell(layout.x, observation.at[layout.x])
  end
  local rising = tables.keys(labels)
  local axis = { title = dimensions.title(layout.x) }
  axis.is_log = not layout.order and is_geometric(rising)
  if layout.order or #rising <= MOST_TICKS_AT_VALUES then
    axis.ticks = tables.map(rising, function(value)
      return { value = value, label = labels[value] }
    end)
  end
  return axis
end

---Lines share a chart if they differ in the run, or in the dimensions that have the fewest values.
---@return string[]
local function sharing_a_chart(observations, others)
  local by_count = tables.sorted_by(others, function(name)
    return name == "run" and 0 or #dimensions.group(observations, { name })
  end)
  local sharing = { by_count[1] }
  for index = 2, #by_count do
    local more = { by_count[index], table.unpack(sharing) }
    sharing = #dimensions.group(observations, more) <= charts.MOST_SERIES and more or sharing
  end
  return tables.without(others, tables.without(others, sharing))
end

---@param gaps Gap[]
---@param layout LineLayout
---@return fun(line: Observation[]): number[] places  along x at which a line lacks a point
local function gap_finder(gaps, layout)
  local of_points = dimensions.without_keys(layout.others)
  local places = {}
  for _, gap in ipairs(gaps) do
    local key = dimensions.key(gap.at, of_points)
    places[key] = tables.extend(places[key] or {}, { position_in(layout, gap) })
  end
  for _, list in pairs(places) do
    table.sort(list)
  end
  return function(line)
    return places[dimensions.key(line[1].at, of_points)] or {}
  end
end

---A line is broken where a point has no value, so that it does not suggest one.
---@return Mark[]
local function marks_of(line, layout, gaps, named)
  local _, positions = sorted_along(line, function(item)
    return position_in(layout, item)
  end)
  local next_gap, previous = 1, nil
  return tables.map(line, function(observation)
    local mark = { x = positions[observation], y = observation.value, ci = observation.ci }
    mark.label, mark.required = dimensions.describe(observation.at, named), observation.required
    mark.event = observation.event
    while gaps[next_gap] and gaps[next_gap] < mark.x do
      -- A gap at an x where this line has a value belongs to another line, which has no values at
      -- all.
      mark.starts_line = mark.starts_line or gaps[next_gap] ~= previous or nil
      next_gap = next_gap + 1
    end
    previous = mark.x
    return mark
  end)
end

---A line keeps its colour from chart to chart, if there are colours enough.
local function assign_styles(all)
  local styles, count = {}, 0
  for _, series in ipairs(tables.flat_map(all, tables.field("series"))) do
    if not styles[series.name] then
      count = count + 1
      styles[series.name] = count
    end
  end
  for _, chart in ipairs(all) do
    for index, series in ipairs(chart.series) do
      series.style = count <= charts.MOST_SERIES and styles[series.name] or index
    end
    table.sort(chart.series, function(a, b)
      return a.style < b.style
    end)
  end
end

---@param quantity PlotQuantity
---@param x Axis
---@return Axis
local function y_axis(quantity, x)
  local values = tables.map(quantity.observations, tables.field("value"))
  local least, most = stats.min(values), stats.max(values)
  -- A rate keeps a linear axis, which best shows where it levels off.
  local is_log = x.is_log and least > 0 and most / least > WIDE_SPAN and quantity.better ~= "higher"
  return { title = quantities.title(quantity), is_log = is_log, from_zero = true }
end

---@param quantity PlotQuantity
---@param layout LineLayout
---@param sharing? string[]  the dimensions whose lines share a chart
---@return Chart[] charts  with the same axes
function M.charts(quantity, layout, sharing)
  local observations = quantity.observations
  sharing = sharing or sharing_a_chart(observations, layout.others)
  local apart = tables.without(layout.others, sharing)
  local named = tables.extend(tables.extend({ layout.x }, layout.derived), sharing)
  local x, gaps_of = x_axis(observations, layout), gap_finder(quantity.gaps, layout)
  local common = { kind = "lines", x = x, y = y_axis(quantity, x), range = {} }
  common.title, common.notes = quantity.name .. " by " .. x.title, quantities.notes(quantity)
  for _, name in ipairs(layout.derived) do
    table.insert(common.notes, ("%s changes with %s."):format(dimensions.title(name), x.title))
  end
  common.notes[#common.notes + 1] = quantities.gap_note(quantity.gaps)

  local all, fixed = {}, tables.extend(quantities.fixed(quantity), apart)
  for _, facet in ipairs(dimensions.group_in_order(observations, apart)) do
    local subtitle = dimensions.describe(facet[1].at, fixed)
    local ordered = dimensions.group_in_order(facet, sharing)
    for _, lines in ipairs(tables.chunks(ordered, charts.MOST_SERIES)) do
      local series = tables.map(lines, function(line)
        local marks = marks_of(line, layout, gaps_of(line), named)
        tables.extend(common.range, marks)
        return { name = dimensions.describe(line[1].at, sharing), marks = marks }
      end)
      all[#all + 1] = tables.merge(common, { subtitle = subtitle, series = series })
    end
  end
  assign_styles(all)
  return all
end

---The first format that tells all runs apart is used.
local DATE_FORMATS = { "%b %d", "%Y-%m-%d", "%b %d %H:%M", "%b %d %H:%M:%S" }
local SECONDS_IN_A_YEAR = 365 * 86400

---@return string[] labels  dates, or else the runs' names
local function run_labels(results, runs)
  local times = tables.map(run_order.sources(results), function(source)
    return math.floor(source.manifest.created)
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

---The lines lead from run to run, in the order in which the runs were made.
---@param results Results
---@param quantity PlotQuantity
---@param sharing? string[]
---@return Chart[]
function M.history(results, quantity, sharing)
  local runs, order = run_order.all(results), {}
  local labels, ticks = run_labels(results, runs), {}
  for index, run in ipairs(runs) do
    order[run], ticks[index] = index, { value = index, label = labels[index] }
  end
  local others = dimensions.varying(quantity.observations, "run")
  local layout = { x = "run", others = others, derived = {}, order = order }
  local all = M.charts(quantity, layout, sharing)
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
