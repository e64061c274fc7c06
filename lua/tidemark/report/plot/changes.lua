-- The changes of a comparison as bars from zero, with their intervals.
local dimensions = require "tidemark.report.plot.dimensions"
local tables = require "tidemark.util.tables"

local M = {}

local MOST_CHARTS, MOST_BARS = 4, 16

---A bar's name ends in its verdict too, for readers who cannot tell the colours apart.
local STYLES = { worse = 2, better = 3, same = 1, inconclusive = 5 }

local function percent(share)
  return 100 * share
end

local function signed(value)
  return ("%+.1f"):format(value)
end

---@param rows ComparisonRow[]  of one metric
---@param threshold number
---@return Chart
local function chart_of(rows, threshold)
  local placed = tables.map(rows, function(row)
    return { at = dimensions.with_key(dimensions.of_point(row), row.key) }
  end)
  local named, marks = dimensions.varying(placed), {}
  for index = 1, math.min(#rows, MOST_BARS) do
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
  notes[2] = #rows > MOST_BARS and ("The gravest %d of %d."):format(MOST_BARS, #rows) or nil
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
function M.charts(rows, threshold)
  local by_metric =
    tables.group(tables.filter(rows, tables.field("change")), tables.field("metric"))
  return tables.map(table.move(by_metric, 1, MOST_CHARTS, 1, {}), function(alike)
    return chart_of(alike, threshold)
  end)
end

return M
