-- Makes a row with a verdict for each point, metric and key of two runs.
local changes = require "tidemark.results.compare.change"
local conversion = require "tidemark.util.conversion"
local stats = require "tidemark.util.stats"
local subjects = require "tidemark.results.compare.subjects"
local summaries = require "tidemark.results.summaries"
local tables = require "tidemark.util.tables"

local M = {}

---@class ComparisonRow
---@field point string  its id in the new run, if it is there
---@field member? string
---@field params table
---@field nodes table
---@field metric string
---@field key table
---@field unit? string  of both medians, unless the reason is "unit"
---@field better? string
---@field base? number
---@field new? number
---@field base_n integer
---@field new_n integer
---@field change? number
---@field ci? number[]
---@field ci_method? string
---@field verdict "better"|"worse"|"same"|"inconclusive"|"missing"|"new"
---@field reason? string

---@generic T
---@param base T[]
---@param new T[]
---@param key_of fun(item: T): string
---@return { base: T?, new: T? }[] matches  in the base's order, then what is new
function M.match(base, new, key_of)
  local matches, unmatched = {}, {}
  for index, item in ipairs(base) do
    matches[index] = { base = item }
    unmatched[key_of(item)] = matches[index]
  end
  for _, item in ipairs(new) do
    local key = key_of(item)
    if unmatched[key] then
      unmatched[key].new, unmatched[key] = item, nil
    else
      matches[#matches + 1] = { new = item }
    end
  end
  return matches
end

---@param subject Subject
---@param sample Sample
---@return ComparisonRow row  as yet without figures
function M.blank(subject, sample)
  local row, metric = subjects.describe(subject), sample.metric
  row.metric, row.key, row.unit, row.better = metric.name, metric.key, metric.unit, metric.better
  return row
end

---@param row ComparisonRow
---@param change Change
function M.fill(row, change)
  row.base, row.new, row.change = change.base, change.new, change.change
  row.ci, row.ci_method = change.ci, change.ci_method
end

---@param subject? Subject
---@return string reason  why it has no value for some metric
local function why_missing(subject)
  if not subject then
    return "absent"
  elseif subjects.has_passed(subject) then
    return "no_value"
  end
  return subjects.has_any(subject, "failed") and "failed" or subject.trials[1].status
end

local function name_and_key(sample)
  return sample.metric.name .. "\0" .. summaries.key_text(sample.metric.key)
end

---@class PendingRow  a row whose verdict depends on how many such rows there are
---@field row ComparisonRow
---@field before number[]
---@field after number[]

---@param row ComparisonRow
---@param base Sample
---@param new Sample
---@param is_unranked boolean
---@return PendingRow? pending  nil if they cannot be compared, in which case the row says why
local function compare_samples(row, base, new, is_unranked)
  local factor = conversion.factor(base.metric.unit, new.metric.unit)
  local before = base.values
  if factor and base.metric.unit ~= new.metric.unit then
    before = tables.map(before, function(value)
      return value * factor
    end)
  end
  row.better = row.better or base.metric.better
  if not factor then
    row.reason = "unit"
  elseif is_unranked then
    row.reason = "unranked"
  elseif (base.metric.better or row.better) ~= row.better then
    row.reason = "direction"
  else
    return { row = row, before = before, after = new.values }
  end
  row.base, row.new, row.verdict = stats.median(before), stats.median(new.values), "inconclusive"
end

---@param match { base: Subject?, new: Subject? }
---@param ignored table<string, true>
---@param rows ComparisonRow[]
---@param pending_rows PendingRow[]
local function add_rows(match, ignored, rows, pending_rows)
  local is_unranked = false
  for _, subject in pairs(match) do
    is_unranked = is_unranked or summaries.unranked(subject.trials) ~= nil
  end
  local before = match.base and subjects.samples(match.base.trials, ignored) or {}
  local after = match.new and subjects.samples(match.new.trials, ignored) or {}
  for _, samples in ipairs(M.match(before, after, name_and_key)) do
    local base, new = samples.base, samples.new
    local row = M.blank(assert(match.new or match.base), assert(new or base))
    row.base_n, row.new_n = base and #base.values or 0, new and #new.values or 0
    if base and new then
      pending_rows[#pending_rows + 1] = compare_samples(row, base, new, is_unranked)
    elseif base then
      row.base, row.verdict, row.reason =
        stats.median(base.values), "missing", why_missing(match.new)
    elseif new then
      row.new, row.verdict, row.reason = stats.median(new.values), "new", why_missing(match.base)
    end
    rows[#rows + 1] = row
  end
end

---The chance of a miss is divided among the rows (Bonferroni), so that all intervals hold jointly.
---@param matches { base: Subject?, new: Subject? }[]
---@param ignored table<string, true>  metrics
---@param threshold number
---@param joint_tail? number  the chance that any interval misses on one side
---@return ComparisonRow[] rows, integer comparisons
function M.of(matches, ignored, threshold, joint_tail)
  local rows, pending_rows = {}, {}
  for _, match in ipairs(matches) do
    add_rows(match, ignored, rows, pending_rows)
  end
  local comparisons = #tables.filter(pending_rows, function(pending)
    return changes.has_enough(pending.before, pending.after)
  end)
  local tail = (joint_tail or stats.TAIL) / math.max(comparisons, 1)
  for _, pending in ipairs(pending_rows) do
    local row, change = pending.row, changes.estimate(pending.before, pending.after, tail)
    M.fill(row, change)
    row.verdict, row.reason = changes.verdict(change, row.better, threshold)
  end
  return rows, comparisons
end

---@param rows ComparisonRow[]
---@return table<string, integer> counts  by verdict
function M.count(rows)
  local counts = { better = 0, worse = 0, same = 0, inconclusive = 0, missing = 0, new = 0 }
  for _, row in ipairs(rows) do
    counts[row.verdict] = counts[row.verdict] + 1
  end
  return counts
end

return M
