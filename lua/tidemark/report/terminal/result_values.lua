-- The columns of the table of results that show medians, and what is required of them.
local core = require "tidemark.core"
local grid = require "tidemark.util.grid"
local in_unit = require("tidemark.results.samples").in_unit
local required_words = require "tidemark.report.required"
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

---The margin is in percent, and a smaller one would print as 0.0.
local LEAST_MARGIN = 0.1

---An interval is shown as two ends if it reaches further than `wide` from the median, or further
---than `notable` and `ratio` times as far on one side as on the other.
local ENDS = { wide = 0.5, notable = 0.05, ratio = 1.5 }

---The margin is how far the interval reaches from the median, on its longer side.
---@param summary Summary
local function margin(summary)
  local low, high, size = summary.ci[1], summary.ci[2], math.abs(summary.median)
  local below, above = summary.median - low, high - summary.median
  local reach = math.max(below, above)
  local is_lopsided = reach > ENDS.ratio * math.min(below, above)
  if reach == 0 then
    return ""
  elseif reach > size * (is_lopsided and ENDS.notable or ENDS.wide) then
    return (" (95%%: %s to %s)"):format(grid.number(low), grid.number(high))
  end
  return (" ±%.1f%%"):format(math.max(100 * reach / size, LEAST_MARGIN))
end

---The remark follows a median. It has the margin, the count if some trials lack the metric, and the
---outliers.
---@param summary Summary
local function remark(summary, measured)
  local words = summary.ci and margin(summary) or ""
  if summary.n < measured then
    words = ("%s (n=%d)"):format(words, summary.n)
  end
  if #summary.outliers > 0 then
    words = ("%s (%s)"):format(words, text.plural(#summary.outliers, "outlier"))
  end
  return words
end

---Nanoseconds are hard to read from seven digits on, so such a column gets a larger unit.
---@param rows ResultRows
---@return table<string, string> units  by the name of the metric
local function larger_units(rows)
  local least, larger, layout, has_nanoseconds = {}, {}, rows.subjects.layout, false
  for series = 1, layout.size.series do
    has_nanoseconds = has_nanoseconds or select(4, layout:series_row(series)) == "ns"
  end
  for sample, row in ipairs(has_nanoseconds and rows.row or {}) do
    local summary = row and rows.subjects.figures(sample)
    if summary and summary.unit == "ns" then
      least[summary.name] = math.min(least[summary.name] or math.huge, summary.median)
      larger[summary.name] = summary.median >= 1e6 and "ms" or larger[summary.name]
    end
  end
  for name in pairs(larger) do
    larger[name] = least[name] >= 1e9 and "s" or "ms"
  end
  return larger
end

---@param columns Column[]  of the metrics
---@param bounded table<string, Column[]>  `required` and `deviation`, by the title of a metric
---@return Column[] columns  in which what is required of a metric follows it
local function with_bounds(columns, bounded)
  local is_single = #tables.keys(bounded) == 1
  return tables.flat_map(columns, function(column)
    if not bounded[column.title] then
      return { column }
    end
    local required, deviation = table.unpack(bounded[column.title])
    for _, bound in ipairs({ required, deviation }) do
      bound.title = is_single and bound.name or column.name .. " " .. bound.name
    end
    core.text.pad_remarks(deviation.cells)
    return tabulate.filled({ column, required, deviation })
  end)
end

---@param rows ResultRows
---@return Column[]
function M.columns(rows)
  local columns, put = tabulate.collect({ is_numeric = true, is_whole = true })
  local larger, bounded = larger_units(rows), {}
  local words_of = tables.memo(required_words.words)
  local titles = tables.memo(function(name)
    return tables.memo(function(unit)
      return wording.bracketed(name, unit)
    end)
  end)
  for sample, row in ipairs(rows.row) do
    if rows.is_shown[sample] then
      local summary = rows.subjects.figures(sample)
      local unit = summary.unit == "ns" and larger[summary.name]
      summary = unit and in_unit(summary, unit) or summary
      local cell = grid.number(summary.median) .. remark(summary, rows.measured[rows.subject[row]])
      local title = titles[summary.name][summary.unit or false]
      ---@cast row integer
      put(title, row, cell, summary.name)
      if summary.required then
        bounded[title] = bounded[title]
          or {
            { name = "required", cells = {}, is_numeric = false, is_whole = true },
            { name = "deviation", cells = {}, is_numeric = true, is_whole = true },
          }
        local required, deviation = table.unpack(bounded[title])
        required.cells[row] = words_of[summary.required]
        deviation.cells[row] =
          required_words.deviation(summary.required, summary.median, summary.min, summary.max)
      end
    end
  end
  for _, column in ipairs(columns) do
    core.text.pad_remarks(column.cells)
  end
  return with_bounds(tabulate.sorted(columns), bounded)
end

return M
