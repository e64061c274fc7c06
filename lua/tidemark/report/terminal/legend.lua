-- The legend follows the table of results, and explains what that shows or lacks.
local costs = require "tidemark.report.terminal.costs"
local precision = require "tidemark.run.engine.precision"
local results_table = require "tidemark.report.terminal.results"
local source_of = require("tidemark.results").source
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"
local text = require "tidemark.util.text"

local M = {}

local MARGIN = "Values are medians; ± spans the 95% confidence interval."
local TOO_FEW = "Fewer than " .. stats.LEAST_FOR_INTERVAL .. " trials are too few for an interval."

local HIDDEN = "`tidemark results --format csv` has %s."

local CONSTANT = "%d parameters that never vary are left out; --columns shows any of them."

local ALIKE = "Some rows differ in what --columns leaves out: %s."

local IMPRECISE = "The precision that `repeats` asks for is not reached at %s."

local NO_SPEEDUP = "No speed-up: it takes two points along %s with a value of %s above 0, "
  .. "and for a time the `kind` of scaling."

---@param results Results
---@return string[] sentences  on the runs that asked for a speed-up and have none
local function scaling_gaps(results)
  local function recipe_of(point)
    return point.run .. "\0" .. (point.member or "")
  end
  return tables.map(tables.group(results.points, recipe_of), function(points)
    local wanted = tables.find(source_of(results, points[1].run).scalings, function(one)
      return one.member == points[1].member
    end)
    local is_scaled = tables.any(points, function(point)
      return point.scaling[1]
    end)
    if wanted and not is_scaled then
      return text.printable(NO_SPEEDUP:format(wanted.over, wanted.metric))
    end
  end)
end

---@param point PointResult
---@param target Precision
local function is_precise(point, target)
  local watched = tables.filter(point.metrics, function(summary)
    return summary.name == (target.metric or summary.name)
  end)
  for _, summary in ipairs(watched) do
    local ci = summary.ci or {}
    if not precision.is_tight(summary.median, ci[1], ci[2], target.share) then
      return false
    end
  end
  return #watched > 0 or #point.metrics == 0
end

---@param results Results
---@return string? sentence
local function imprecision(results)
  local short = tables.filter(results.points, function(point)
    local target = source_of(results, point.run).precisions[point.member or ""]
    return target and not target.is_gated and not is_precise(point, target)
  end)
  return short[1] and IMPRECISE:format(text.plural(#short, "point"))
end

---@param results Results
---@param per_cost? boolean
---@return string[] sentences
function M.of(results, per_cost)
  local has_interval, has_too_few, hidden = false, false, {}
  for _, point in ipairs(results.points) do
    for _, summary in ipairs(point.metrics) do
      has_interval = has_interval or summary.ci ~= nil
      has_too_few = has_too_few or summary.ci == nil
      hidden[summary.name] = summary.hidden or hidden[summary.name]
    end
  end
  local sentences = {}
  sentences[#sentences + 1] = has_interval and MARGIN or nil
  sentences[#sentences + 1] = has_too_few and TOO_FEW or nil
  local further = text.plural(#tables.keys(hidden), "further metric")
  local constants = tabulate.left_out(results.points)
  if results_table.chosen_names(results) then
    local missing = table.concat(select(3, results_table.columns(results)) or {}, ", ")
    sentences[#sentences + 1] = missing ~= "" and ALIKE:format(text.printable(missing)) or nil
  else
    sentences[#sentences + 1] = next(hidden) and HIDDEN:format(further)
    sentences[#sentences + 1] = constants > 0 and CONSTANT:format(constants) or nil
  end
  sentences[#sentences + 1] = imprecision(results)
  local unranked = tables.filter(results.trials, tables.field("unranked"))
  for _, alike in ipairs(tables.group(unranked, tables.field("unranked"))) do
    local count = text.plural(#alike, "trial")
    sentences[#sentences + 1] = ("%s unranked: %s"):format(count, text.printable(alike[1].unranked))
  end
  tables.extend(sentences, scaling_gaps(results))
  return tables.extend(sentences, costs.legend(results, per_cost))
end

return M
