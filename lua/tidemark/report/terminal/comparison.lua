-- What `compare` prints for two runs: a table and sentences.
local bounds = require "tidemark.util.bounds"
local changes = require "tidemark.results.compare.change"
local core = require "tidemark.core"
local grid = require "tidemark.util.grid"
local labels = require "tidemark.plan.labels"
local required_words = require "tidemark.report.required"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

local VERDICTS = { "worse", "better", "same", "not_worse", "inconclusive", "missing", "new" }
local MOST_VALUES, MOST_FAILURES, LONGEST_VALUE = 8, 20, 100

local REASONS = {
  too_few = "too few trials",
  no_direction = "no direction",
  span = "more switches",
  direction = "directions differ",
  unit = "units differ",
  no_value = "no value",
  coarse = "too few digits",
  base = "too few trials in the base",
}

local ADVICE = {
  too_few = ("A verdict takes %d trials in each run; use --repeats."):format(
    stats.LEAST_FOR_INTERVAL
  ),
  noise = "Noise hides whether some changes are beyond the threshold; more repeats would tell.",
  coarse = "Equal values have too few digits to rule out a change beyond the threshold. Have the "
    .. "benchmark print more digits or run for longer, or raise --threshold.",
  no_direction = 'A metric changed, but for better or worse? Give it better = "higher" or '
    .. '"lower", and run `results --reparse`.',
  base = ("A verdict takes %d trials in the base too. Give it more, and run again."):format(
    stats.LEAST_FOR_INTERVAL
  ),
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
---@return string? words  such as "≥ 90 (missed)"
function M.required(row)
  local is_missed = row.new and bounds.misses(row.required, row.new)
  return row.required
    and wording.bracketed(required_words.words(row.required), is_missed and "missed")
end

---@param row ComparisonRow
---@return string words  the verdict and its reason
function M.verdict(row)
  if not row.reason or row.reason == "absent" then
    return (row.verdict:gsub("_", " "))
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
  if tables.any(rows, tables.field("required")) then
    table.insert(figures, 4, tabulate.column(rows, { "required", M.required }))
  end
  return tables.extend(tables.extend(tabulate.points(rows), tabulate.keys(rows)), figures)
end

---@param rows ComparisonRow[]
---@param as_markdown? boolean
---@param titles? string[]  of the two medians
---@param write? fun(piece: string)  gets a long table in pieces, all but the last
---@return string
function M.table(rows, as_markdown, titles, write)
  return #rows > 0 and grid.render(M.columns(rows, titles), #rows, as_markdown, write)
    or "no values"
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
  elseif counts.inconclusive == comparison.matched then
    return "No verdict, nothing was decided"
  elseif counts.inconclusive > 0 then
    local words = "No regression found, but %d of %d rows %s undecided"
    return words:format(
      counts.inconclusive,
      #comparison.rows,
      counts.inconclusive > 1 and "are" or "is"
    )
  elseif counts.missing > 0 then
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
---@return string words  the outcome, and the rows by verdict
function M.summary(comparison)
  local parts = tables.map(VERDICTS, function(verdict)
    local count = comparison.counts[verdict] or 0
    return count > 0 and count .. " " .. verdict:gsub("_", " ") or nil
  end)
  return outcome(comparison) .. ": " .. (parts[1] and table.concat(parts, ", ") or "no rows")
end

---A possible loss comes before any gain.
---@param comparison Comparison
---@return ComparisonRow? row  the undecided one that changed most, if beyond the threshold
local function largest_undecided(comparison)
  local largest, is_loss, size = nil, false, 0
  for _, row in ipairs(comparison.counts.inconclusive > 0 and comparison.rows or {}) do
    local is_open = row.verdict == "inconclusive" and row.ci_method
    if is_open and changes.exceeds(row.change, comparison.threshold) then
      local may_be_loss = row.better ~= (row.new > row.base and "higher" or "lower")
      local own = math.abs(row.change or math.huge)
      if may_be_loss and not is_loss or may_be_loss == is_loss and own > size then
        largest, is_loss, size = row, may_be_loss, own
      end
    end
  end
  return largest
end

---@param comparison Comparison
---@return string? sentence
function M.large_change(comparison)
  local row = largest_undecided(comparison)
  if row then
    local change = row.change and wording.percent(row.change)
      or "from 0 to " .. grid.number(row.new)
    local key = next(row.key) and ", " .. text.assignments(row.key) or ""
    local words = "A large change is undecided: %s %s at %s%s."
    return text.printable(words:format(row.metric, change, labels.title(row), key))
  end
end

---@param comparison Comparison
---@return string line
function M.headline(comparison)
  return table.concat({ M.summary(comparison) .. ".", M.large_change(comparison) }, " ")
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
    local not_worse = comparison.counts.not_worse
    local count = comparison.comparisons - comparison.counts.same - (not_worse or 0)
    local scope = count > 1 and ("all %d intervals together"):format(count) or "each interval"
    if count > 1 and count < comparison.comparisons then
      local kinds = not_worse and "the same or not worse" or "the same"
      scope = ("each row that is %s, and for the other %d together"):format(kinds, count)
    end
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
---@param write? fun(piece: string)  as for `table`
---@return string
function M.report(comparison, as_markdown, write)
  local parts = { M.table(comparison.rows, as_markdown, nil, write) }
  parts[#parts + 1] = M.list("Not all passed", M.failure_lines(comparison.failures), as_markdown)
  parts[#parts + 1] =
    M.list("What differed", M.difference_lines(comparison.differences), as_markdown)
  local headline = M.headline(comparison)
  local closing = tables.extend(
    M.legend(comparison),
    { as_markdown and core.text.markdown(headline) or headline }
  )
  parts[#parts + 1] = table.concat(closing, as_markdown and "\n\n" or "\n")
  return table.concat(parts, "\n\n")
end

return M
