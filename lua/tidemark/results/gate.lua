-- The comparison of `run --against`: which rows it has, and for which points more trials may tell.
-- docs/reference/comparing.md gives the rules.
local changes = require "tidemark.results.compare.change"
local compare = require "tidemark.results.compare"
local native = require("tidemark.core").stats
local results = require "tidemark.results"
local subjects = require "tidemark.results.compare.subjects"
local summaries = require "tidemark.results.summaries"
local tables = require "tidemark.util.tables"

local M = {}

---@class GateSettings
---@field threshold? string|number  as it was given
---@field ignore string[]
---@field error_rate number  of one look
---@field left_out? string[]  ids of the base's points that `--only` or `--select` has dropped

---@class ComparisonRow
---@field limit? "base"|"budget"|"repeats"  with `--against`, what has kept it from being decided

---The new median is taken to lie within this many standard errors of the true one.
local DOUBT = 2

---@param all Results
---@param is_dropped fun(trial: TrialResult): any
---@return Results
local function without(all, is_dropped)
  return results.filter(all, function(scope)
    return not is_dropped(scope.trial)
  end)
end

---@param summary? Summary
---@param count integer
---@return number share  of the median
local function standard_error(summary, count)
  local has_spread = summary and summary.stddev and summary.median ~= 0
  return has_spread and summary.stddev / math.abs(summary.median) / math.sqrt(count) or 0
end

---Endless new trials would leave the base's own error. They could decide nothing if that error is
---too large for `same`, and for `worse` or `better`, wherever the new value may turn out to lie.
---@param row ComparisonRow
---@param before? Summary
---@param after? Summary
---@param settings GateSettings
---@return boolean
local function is_limited_by_base(row, before, after, settings)
  if row.reason == "too_few" or not (row.change and row.ci) then
    return row.base_n < 3
  end
  local critical = native.critical_student(settings.error_rate / 2, 1e9)
  -- Other rows may have shown that the base is less noisy than its few values make it look.
  local least_reach = math.min(
    critical * standard_error(before, row.base_n),
    (row.ci[2] - row.ci[1]) / 2 * math.sqrt(row.new_n / (row.base_n + row.new_n))
  )
  local size, doubt = math.abs(row.change), DOUBT * standard_error(after, row.new_n)
  local threshold = changes.threshold(settings.threshold)
  return math.max(size - doubt, 0) + least_reach > threshold
    and size + doubt < math.max(threshold, least_reach)
end

---@param base Results
---@param new Results
---@param settings GateSettings
---@param is_over_budget table<string, true>  ids of points
---@return Comparison comparison
---@return table<string, true> undecided  the ids of the points that more trials may decide
function M.compare(base, new, settings, is_over_budget)
  local options = { threshold = settings.threshold, ignore = settings.ignore, strict = true }
  local comparison = compare.results(base, new, options, settings.error_rate)
  local axes = subjects.ignored(settings.ignore, { base, new }).axes
  local function by_subject(all)
    local found = {}
    for _, point in ipairs(all.points) do
      local key = subjects.key_without(point, axes)
      found[key] = tables.extend(found[key] or {}, { point })
    end
    return found
  end
  local before, after, undecided = by_subject(base), by_subject(new), {}
  for _, row in ipairs(comparison.rows) do
    if row.verdict == "inconclusive" and (row.reason == "noise" or row.reason == "too_few") then
      local key = subjects.key_without(row, axes)
      local function summary_in(points)
        return tables.find(points[key][1].metrics, function(summary)
          return summary.name == row.metric
            and summaries.key_text(summary.key) == summaries.key_text(row.key)
        end)
      end
      local is_hopeless = is_limited_by_base(row, summary_in(before), summary_in(after), settings)
      row.limit = is_hopeless and "base" or is_over_budget[row.point] and "budget" or "repeats"
      for _, point in ipairs(is_hopeless and {} or after[key]) do
        undecided[point.id] = true
      end
    end
  end
  return comparison, undecided
end

---A member that only prepares or cleans up is not repeated, so its time is not compared. A trial
---that the budget has skipped leaves its point undecided, and is no regression.
---@param base Results
---@param new Results
---@return Comparison comparison
---@return table<string, true> undecided
function M.of(base, new)
  local source = results.source(new, assert(new.run))
  local settings, is_over_budget, is_idle = assert(source.manifest.against), {}, {}
  local is_left_out = tables.set(settings.left_out or {})
  for _, point in ipairs(new.points) do
    is_idle[point.member or ""] = not source.precisions[point.member or ""] or nil
  end
  if next(is_idle) or next(is_left_out) then
    base = without(base, function(trial)
      return is_idle[trial.member or ""] or is_left_out[trial.point]
    end)
  end
  if next(is_idle) or source.status.counts.skipped > 0 then
    new = without(new, function(trial)
      is_over_budget[trial.point] = is_over_budget[trial.point] or trial.reason == "budget" or nil
      return is_idle[trial.member or ""] or trial.reason == "budget" and trial.repetition > 1
    end)
  end
  return M.compare(base, new, settings, is_over_budget)
end

return M
