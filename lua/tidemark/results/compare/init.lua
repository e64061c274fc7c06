-- Compares two runs. The result is plain data in the shape of the JSON.
local T = require "tidemark.recipe.types"
local changes = require "tidemark.results.compare.change"
local core = require "tidemark.core"
local differences = require "tidemark.results.compare.differences"
local failures = require "tidemark.results.compare.failures"
local frozen = require "tidemark.run.measure.frozen"
local problem = require "tidemark.util.problem"
local rows = require "tidemark.results.compare.rows"
local stats = require "tidemark.util.stats"
local subjects = require "tidemark.results.compare.subjects"
local tables = require "tidemark.util.tables"
local telemetry = require "tidemark.recipe.telemetry"

local M = {}

local array = core.json.array

M.options = T.record("CompareOptions", {
  T.field("threshold", T.either(T.text, T.number)) [[
    A smaller change than this does not matter. Write it as `"5%"`, which is the default, or as 0.05
    (`--threshold`).]],
  T.field("ignore", T.either(T.text, T.list(T.text))) [[
    These parameters need not agree for points to match, and these metrics are left out
    (`--ignore`).]],
  T.field("by", T.choice("host")) "Each host is compared with itself in the other run (`--by`).",
  T.field("strict", T.boolean) [[
    If true, missing and inconclusive rows fail the comparison too (`--strict`).]],
})

---@class Comparison
---@field format integer
---@field base? string  the run, unless there are several
---@field new? string
---@field threshold number
---@field comparisons integer  the rows with an interval, among which the error rate is divided
---@field matched integer  the rows with a value in both runs
---@field counts table<string, integer>  rows by verdict
---@field ok boolean
---@field rows ComparisonRow[]
---@field failures ComparedFailure[]
---@field differences Difference[]

---@param comparison Comparison
---@param is_strict? boolean
local function is_ok(comparison, is_strict)
  local counts = comparison.counts
  local doubts = is_strict and counts.missing + counts.inconclusive or 0
  return comparison.matched > 0
    and counts.worse + doubts == 0
    and not failures.fail_comparison(comparison.failures)
end

---@param compared ComparisonRow[]
---@param sources table<string, ResultSource>  of the new results
---@return ComparisonRow[] rows  without the undecided ones of telemetry that need no verdict
local function for_strict(compared, sources)
  return tables.filter(compared, function(row)
    if row.verdict ~= "inconclusive" then
      return true
    end
    for _, source in pairs(sources) do
      local measure = source.measure and frozen.parts(source.measure)[row.member or ""]
      if not telemetry.needs_no_verdict(measure, row.metric) then
        return true
      end
    end
    return next(sources) == nil
  end)
end

---@param base Results
---@param new Results
---@param options? tm.CompareOptions
---@param error_rate? number  of one look of a gate, for false alarms and for false passes alike
---@return Comparison
function M.results(base, new, options, error_rate)
  if base.diagnosis or new.diagnosis then
    problem.usage("a diagnosis cannot be compared, since it measures suspects most often")
  end
  options = options or {}
  local tail = error_rate and error_rate / 2 or stats.TAIL
  local threshold, by_host = changes.threshold(options.threshold), options.by == "host"
  local ignored = subjects.ignored(options.ignore, { base, new })
  local differed = differences.between(base, new)
  local matched = subjects.match(base, new, ignored.axes, by_host)
  -- A false pass has one direction. Its chance is capped so that no interval is below 95%.
  local pass_tail = error_rate and math.min(error_rate, stats.TAIL)
  local compared, comparisons = rows.of(matched, ignored.metrics, threshold, tail, pass_tail)
  compared = options.strict and for_strict(compared, matched.new.samples.sources) or compared
  local counts = rows.count(compared)
  local comparison = {
    format = 1,
    base = base.run,
    new = new.run,
    threshold = threshold,
    comparisons = comparisons,
    matched = #compared - counts.missing - counts.new,
    counts = counts,
    rows = array(compared),
    failures = array(failures.of(matched, tail)),
    differences = differed,
  }
  comparison.ok = is_ok(comparison, options.strict)
  return comparison
end

return M
