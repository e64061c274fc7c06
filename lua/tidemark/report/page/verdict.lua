-- The top of a report: the verdict in one line, and the best value of the first few metrics.
local causes = require "tidemark.results.causes"
local dimensions = require "tidemark.report.plot.dimensions"
local grid = require "tidemark.util.grid"
local labels = require "tidemark.plan.labels"
local quantities = require "tidemark.report.plot.quantities"
local required_words = require "tidemark.report.required"
local run_order = require "tidemark.report.run_order"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

local MOST_HIGHLIGHTS = 4

local MISSED = "%s ran well, but missed a bound."

---@alias Severity "good"|"doubtful"|"bad"

---@class ReportVerdict
---@field tone Severity
---@field headline string
---@field remarks string[]

---@class BestValue
---@field title string
---@field value string
---@field unit string
---@field place string

local RANKS = { bad = 1, doubtful = 2, good = 3 }

---@return Severity, string headline
local function judge_counts(counts, expected, total)
  local of_all = " of " .. text.plural(total, "trial")
  if counts.failed > expected then
    return "bad", counts.failed - expected .. of_all .. " failed"
  elseif counts.cancelled > 0 then
    return "bad", counts.cancelled .. of_all .. " cancelled"
  elseif counts.running + counts.pending > 0 then
    return "doubtful", "Unfinished: " .. counts.running + counts.pending .. of_all .. " to go"
  elseif counts.passed + expected == 0 then
    return "bad", "Nothing ran"
  elseif expected > 0 then
    return "doubtful",
      ("%d%s passed, %d failed as expected"):format(counts.passed, of_all, expected)
  elseif counts.skipped > 0 then
    return "doubtful", ("%d%s passed, %d skipped"):format(counts.passed, of_all, counts.skipped)
  end
  return "good", total == 1 and "The trial passed" or ("All %d trials passed"):format(total)
end

---@param results Results
---@return string[] sentences  on outliers, retries and unranked trials
local function warnings(results)
  local outliers = {}
  for _, point in ipairs(results.points) do
    for _, id in ipairs(tables.flat_map(point.metrics, tables.field("outliers"))) do
      outliers[point.run .. "\0" .. id] = true
    end
  end
  local retried = tables.filter(results.trials, function(trial)
    return trial.attempts > 1
  end)
  local unranked = tables.filter(results.trials, tables.field("unranked"))
  return tables.map({
    { #tables.keys(outliers), "%s gave an outlier; none was dropped." },
    { #retried, "%s took more than one attempt." },
    { #unranked, "%s unranked: not to be set against others." },
  }, function(warning)
    return warning[1] > 0 and warning[2]:format(text.plural(warning[1], "trial")) or nil
  end)
end

---@param subject ReportSubject
---@return ReportVerdict
function M.of_trials(subject)
  local results, remarks = subject.results, {}
  local counts, expected = wording.tally(results.trials)
  local tone, headline = judge_counts(counts, expected, #results.trials)
  local others = tables.filter(tables.keys(counts), function(status)
    return status ~= "passed" and counts[status] > 0
  end)
  if #others > 1 or expected > 0 and counts.failed > expected then
    remarks[1] = wording.counts(counts, nil, expected) .. "."
  end
  local slow = #tables.filter(results.trials, causes.missed_bound)
  remarks[#remarks + 1] = slow > 0 and MISSED:format(text.plural(slow, "trial")) or nil
  local failed_runs = wording.failed_runs(subject)
  if failed_runs[1] and tone ~= "bad" then
    table.insert(remarks, 1, headline .. ".")
    tone, headline = "bad", table.concat(failed_runs, "; ")
  end
  local runs = run_order.all(results)
  if #runs > 1 then
    local newest = tables.filter(results.trials, function(trial)
      return trial.run == runs[#runs]
    end)
    local words, tally = "The newest of %d runs, %s: %s.", wording.trials(newest)
    table.insert(remarks, words:format(#runs, runs[#runs], tally))
  end
  remarks[#remarks + 1] = wording.selection(subject)
  tables.extend(remarks, tables.flat_map(subject.statuses, tables.field("notes")))
  tables.extend(remarks, wording.warnings(results))
  return { tone = tone, headline = headline, remarks = tables.extend(remarks, warnings(results)) }
end

---@param verdicts ReportVerdict[]
---@return ReportVerdict verdict  with the headline of the worst; the others become its remarks
function M.combine(verdicts)
  local sorted = tables.sorted_by(verdicts, function(verdict)
    return RANKS[verdict.tone]
  end)
  local worst = table.remove(sorted, 1)
  local others = tables.flat_map(sorted, function(verdict)
    return { verdict.headline .. ".", table.unpack(verdict.remarks) }
  end)
  return tables.merge(worst, { remarks = tables.extend(tables.merge(worst.remarks), others) })
end

local function sample_size(trials)
  return trials == 1 and "one trial" or "median of " .. trials
end

---@param quantity PlotQuantity
---@return BestValue?
local function highlight_of(quantity)
  local observations = quantity.observations
  if #observations > 1 and not quantity.better or observations[1].point.unranked then
    return nil
  end
  local best = observations[1]
  for _, observation in ipairs(observations) do
    local is_better = observation.value ~= best.value
      and (observation.value > best.value) == (quantity.better == "higher")
    best = is_better and observation or best
  end
  local superlative = quantity.better == "higher" and ", highest" or ", lowest"
  local named = tables.extend(dimensions.varying(observations), quantities.fixed(quantity))
  local place = { dimensions.describe(best.at, named) }
  place[place[1] == "" and 1 or 2] = sample_size(best.n)
    .. required_words.remark(best.required, best.value)
  return {
    title = quantity.name .. (#observations > 1 and superlative or ""),
    value = grid.number(best.value),
    unit = quantity.unit or "",
    place = table.concat(place, "; "),
  }
end

---A search shows its own best point, which need not have the highest value, since a reward may have
---a constraint.
---@param search SearchResult
---@return BestValue?
local function highlight_of_search(search)
  local best = search.best
  return best
    and {
      title = (best.value and search.metric or "reward") .. ", best of the search",
      value = grid.number(best.value or assert(best.reward)),
      unit = best.value and search.unit or "",
      place = labels.title(best) .. "; " .. sample_size(best.n),
    }
end

---@param parts RecipeResults[]
---@return BestValue[] highlights  the best value of the first few metrics
function M.highlights(parts)
  local highlights = {}
  for _, part in ipairs(parts) do
    local own = part.searches[1] and tables.map(part.searches, highlight_of_search)
      or tables.map(part.current, highlight_of)
    for index = 1, math.min(#own, math.max(1, MOST_HIGHLIGHTS // #parts)) do
      own[index].title = part.is_named and part.title .. ": " .. own[index].title
        or own[index].title
      highlights[#highlights + 1] = own[index]
    end
  end
  return table.move(highlights, 1, MOST_HIGHLIGHTS, 1, {})
end

return M
