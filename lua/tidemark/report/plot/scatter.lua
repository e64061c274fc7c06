-- One quantity against another, a mark for each point: two metrics, or a metric and its cost.
local charts = require "tidemark.report.plot.chart"
local dimensions = require "tidemark.report.plot.dimensions"
local quantities = require "tidemark.report.plot.quantities"
local tables = require "tidemark.util.tables"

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
local function telling_apart(alike)
  local names = dimensions.varying(alike)
  for index = #names, 1, -1 do
    local fewer = tables.without(names, { names[index] })
    names = #dimensions.group(alike, fewer) == #alike and fewer or names
  end
  return names
end

---@param quantity Plotted
---@param x_title string
---@param x_of fun(observation: Observation): number  for each of the quantity's
---@return Chart
function M.chart(quantity, x_title, x_of)
  local observations = quantity.observations
  local varying, coloured = dimensions.varying(observations), colouring(observations)
  local series = {}
  for style, alike in ipairs(dimensions.group(observations, coloured)) do
    local captioned = #observations <= MOST_CAPTIONS and telling_apart(alike)
    local marks = tables.map(alike, function(observation)
      local mark = { x = x_of(observation), y = observation.value, ci = observation.ci }
      mark.label, mark.starts_anew = dimensions.describe(observation.at, varying), true
      mark.caption = captioned and dimensions.describe(observation.at, captioned) or nil
      return mark
    end)
    series[style] =
      { name = dimensions.describe(alike[1].at, coloured), style = style, marks = marks }
  end
  return {
    kind = "scatter",
    title = ("%s against %s"):format(quantity.name, x_title),
    subtitle = dimensions.describe(observations[1].at, quantities.setting(quantity)),
    notes = { quantities.method(observations), table.unpack(quantity.notes) },
    x = { title = x_title, from_zero = true },
    y = { title = quantities.title(quantity), from_zero = true },
    series = series,
  }
end

return M
