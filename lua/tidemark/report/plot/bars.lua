-- A bar for each value, named by the dimensions that tell it from the others.
local dimensions = require "tidemark.report.plot.dimensions"
local quantities = require "tidemark.report.plot.quantities"
local tables = require "tidemark.util.tables"

local M = {}

---More bars than this are ranked, since the plan's order is then of little use.
local MOST_UNSORTED = 12

local MOST_BARS = 30

---@return Observation[] observations  the best first
local function ranked(observations, better)
  local sorted, index_of = {}, {}
  for index, observation in ipairs(observations) do
    sorted[index], index_of[observation] = observation, index
  end
  table.sort(sorted, function(a, b)
    if a.value == b.value then
      return index_of[a] < index_of[b]
    end
    return (a.value < b.value) == (better == "lower")
  end)
  return sorted
end

---@param quantity PlotQuantity
---@param first? string  the dimension that leads each name
---@return Chart
function M.chart(quantity, first)
  local observations = quantity.observations
  local named = dimensions.varying(observations, first)
  if first then
    table.insert(named, 1, first)
  elseif tables.set(named)["nodes.hosts"] then
    named = tables.without(named, { "nodes.count" })
  end
  local notes = quantities.notes(quantity)
  notes[#notes + 1] = quantities.gap_note(quantity.gaps)
  if #observations > MOST_UNSORTED then
    observations = ranked(observations, quantity.better)
  end
  if #observations > MOST_BARS then
    local count, half = #observations, MOST_BARS // 2
    notes[#notes + 1] = ("The %d highest and %d lowest of %d values."):format(half, half, count)
    local ends = table.move(observations, 1, half, 1, {})
    observations = table.move(observations, count - half + 1, count, half + 1, ends)
  end
  local marks = tables.map(observations, function(observation)
    local label = dimensions.describe(observation.at, named)
    return { y = observation.value, ci = observation.ci, label = label }
  end)
  return {
    kind = "bars",
    title = quantity.name,
    subtitle = dimensions.describe(observations[1].at, quantities.fixed(quantity)),
    notes = notes,
    x = {},
    y = { title = quantities.title(quantity), from_zero = true },
    series = { { name = "", style = 1, marks = marks } },
  }
end

return M
