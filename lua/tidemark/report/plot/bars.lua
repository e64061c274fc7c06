-- Bar charts, of the values of a quantity and of the changes in a comparison. Each bar is named by
-- the dimensions that tell it from the others.
local dimensions = require "tidemark.report.plot.dimensions"
local quantities = require "tidemark.report.plot.quantities"
local tables = require "tidemark.util.tables"

local M = {}

---More bars than this are ranked, since the plan's order is then of little use.
local MOST_UNSORTED = 12

local MOST_BARS, MOST_CHANGES, MOST_CHANGE_CHARTS = 30, 16, 4

---A bar's name ends in its verdict too, for readers who cannot tell the colours apart.
local STYLES = { worse = 2, better = 3, same = 1, not_worse = 1, inconclusive = 5 }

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
    observations = tables.sorted_by(observations, function(observation)
      return quantity.better == "lower" and observation.value or -observation.value
    end)
  end
  if #observations > MOST_BARS then
    local count, half = #observations, MOST_BARS // 2
    notes[#notes + 1] = ("The %d highest and %d lowest of %d values."):format(half, half, count)
    local ends = table.move(observations, 1, half, 1, {})
    observations = table.move(observations, count - half + 1, count, half + 1, ends)
  end
  local marks = tables.map(observations, function(observation)
    local label = dimensions.describe(observation.at, named)
    local required = observation.required
    return { y = observation.value, ci = observation.ci, label = label, required = required }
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

local function percent(share)
  return 100 * share
end

local function signed(value)
  return ("%+.1f"):format(value)
end

---@param rows ComparisonRow[]  of one metric
---@param threshold number
---@return Chart
local function changes_chart(rows, threshold)
  local placed = tables.map(rows, function(row)
    return { at = dimensions.with_key(dimensions.of_point(row), row.key) }
  end)
  local named, marks = dimensions.varying(placed), {}
  for index = 1, math.min(#rows, MOST_CHANGES) do
    local row, name = rows[index], dimensions.describe(placed[index].at, named)
    marks[index] = {
      y = percent(row.change),
      ci = row.ci and tables.map(row.ci, percent),
      label = name == "" and row.verdict or name .. ": " .. row.verdict,
      style = STYLES[row.verdict],
    }
  end
  local notes = {
    ("Changes of medians, with their intervals. The threshold is %g%%."):format(percent(threshold)),
  }
  notes[2] = #rows > MOST_CHANGES and ("The gravest %d of %d."):format(MOST_CHANGES, #rows) or nil
  local limits = { { y = percent(threshold) }, { y = -percent(threshold) } }
  return {
    kind = "bars",
    title = "change in " .. rows[1].metric,
    subtitle = rows[1].better and rows[1].better .. " is better" or "",
    notes = notes,
    x = {},
    y = { title = "change", suffix = "%", spell = signed, from_zero = true },
    series = { { name = "", style = 1, marks = marks } },
    range = tables.extend(limits, marks),
  }
end

---@param rows ComparisonRow[]  the worst first
---@param threshold number
---@return Chart[] charts  of the first few metrics
function M.of_changes(rows, threshold)
  local by_metric =
    tables.group(tables.filter(rows, tables.field("change")), tables.field("metric"))
  return tables.map(table.move(by_metric, 1, MOST_CHANGE_CHARTS, 1, {}), function(alike)
    return changes_chart(alike, threshold)
  end)
end

return M
