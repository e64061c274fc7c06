-- Words a history, for the terminal and for reports. What changed in one run makes one finding, so
-- that a thousand series that fell together take a few lines.
local changes = require "tidemark.results.compare.change"
local grid = require "tidemark.util.grid"
local histories = require "tidemark.results.history"
local labels = require "tidemark.plan.labels"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

local MOST_SERIES, MOST_FACTS, MOST_VALUES, MOST_OF_A_KIND = 3, 3, 3, 5

---So many series must dip in one run before it is called a slow night.
local LEAST_FOR_A_NIGHT = 3

local LONGEST_NIGHTLY_GAP = 36 * 3600

local FACT_NAMES = { driver = "the GPU driver", gpus = "the GPUs", cpu = "the CPU" }
FACT_NAMES.kernel, FACT_NAMES.host, FACT_NAMES.recipe = "the kernel", "the hosts", "the recipe"

M.LEAD = "A fact that changed in the same run is a lead, not proof. To prove it, let both "
  .. "variants take turns on the same nodes with `run --paired`."

---@class HistoryStatement
---@field label string  such as "worse" or "slow night"
---@field tone Severity
---@field sentence string
---@field details string[]
---@field rows SeriesRow[]
---@field has_facts? boolean

---@alias Origins table<SeriesRow, RowOrigin>

---@param run RunSummary
---@return string date  such as "14 March", in UTC like all dates of runs
local function date_of(run)
  local time = math.floor(run.created)
  local format = os.date("!%Y", time) == os.date("!%Y") and "!%d %B" or "!%d %B %Y"
  return (tostring(os.date(format, time)):gsub("^0", ""))
end

---@param count integer
---@return string
local function series_count(count)
  return count .. " series"
end

---@param row SeriesRow
---@return string
local function metric_of(row)
  return wording.bracketed(row.metric, next(row.key) and text.assignments(row.key))
end

---@param row SeriesRow
---@return string title  such as "2 nodes, size=1M: triad"
function M.title(row)
  local point = labels.title(row)
  return (point ~= "" and point .. ": " or "") .. metric_of(row)
end

---@param rows SeriesRow[]
---@param value_of fun(row: any): any
---@return any value  if they agree on it
local function common(rows, value_of)
  return #tables.group(rows, function(row)
    return value_of(row) or false
  end) == 1 and value_of(rows[1]) or nil
end

---@param context HistoryContext
---@param rows SeriesRow[]  of one recipe
---@return string subject, boolean is_plural
local function subject_of(context, rows)
  local first = rows[1]
  local has_namesake = tables.any(context.scopes, function(scope)
    return scope.name == first.name and scope ~= context.origins[first].series.scope
  end)
  local where = has_namesake and text.trim((first.site or "") .. " " .. first.backend)
  local recipe = wording.bracketed(first.name, where)
  if #rows == 1 then
    return recipe .. (labels.title(first) ~= "" and ", " or ": ") .. M.title(first), false
  end
  local member, metric = common(rows, tables.field("member")), common(rows, tables.field("metric"))
  recipe = member and recipe .. ", " .. member or recipe
  if metric then
    return ("%s: in %s, %s"):format(recipe, series_count(#rows), metric), false
  end
  return ("%s: %s"):format(recipe, series_count(#rows)), true
end

---@param row HistoryFinding
local function size_of(row)
  return math.abs(row.change or math.huge)
end

---@param share number
local function rounded(share)
  return (share < 0.0095 and "%.2g%%" or "%.0f%%"):format(100 * share)
end

---@param rows HistoryFinding[]  the largest change first
---@return string words  such as "11% to 13% lower"
local function amount_of(rows)
  local way = common(rows, function(row)
    return row.after > row.before and "higher" or "lower"
  end) or rows[1].verdict == "changed" and "different" or rows[1].verdict
  if not rows[1].change then
    return way
  end
  local least, most = rounded(size_of(rows[#rows])), rounded(size_of(rows[1]))
  return ("%s %s"):format(least == most and most or least .. " to " .. most, way)
end

---@param rows HistoryFinding[]
---@return string? hosts  that all those values were measured on
local function hosts_of(rows)
  local shared
  for _, row in ipairs(rows) do
    local own = row.hosts or row.nodes.hosts or {}
    shared = shared and tables.without(shared, tables.without(shared, own)) or own
  end
  return shared[1] and text.hosts(shared)
end

---@param fact ChangedFact
---@return string
local function describe_fact(fact)
  local name = FACT_NAMES[fact.name] or fact.name
  local function spell(values)
    local listed = table.concat(wording.abridged(values, MOST_VALUES), ", ")
    return not values[1] and "none" or fact.name == "host" and text.hosts(values) or listed
  end
  if fact.name == "recipe" then
    return name .. " was edited"
  end
  return ("%s went from %s to %s"):format(name, spell(fact.before), spell(fact.after))
end

---@param context HistoryContext
---@param row HistoryFinding
---@return string words  for the time between the run of a finding and the series' previous value
local function when_of(context, row)
  local origin = context.origins[row]
  local run, previous = origin.run, context.runs[assert(origin.found).previous_run]
  local date, next_run = date_of(run), origin.series.scope.runs[run.position + 1]
  local gap = run.created - previous.created
  if gap > LONGEST_NIGHTLY_GAP then
    return ("between %s and %s"):format(date_of(previous), date)
  end
  local is_nightly = date_of(previous) ~= date and not (next_run and date_of(next_run) == date)
  return previous.position + 1 < run.position and "since the previous value"
    or is_nightly and "that night"
    or "in that run"
end

---@param context HistoryContext
---@param rows HistoryFinding[]  of one run
---@return string? clause  on the facts that changed, with those of most series first
local function facts_clause(context, rows)
  local described = tables.memo(describe_fact)
  local phrases = tables.map(tables.flat_map(rows, tables.field("facts")), function(fact)
    return described[fact]
  end)
  local groups = tables.sorted_by(tables.group(phrases, tostring), function(alike)
    return -#alike
  end)
  local with_facts = tables.find(rows, function(row)
    return row.facts[1]
  end)
  local listed = table.concat(wording.abridged(groups, MOST_FACTS, tables.field(1)), ", ")
  return with_facts and ("; %s %s"):format(listed, when_of(context, with_facts))
end

---@param row HistoryFinding
---@return string words  such as "from 100 to 88 GB/s, -12.0% (-13.1% to -10.9%)"
local function levels_of(row)
  local words = ("from %s to %s"):format(grid.number(row.before), grid.number(row.after))
  local ci = row.ci and wording.percent(row.ci[1]) .. " to " .. wording.percent(row.ci[2])
  local change = row.change and ", " .. wording.bracketed(wording.percent(row.change), ci)
  return words .. (row.unit and " " .. row.unit or "") .. (change or "")
end

---Each has a form for one series and one for several, and is given the amount and the date.
local PREDICATES = {
  step = { "is %s since %s", "are %s since %s" },
  earlier_step = { "became %s on %s" },
  drift = { "has drifted %s since about %s", "have drifted %s since about %s" },
  earlier_drift = { "drifted %s, starting about %s" },
  suspect = { "seems %s since %s", "seem %s since %s" },
  outlier = { "was %s on %s, and came back", "were %s on %s, and came back" },
  first_outlier = { "was %s in its first run, on %s", "were %s in their first run, on %s" },
  host = { "has been %s than elsewhere since %s", "have been %s than elsewhere since %s" },
}

---@param context HistoryContext
---@param row HistoryFinding
---@return boolean  whether the series is no longer at the level that the change took it to
local function has_moved_on(context, row)
  return row.recovered
    or row.latest ~= nil
      and changes.exceeds(changes.relative(row.after, row.latest), context.threshold)
end

---@param context HistoryContext
---@param rows HistoryFinding[]  the largest change first
---@param oldest HistoryFinding
---@return string words  such as "is 12% lower since 14 March"
local function predicate_of(context, rows, oldest, is_plural)
  local origin, kind = context.origins[oldest], oldest.kind
  local is_first = origin.run == origin.series.first
  local is_past = tables.all(rows, function(row)
    return has_moved_on(context, row)
  end)
  local forms = is_past and PREDICATES["earlier_" .. kind]
    or is_first and PREDICATES["first_" .. kind]
    or PREDICATES[kind]
  local amount = amount_of(rows) .. (oldest.host and " on " .. oldest.host or "")
  local date = date_of(origin.run)
  date = date .. (is_first and origin.series.earlier_level and " or earlier" or "")
  local words = (is_plural and forms[2] or forms[1]):format(amount, date)
  return words .. (oldest.recovered and ", and came back later" or "")
end

---@param rows HistoryFinding[]
---@return string label, Severity tone
local function label_of(rows)
  local row = rows[1]
  local is_worse = row.verdict == "worse"
  if row.kind == "outlier" then
    return is_worse and #rows >= LEAST_FOR_A_NIGHT and "slow night" or "outlier", "good"
  elseif row.recovered or row.accepted then
    return row.recovered and (is_worse and "recovered" or "undone") or "accepted", "good"
  end
  local label = row.kind == "suspect" and "suspect"
    or row.host and (is_worse and "slow node" or "odd node")
    or row.verdict
  return label, histories.fails(row) and "bad" or row.verdict == "better" and "good" or "doubtful"
end

---@param context HistoryContext
---@param rows HistoryFinding[]
---@return string? clause  on where the values were measured
local function place_clause(context, rows)
  local first, hosts = rows[1], hosts_of(rows)
  if first.host then
    return first.kind == "step" and "; the other hosts are not affected" or nil
  elseif first.kind == "outlier" or first.kind == "suspect" then
    local is_unsure = tables.all(rows, function(row)
      return context.origins[row].found.are_hosts_new
    end)
    local doubt = is_unsure and ", where it ran only then, so the node may be the cause" or ""
    return hosts and first.hosts and ("; that was on %s%s"):format(hosts, doubt)
  end
  return rows[2] and first.nodes.hosts and hosts and "; all run on " .. hosts or nil
end

---@param context HistoryContext
---@param rows HistoryFinding[]  that belong together, oldest first
---@return HistoryStatement
local function state_finding(context, rows)
  local first = rows[1]
  local is_one_run = common(rows, tables.field("run"))
  rows = tables.sorted_by(rows, function(row)
    return -size_of(row)
  end)
  local subject, is_plural = subject_of(context, rows)
  local facts = is_one_run and facts_clause(context, rows)
  local details = wording.abridged(rows, MOST_SERIES, function(row)
    local since = not is_one_run and ", since " .. date_of(context.origins[row].run)
    local now = row.latest and has_moved_on(context, row) and "; now " .. grid.number(row.latest)
    return (rows[2] and M.title(row) .. " " or "") .. levels_of(row) .. (since or "") .. (now or "")
  end)
  table.insert(details, (first.kind == "outlier" and "run: " or "first run: ") .. first.run)
  local statement = { details = details, rows = rows, has_facts = facts and true }
  statement.sentence = table.concat({
    subject .. " " .. predicate_of(context, rows, first, is_plural),
    place_clause(context, rows) or "",
    facts or "",
    first.kind == "suspect" and ". Run it again to be sure" or "",
  })
  statement.label, statement.tone = label_of(rows)
  return statement
end

local GAPS = {
  stopped = { "has", "have", "%s %s had no value in the newest %s; the last was on %s" },
  ["too few"] = { "has", "have", "%s %s values in only %s, up to %s; it takes %d runs to judge" },
}

---@param label "stopped"|"too few"
---@return fun(context: HistoryContext, rows: SeriesRow[]): HistoryStatement
local function gap_stater(label)
  return function(context, rows)
    local subject, is_plural = subject_of(context, rows)
    local forms, runs = GAPS[label], text.plural(assert(rows[1].runs), "run")
    local verb, date = forms[is_plural and 2 or 1], date_of(context.origins[rows[1]].run)
    runs = label == "stopped" and runs == "1 run" and "run" or runs
    return {
      label = label,
      tone = "doubtful",
      rows = rows,
      sentence = forms[3]:format(subject, verb, runs, date, histories.LEAST_RUNS),
      details = rows[2] and wording.abridged(rows, MOST_SERIES, M.title) or {},
    }
  end
end

---Drifts and slow hosts show at a different run in each series, so the run does not part them.
---@param context HistoryContext
---@return fun(row: HistoryFinding): string
local function grouper(context)
  return function(row)
    local origin = context.origins[row]
    local when = row.runs or (row.kind == "drift" or row.host) and "" or origin.run.number
    local parts = { origin.series.scope.number, when, row.kind or "", row.verdict or "" }
    local state = row.recovered and "recovered" or tostring(row.accepted)
    return table.concat(parts, " ") .. " " .. state .. " " .. (row.host or "")
  end
end

local RANKS = { bad = 1, doubtful = 2, good = 3 }

---All that fails is stated. Of the rest, only the newest few of each label are.
---@param history History
---@return HistoryStatement[] statements  the gravest first
---@return string? left_out  a sentence
function M.statements(history)
  local context, all = histories.context(history), {}
  local function add(rows, state)
    for _, group in ipairs(tables.group(rows, grouper(context))) do
      all[#all + 1] = state(context, group)
    end
  end
  for _, list in ipairs({ "changes", "hosts", "suspects", "outliers" }) do
    add(history[list], state_finding)
  end
  add(history.stopped, gap_stater("stopped"))
  add(history.unjudged, gap_stater("too few"))
  local counts, left_out = {}, {}
  local sorted = tables.sorted_by(all, function(statement)
    return RANKS[statement.tone], -context.origins[statement.rows[1]].run.number
  end)
  local shown = tables.filter(sorted, function(statement)
    local label = statement.label
    counts[label] = (counts[label] or 0) + 1
    local is_shown = statement.tone == "bad" or counts[label] <= MOST_OF_A_KIND
    left_out[label] = not is_shown and (left_out[label] or 0) + 1 or left_out[label]
    return is_shown
  end)
  local parts = tables.map(tables.keys(left_out), function(label)
    return ("%s (%d)"):format(label, left_out[label])
  end)
  local sentence = "Older findings are left out: %s. `tidemark history --format json` has all."
  return shown, parts[1] and sentence:format(table.concat(parts, ", "))
end

---@param history History
---@param rows SeriesRow[]
---@return integer series  that the rows are about
local function count_series(history, rows)
  local origins = histories.context(history).origins
  return #tables.group(rows, function(row)
    return origins[row].series
  end)
end

local function is_no_gain(row)
  return row.verdict ~= "better"
end

local function has_no_direction(row)
  return row.verdict == "changed" and not (row.accepted or row.recovered)
end

---@param history History
---@return string? words  such as "1 is suspect and 2 have too few runs to judge"
local function doubts_of(history)
  local doubts = tables.map({
    { tables.filter(history.suspects, is_no_gain), "is", "are", "suspect" },
    {
      tables.filter(history.changes, has_no_direction),
      "has",
      "have",
      "changed without a `better`",
    },
    { tables.filter(history.hosts, is_no_gain), "is", "are", "always off on some host" },
    { history.stopped, "has", "have", "no value in the newest run" },
    { history.unjudged, "has", "have", "too few runs to judge" },
  }, function(doubt)
    local count = count_series(history, doubt[1])
    return count > 0 and ("%d %s %s"):format(count, doubt[count == 1 and 2 or 3], doubt[4]) or nil
  end)
  local last = table.remove(doubts)
  return doubts[1] and table.concat(doubts, ", ") .. " and " .. last or last
end

---@param history History
---@return Severity tone, string headline
function M.verdict(history)
  local runs = histories.context(history).runs
  if history.series == 0 then
    return "bad", "Nothing was judged: " .. (runs[1] and "no run has a value" or "there is no run")
  end
  local span = date_of(runs[1]) .. " to " .. date_of(runs[#runs])
  span = date_of(runs[1]) == date_of(runs[#runs]) and "on " .. date_of(runs[1]) or "from " .. span
  span = ("%s %s"):format(text.plural(#runs, "run"), span)
  local doubts = doubts_of(history)
  local failing = count_series(history, tables.filter(history.changes, histories.fails))
  local all, notes = series_count(history.series), text.plural(#history.notes, "note")
  notes = history.notes[1] and ("; see the %s on the runs"):format(notes:gsub("^1 ", "")) or ""
  if failing > 0 then
    local rest = doubts and "; " .. doubts or ""
    return "bad", ("%d of %s got worse in %s%s%s"):format(failing, all, span, rest, notes)
  elseif #history.unjudged == history.series then
    return "doubtful", ("Too few runs to judge any of %s in %s%s"):format(all, span, notes)
  elseif doubts then
    return "doubtful", ("Of %s in %s, %s%s"):format(all, span, doubts, notes)
  end
  local has_loss = tables.any(history.changes, is_no_gain)
  local words = has_loss and "Each change for the worse in %s over %s is accepted or has recovered"
    or "No change for the worse in %s over %s"
  return history.notes[1] and "doubtful" or "good", words:format(all, span) .. notes
end

return M
