-- What `compare` prints for two runs: a table and sentences.
local grid = require "tidemark.util.grid"
local labels = require "tidemark.plan.labels"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

local VERDICTS = { "worse", "better", "same", "inconclusive", "missing", "new" }
local MOST_VALUES, MOST_FAILURES, LONGEST_VALUE = 8, 20, 100

local REASONS = {
  too_few = "too few trials",
  no_direction = "no direction",
  direction = "directions differ",
  unit = "units differ",
  no_value = "no value",
  base = "limited by the base",
}

local ADVICE = {
  too_few = ("A verdict takes %d trials in each run; use --repeats."):format(
    stats.LEAST_FOR_INTERVAL
  ),
  noise = "Noise hides whether some changes are beyond the threshold; more repeats would tell.",
  no_direction = 'A metric changed, but for better or worse? Give it better = "higher" or '
    .. '"lower", and run `results --reparse`.',
  base = "No number of repeats could decide the rows that are limited by the base: it is too "
    .. "noisy, or has too few trials. Give it more with `resume --repeats`.",
  budget = "The budget ran out before all was decided; `resume --budget` goes on.",
  repeats = "The most repeats did not decide all. Give the base more trials, or allow more here "
    .. "with `repeats = { max = }`.",
}

local function metric_title(row)
  return wording.bracketed(row.metric, row.reason ~= "unit" and row.unit)
end

local function interval(ci)
  return ("%s to %s"):format(wording.percent(ci[1]), wording.percent(ci[2]))
end

---@param row ComparisonRow
---@return string words  the verdict and its reason
function M.verdict(row)
  if not row.reason or row.reason == "absent" then
    return row.verdict
  end
  local form = row.verdict == "new" and "%s (before: %s)" or "%s (%s)"
  return form:format(row.verdict, REASONS[row.limit] or REASONS[row.reason] or row.reason)
end

---@param rows ComparisonRow[]
---@param titles? string[]  of the two medians
---@return Column[]
function M.columns(rows, titles)
  local figures = tabulate.columns(rows, {
    { "metric", metric_title, is_key = true },
    { titles and titles[1] or "base", "base", number = grid.number },
    { titles and titles[2] or "new", "new", number = grid.number },
    { "change", number = wording.percent },
    { "interval", "ci", text = interval },
    { "verdict", M.verdict },
  })
  return tables.extend(tables.extend(tabulate.points(rows), tabulate.keys(rows)), figures)
end

---@param rows ComparisonRow[]
---@param as_markdown? boolean
---@param titles? string[]  of the two medians
---@return string
function M.table(rows, as_markdown, titles)
  return #rows > 0 and grid.render(M.columns(rows, titles), #rows, as_markdown) or "no values"
end

local function listed(name, values)
  if #values == 0 then
    return "none"
  elseif name == "host" then
    return text.hosts(values)
  end
  local shown = wording.abridged(values, MOST_VALUES, function(value)
    return grid.clip(text.printable(value), LONGEST_VALUE)
  end)
  return table.concat(shown, ", ")
end

---@param differences Difference[]
---@return string[] lines
function M.difference_lines(differences)
  local lines = {}
  for _, difference in ipairs(differences) do
    local name = difference.name
    if name == "recipe" then
      for _, side in ipairs({ { "-", difference.base }, { "+", difference.new } }) do
        for _, line in ipairs(wording.abridged(side[2], MOST_VALUES)) do
          table.insert(lines, ("recipe: %s %s"):format(side[1], line))
        end
      end
    else
      local before, after = listed(name, difference.base), listed(name, difference.new)
      table.insert(lines, ("%s: %s -> %s"):format(name, before, after))
    end
  end
  return lines
end

---@param failures ComparedFailure[]
---@return string[] lines  those that regressed first
function M.failure_lines(failures)
  local sorted = tables.sorted_by(failures, function(failure)
    return failure.regressed and 1 or 2
  end)
  return wording.abridged(sorted, MOST_FAILURES, function(failure)
    local before, after = wording.counts(failure.base), wording.counts(failure.new)
    local line = ("%s: %s -> %s"):format(labels.title(failure), before, after)
    return wording.bracketed(line, failure.message)
  end)
end

---@param comparison Comparison
---@param side "base"|"new"
---@return string? words  such as "the new run is unfinished (2 running, 1 pending)"
local function unfinished(comparison, side)
  local left = { running = 0, pending = 0, cancelled = 0 }
  for _, failure in ipairs(comparison.failures) do
    for name, count in pairs(left) do
      left[name] = count + (failure[side][name] or 0)
    end
  end
  if left.running + left.pending + left.cancelled > 0 then
    return ("the %s run is unfinished (%s)"):format(side, wording.counts(left))
  end
end

---@param comparison Comparison
---@return string? words
local function regression(comparison)
  local regressed = #tables.filter(comparison.failures, tables.field("regressed"))
  if regressed > 0 then
    return ("Regression, with %s failed"):format(text.plural(regressed, "point"))
  end
  return comparison.counts.worse > 0 and "Regression" or nil
end

---@param comparison Comparison
---@return string
local function outcome_so_far(comparison)
  local counts = comparison.counts
  if comparison.matched == 0 then
    return "Nothing could be compared"
  elseif counts.same + counts.better == 0 then
    return "No verdict"
  elseif counts.inconclusive + counts.missing > 0 then
    return "No regression found, but not all is known"
  end
  return "No regression"
end

---@param comparison Comparison
---@return string
local function outcome(comparison)
  local found, caveat = regression(comparison), unfinished(comparison, "new")
  if caveat and not found then
    return "No verdict, since " .. caveat
  end
  found, caveat = found or outcome_so_far(comparison), caveat or unfinished(comparison, "base")
  return caveat and ("%s; %s"):format(found, caveat) or found
end

---@param comparison Comparison
---@return string sentence
function M.headline(comparison)
  local parts = tables.map(VERDICTS, function(verdict)
    local count = comparison.counts[verdict]
    return count > 0 and count .. " " .. verdict or nil
  end)
  return outcome(comparison) .. ": " .. (parts[1] and table.concat(parts, ", ") or "no rows") .. "."
end

---@param comparison Comparison
---@return string[] sentences
function M.legend(comparison)
  ---@type table<string, true>
  local reasons = tables.set(tables.map(comparison.rows, function(row)
    return row.limit or row.reason
  end))
  local sentences = tables.map(tables.keys(reasons), function(reason)
    return ADVICE[reason]
  end)
  if comparison.comparisons > 0 then
    local method = "Values are medians. The threshold is %g%%; the confidence is 95%% for %s."
    local count = comparison.comparisons
    local scope = count > 1 and ("all %d intervals together"):format(count) or "the interval"
    table.insert(sentences, 1, method:format(100 * comparison.threshold, scope))
  end
  if comparison.matched == 0 and reasons.absent then
    table.insert(sentences, "To match points that differ in a parameter, use --ignore NAME.")
  end
  return sentences
end

---@param title string
---@param lines string[]
---@param as_markdown? boolean
---@return string? paragraph
function M.list(title, lines, as_markdown)
  if #lines == 0 then
    return nil
  end
  lines = tables.map(lines, text.printable)
  if as_markdown then
    return grid.render({ { title = title, cells = lines } }, #lines, true)
  end
  return title .. ":\n  " .. table.concat(lines, "\n  ")
end

---@param comparison Comparison
---@param as_markdown? boolean
---@return string
function M.report(comparison, as_markdown)
  local parts = { M.table(comparison.rows, as_markdown) }
  parts[#parts + 1] = M.list("Not all passed", M.failure_lines(comparison.failures), as_markdown)
  parts[#parts + 1] =
    M.list("What differed", M.difference_lines(comparison.differences), as_markdown)
  local closing = tables.extend(M.legend(comparison), { M.headline(comparison) })
  parts[#parts + 1] = table.concat(closing, as_markdown and "\n\n" or "\n")
  return table.concat(parts, "\n\n")
end

return M
