-- The comparison of `run --against`: which rows it has, and for which points more trials may tell.
-- docs/reference/deciding.md gives the rules.
local changes = require "tidemark.results.compare.change"
local compare = require "tidemark.results.compare"
local native = require("tidemark.core").stats
local problem = require "tidemark.util.problem"
local results = require "tidemark.results"
local stats = require "tidemark.util.stats"
local subjects = require "tidemark.results.compare.subjects"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class GateSettings
---@field threshold? string|number  as it was given
---@field ignore string[]
---@field error_rate number  of one look
---@field left_out? string[]  ids of the base's points that `--only` or `--select` has dropped

---@class ComparisonRow
---@field limit? "base"|"budget"|"repeats"  with `--against`, what has kept it from being decided

---The true new value is taken to lie within so many standard errors of its median. The hope of a
---pass gets more room, since a row that is worse fails the gate just as an undecided one does.
local DOUBT = { same = 2, changed = 1 }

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
  if not summary or not summary.stddev or summary.median == 0 then
    return 0
  end
  return summary.stddev / math.abs(summary.median) / math.sqrt(count)
end

---Endless new trials would leave the base's own error. They could decide nothing if that error is
---too large for a pass, and for `worse` or `better`, wherever the new value may turn out to lie.
---@param row ComparisonRow
---@param before? Summary
---@param after? Summary
---@param settings GateSettings
---@return boolean
local function is_limited_by_base(row, before, after, settings)
  if row.reason == "too_few" or not (row.change and row.ci) then
    return row.base_n < stats.LEAST_FOR_INTERVAL
  end
  local critical = native.critical_student(settings.error_rate, 1e9)
  -- Other rows may have shown that the base is less noisy than its few values make it look.
  local least_reach = math.min(
    critical * standard_error(before, row.base_n),
    (row.ci[2] - row.ci[1]) / 2 * math.sqrt(row.new_n / (row.base_n + row.new_n))
  )
  local size, unit = math.abs(row.change), standard_error(after, row.new_n)
  -- A few new values can be close together by luck, which must not end the hope of a pass.
  local wider_unit = math.max(unit, standard_error(before, row.new_n))
  local threshold = changes.threshold(settings.threshold)
  local is_gain = row.better == (row.change > 0 and "higher" or "lower")
  local least_loss = is_gain and -size or math.max(size - DOUBT.same * wider_unit, 0)
  return least_loss + least_reach > threshold
    and size + DOUBT.changed * unit < math.max(threshold, least_reach)
end

---@param name string
---@param key table
local function id_of(name, key)
  return name .. "\0" .. text.canonical(key)
end

---@param found Subjects
---@param axes string[]  that are ignored
---@return table<string, table<string, Summary>> summaries  by subject, then by metric and key
local function summaries_of(found, axes)
  local groups = {}
  for group = 1, found.samples.size.groups do
    groups[subjects.key_without(subjects.point(found, group), axes)] = group
  end
  return tables.memo(function(subject)
    local by_id = {}
    for _, summary in ipairs(found.samples:summaries(groups[subject])) do
      by_id[id_of(summary.name, summary.key)] = summary
    end
    return by_id
  end)
end

---@param row ComparisonRow
local function lacks_evidence(row)
  return row.verdict == "inconclusive" and (row.reason == "noise" or row.reason == "too_few")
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
  local rows, is_open, undecided = tables.filter(comparison.rows, lacks_evidence), {}, {}
  if not rows[1] then
    return comparison, undecided
  end
  local axes = subjects.ignored(settings.ignore, { base, new }).axes
  local matched = subjects.match(base, new, axes)
  local before, after = summaries_of(matched.base, axes), summaries_of(matched.new, axes)
  for _, row in ipairs(rows) do
    local subject = subjects.key_without(row --[[@as PointDescription]], axes)
    local id = id_of(row.metric, row.key)
    local is_hopeless = is_limited_by_base(row, before[subject][id], after[subject][id], settings)
    row.limit = is_hopeless and "base" or is_over_budget[row.point] and "budget" or "repeats"
    is_open[subject] = is_open[subject] or not is_hopeless or nil
  end
  local samples = results.samples(new)
  for index = 1, samples.size.points do
    local point = samples:point(index)
    undecided[point.id] = is_open[subjects.key_without(point, axes)]
  end
  return comparison, undecided
end

---A member that only prepares, checks or cleans up is not repeated, so its time is not compared.
---One that had metrics in the base, or that the plan now skips, must still be found missing.
---@param base Results
---@param new Results
---@param precisions table<string, Precision>
---@return table<string, true> members
local function untimed_members(base, new, precisions)
  local members, before = {}, results.samples(base)
  for _, trial in ipairs(results.samples(new).shared) do
    local is_untimed = not precisions[trial.member or ""] and trial.reason ~= "unavailable"
    members[trial.member or ""] = is_untimed or members[trial.member or ""] or nil
  end
  for index = 1, next(members) and before.size.points or 0 do
    local first, last = before:group_row(index)
    if first <= last then
      members[before:point(index).member or ""] = nil
    end
  end
  return members
end

---A repeat that the budget has skipped leaves its point undecided, and is no regression.
---@param base Results
---@param new Results
---@return Comparison comparison
---@return table<string, true> undecided
function M.of(base, new)
  local source = results.source(new, assert(new.run))
  local settings, is_over_budget = tables.merge(source.manifest.against), {}
  local is_untimed = untimed_members(base, new, source.precisions)
  local is_left_out = tables.set(settings.left_out or {})
  if next(is_untimed) or next(is_left_out) then
    base = without(base, function(trial)
      return is_untimed[trial.member or ""] or is_left_out[trial.point]
    end)
  end
  if next(is_untimed) or source.status.counts.skipped > 0 then
    new = without(new, function(trial)
      is_over_budget[trial.point] = is_over_budget[trial.point] or trial.reason == "budget" or nil
      return is_untimed[trial.member or ""] or trial.reason == "budget" and trial.repetition > 1
    end)
  end
  -- The names were checked before the run, but one may belong only to what was left out.
  settings.ignore = tables.filter(settings.ignore, function(name)
    return problem.attempt(subjects.ignored, name, { base, new })
  end)
  return M.compare(base, new, settings, is_over_budget)
end

return M
