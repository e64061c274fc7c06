-- The sections of charts, which are chosen from what was measured.
local blocks = require "tidemark.report.page.blocks"
local lines = require "tidemark.report.plot.lines"
local curves_of = require("tidemark.results").curves
local marks_of = require("tidemark.report.plot.chart").marks
local plot = require "tidemark.report.plot"
local scaling = require "tidemark.report.plot.scaling"
local scatter = require "tidemark.report.plot.scatter"
local search_text = require "tidemark.report.terminal.search"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local MOST_OF_A_KIND, MOST_IN_VIEW, MOST_QUANTITIES = 6, 6, 24

---@param charts Chart[]
---@param most integer
---@return Chart[] charts  spread evenly from the first to the last
local function sample(charts, most)
  if #charts <= most then
    return charts
  end
  local chosen = {}
  for index = 1, most do
    chosen[index] = charts[1 + (index - 1) * (#charts - 1) // (most - 1)]
  end
  return chosen
end

---@generic T
---@param subjects T[]
---@param charts_of fun(subject: T): Chart[]
---@return ReportBlock[]
local function chart_blocks(subjects, charts_of)
  local charts, left_out = {}, 0
  for index = 1, math.min(#subjects, MOST_QUANTITIES) do
    local all = charts_of(subjects[index])
    tables.extend(charts, sample(all, MOST_OF_A_KIND))
    left_out = left_out + math.max(0, #all - MOST_OF_A_KIND)
  end
  local folded = table.move(charts, MOST_IN_VIEW + 1, #charts, 1, {})
  local content = { charts[1] and blocks.charts(table.move(charts, 1, MOST_IN_VIEW, 1, {})) }
  if folded[1] then
    content[2] = blocks.fold(text.plural(#folded, "more plot"), { blocks.charts(folded) })
  end
  local lacking = { left_out > 0 and text.plural(left_out, "further plot") or nil }
  if charts[1] and #subjects > MOST_QUANTITIES then
    table.insert(lacking, text.plural(#subjects - MOST_QUANTITIES, "further metric"))
  end
  if lacking[1] then
    local note = "Left out: %s. To choose, use --only or results:plot."
    table.insert(content, blocks.paragraph(note:format(table.concat(lacking, " and "))))
  end
  return content
end

---@param part RecipeResults
---@return ReportBlock[]
function M.measurements(part)
  return chart_blocks(part.current, function(quantity)
    local is_lone_value = #quantity.observations == 1
    return is_lone_value and {} or plot.default_charts(quantity)
  end)
end

---@param part RecipeResults
---@return ReportBlock[]
function M.scaling(part)
  local curves = tables.filter(curves_of(part.results), function(steps)
    return part.is_current(steps[1].point)
  end)
  return chart_blocks({ "speedup", "efficiency" }, function(field)
    return scaling.charts(part.results, curves, field)
  end)
end

---@param part RecipeResults
---@return ReportBlock[]
function M.search(part)
  local content = {}
  for _, search in ipairs(part.searches) do
    local chart, run = scatter.of_search(search), part.searches[2] and search.run .. ": " or ""
    for _, sentence in ipairs(search_text.findings(part.results, search)) do
      table.insert(content, blocks.paragraph(run .. blocks.capitalized(sentence)))
    end
    content[#content + 1] = chart and blocks.charts({ chart })
  end
  return content
end

---@param part RecipeResults
---@return ReportBlock[]
function M.costs(part)
  return chart_blocks(tables.filter(part.current, tables.field("better")), scatter.against_cost)
end

---@param chart Chart
---@return boolean
local function has_events(chart)
  return tables.any(marks_of(chart.series), tables.field("event"))
end

---Returns the plots that mark a change, which `history` then leaves out.
---@param part RecipeResults
---@return ReportBlock[]
function M.changes(part)
  part.leads = true
  return chart_blocks(tables.filter(part.past, tables.field("has_events")), function(quantity)
    return tables.filter(lines.history(part.results, quantity), has_events)
  end)
end

---@param part RecipeResults
---@return ReportBlock[]
function M.history(part)
  return chart_blocks(part.past, function(quantity)
    return tables.filter(lines.history(part.results, quantity), function(chart)
      return not (part.leads and has_events(chart))
    end)
  end)
end

return M
