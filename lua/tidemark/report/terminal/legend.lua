-- The legend follows the table of results, and explains what that shows or lacks.
local costs = require "tidemark.report.terminal.costs"
local precision = require "tidemark.run.engine.precision"
local results_of = require "tidemark.results"
local results_table = require "tidemark.report.terminal.results"
local scaling = require "tidemark.results.scaling"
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

---@param samples SampleTable
---@return string[] sentences  on the runs that asked for a speed-up and have none
local function scaling_gaps(samples)
  local function recipe_of(trial)
    return trial.run .. "\0" .. (trial.member or "")
  end
  local is_scaled = {}
  for point in pairs(scaling.of(samples)) do
    is_scaled[recipe_of(samples:point(point))] = true
  end
  return tables.map(tables.group(samples.shared, recipe_of), function(trials)
    local wanted = tables.find(samples.sources[trials[1].run].scalings, function(one)
      return one.member == trials[1].member
    end)
    if wanted and not is_scaled[recipe_of(trials[1])] then
      return text.printable(NO_SPEEDUP:format(wanted.over, wanted.metric))
    end
  end)
end

---@param metrics Summary[]  of a point
---@param target Precision
local function is_precise(metrics, target)
  local watched = tables.filter(metrics, function(summary)
    return precision.is_watched(target, summary)
  end)
  for _, summary in ipairs(watched) do
    local ci = summary.ci or {}
    if not precision.is_tight(summary.median, ci[1], ci[2], target.share) then
      return false
    end
  end
  return #watched > 0 or #metrics == 0
end

---@param samples SampleTable
---@return string? sentence
local function imprecision(samples)
  local short, has_target = 0, false
  for _, source in pairs(samples.sources) do
    has_target = has_target or next(source.precisions) ~= nil
  end
  for point = 1, has_target and samples.size.points or 0 do
    local first = samples.shared[select(2, samples:point_row(point))]
    local target = samples.sources[first.run].precisions[first.member or ""]
    if target and not target.is_gated and not is_precise(samples:summaries(point), target) then
      short = short + 1
    end
  end
  return short > 0 and IMPRECISE:format(text.plural(short, "point")) or nil
end

---@param samples SampleTable
---@return string[] sentences
local function on_unranked(samples)
  local reasons, count_of, counts = {}, {}, samples:shared_counts()
  for index, trial in ipairs(samples.shared) do
    if trial.unranked then
      reasons[#reasons + 1] = not count_of[trial.unranked] and trial.unranked or nil
      count_of[trial.unranked] = (count_of[trial.unranked] or 0) + counts[index]
    end
  end
  return tables.map(reasons, function(reason)
    return ("%s unranked: %s"):format(
      text.plural(count_of[reason], "trial"),
      text.printable(reason)
    )
  end)
end

---@param samples SampleTable
---@return integer count  of the parameters that the table leaves out
local function left_out(samples)
  return tabulate.left_out(setmetatable({}, {
    __index = function(_, point)
      return point <= samples.size.points and samples:point(point) or nil
    end,
    __len = function()
      return samples.size.points
    end,
  }))
end

---@param results Results
---@param per_cost? boolean
---@return string[] sentences
function M.of(results, per_cost)
  local samples = results_of.samples_as_read(results)
  local has_interval, has_too_few, hidden = false, false, {}
  for sample = 1, samples.size.samples do
    local series, _, count, _, is_hidden = samples:sample_row(sample)
    if is_hidden then
      hidden[samples:series_row(series)] = true
    end
    has_interval = has_interval or count >= stats.LEAST_FOR_INTERVAL
    has_too_few = has_too_few or count < stats.LEAST_FOR_INTERVAL
  end
  local sentences = {}
  sentences[#sentences + 1] = has_interval and MARGIN or nil
  sentences[#sentences + 1] = has_too_few and TOO_FEW or nil
  local further = text.plural(#tables.keys(hidden), "further metric")
  local constants = left_out(samples)
  if results_table.chosen_names(results) then
    local missing = table.concat(results_table.missing(results), ", ")
    sentences[#sentences + 1] = missing ~= "" and ALIKE:format(text.printable(missing)) or nil
  else
    sentences[#sentences + 1] = next(hidden) and HIDDEN:format(further)
    sentences[#sentences + 1] = constants > 0 and CONSTANT:format(constants) or nil
  end
  sentences[#sentences + 1] = imprecision(samples)
  tables.extend(sentences, on_unranked(samples))
  tables.extend(sentences, scaling_gaps(samples))
  return tables.extend(sentences, costs.legend(results, per_cost))
end

return M
