-- Words one finding of a history: what changed, by how much, when, and what changed with it.
local changes = require "tidemark.results.compare.change"
local grid = require "tidemark.util.grid"
local histories = require "tidemark.results.history"
local names = require "tidemark.report.history.names"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

local MOST_FACTS, MOST_VALUES = 3, 3

---So many series must dip in one run before it is called a slow night.
local LEAST_FOR_A_NIGHT = 3

local LONGEST_NIGHTLY_GAP = 36 * 3600

local FACT_NAMES = { driver = "the GPU driver", gpus = "the GPUs", cpu = "the CPU" }
FACT_NAMES.kernel, FACT_NAMES.host, FACT_NAMES.recipe = "the kernel", "the hosts", "the recipe"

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
  local way = names.common(rows, function(row)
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
  local date, next_run = names.date(run), origin.series.scope.runs[run.position + 1]
  local gap = run.created - previous.created
  if gap > LONGEST_NIGHTLY_GAP then
    return ("between %s and %s"):format(names.date(previous), date)
  end
  local is_nightly = names.date(previous) ~= date
    and not (next_run and names.date(next_run) == date)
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
  local date = names.date(origin.run)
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
function M.state(context, rows)
  local first = rows[1]
  local is_one_run = names.common(rows, tables.field("run"))
  rows = tables.sorted_by(rows, function(row)
    return -size_of(row)
  end)
  local subject, is_plural = names.subject(context, rows)
  local facts = is_one_run and facts_clause(context, rows)
  local details = names.abridged(rows, function(row)
    local since = not is_one_run and ", since " .. names.date(context.origins[row].run)
    local now = row.latest and has_moved_on(context, row) and "; now " .. grid.number(row.latest)
    return (rows[2] and names.title(row) .. " " or "")
      .. levels_of(row)
      .. (since or "")
      .. (now or "")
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

return M
