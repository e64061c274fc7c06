-- Finds sick nodes and links among the points that are pinned to one host or two.
local T = require "tidemark.recipe.types"
local blame = require "tidemark.results.compare.blame"
local compare_subjects = require "tidemark.results.compare.subjects"
local core = require "tidemark.core"
local failures = require "tidemark.results.compare.failures"
local kinds = require "tidemark.results.compare.kinds"
local peers = require "tidemark.results.compare.peers"
local results_of = require "tidemark.results"
local stats = require "tidemark.util.stats"
local summaries = require "tidemark.results.summaries"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local thresholds = require "tidemark.results.compare.threshold"

local M = {}

local array = core.json.array

M.options = T.record("HostsOptions", {
  { "threshold", T.either(T.text, T.number), 'The least loss that matters; by default `"5%"`.' },
  {
    "ignore",
    T.either(T.text, T.list(T.text)),
    "Parameters in which like hosts may differ, or metrics to leave out.",
  },
})

---@class HostFinding
---@field kind "node"|"link"|"pair"
---@field hosts string[]
---@field partners string[]  with which a node did badly
---@field worst? ComparisonRow
---@field message? string  of a trial, where all failed

---@class HostReport
---@field format integer
---@field run? string
---@field threshold number
---@field findings HostFinding[]
---@field exclude string  the sick nodes in Slurm's short form; empty if there are none
---@field judged string[]  hosts that were set against their like
---@field unjudged string[]  the other pinned hosts
---@field doubtful ComparisonRow[]  of each host or pair that differs but has no finding, the worst
---@field rows ComparisonRow[]
---@field ok boolean

---@class HostStanding: PinStanding
---@field worst? ComparisonRow
---@field doubt? ComparisonRow
---@field message? string

---@param results Results
---@return Subject[]
local function pinned(results)
  local subjects = {}
  for index, trials in ipairs(results_of.by_point(results)) do
    local point = results.points[index]
    if point.nodes.hosts and #point.nodes.hosts <= 2 then
      table.insert(subjects, { point = point, nodes = point.nodes, trials = trials })
    end
  end
  return subjects
end

---@param subjects Subject[]
---@param axes string[]  to ignore
---@return Subject[][]
local function sort_by_kind(subjects, axes)
  axes = tables.extend({ "nodes.hosts" }, axes)
  local by_work = tables.group(subjects, function(subject)
    return subject.point.run .. compare_subjects.key_without(subject.point, axes)
  end)
  local sorted = {}
  for _, same_work in ipairs(by_work) do
    tables.extend(sorted, kinds.sort(same_work))
  end
  return sorted
end

---@param alike Subject[]
---@param ignored table<string, true>  metrics
---@return Entrant[][] fields  one for each metric and key that enough of them have
local function fields_of(alike, ignored)
  local entrants = {}
  for _, subject in ipairs(alike) do
    for _, sample in ipairs(compare_subjects.samples(summaries.ranked(subject.trials))) do
      if not ignored[sample.metric.name] then
        local median = stats.median(sample.values)
        table.insert(entrants, { subject = subject, sample = sample, median = median })
      end
    end
  end
  local fields = tables.group(entrants, function(entrant)
    return entrant.sample.id
  end)
  return tables.filter(fields, function(field)
    return #field >= peers.LEAST
  end)
end

local NOT_THE_HOSTS_FAULT = tables.set({ "rejected", "build", "budget", "preempted", "requeued" })

local function has_passed(subject)
  return compare_subjects.has_any(subject, "passed")
end

---@param subject Subject
---@return string? message  if it only failed, and may be to blame
local function failure_of(subject)
  local failed = tables.find(subject.trials, failures.has_failed)
  if failed and not has_passed(subject) and not NOT_THE_HOSTS_FAULT[failed.reason] then
    return failed.message or failed.reason
  end
end

---Those that never had their chance, such as drained nodes, count for neither side.
---@param alike Subject[]
---@return table<Subject, string> messages  of those that only failed, where half or more passed
local function failed_among(alike)
  local passed, failed = tables.filter(alike, has_passed), tables.filter(alike, failure_of)
  local messages = {}
  if #passed + #failed >= peers.LEAST and #passed >= #failed then
    for _, subject in ipairs(failed) do
      messages[subject] = failure_of(subject)
    end
  end
  return messages
end

---@param a? ComparisonRow
---@param b? ComparisonRow
---@return ComparisonRow? row  with the greater change
local function greater(a, b)
  if not a or not b then
    return a or b
  end
  return math.abs(b.change or math.huge) > math.abs(a.change or math.huge) and b or a
end

---Being better by what may be chance is no cause for doubt.
---@param row ComparisonRow
local function casts_doubt(row)
  if row.reason == "noise" then
    return row.better == (row.new > row.base and "lower" or "higher")
  end
  return row.verdict ~= "same"
end

---@param rows ComparisonRow[]
---@param messages table<Subject, string>
---@param subjects Subject[]
---@return HostStanding[]
local function standings_of(rows, messages, subjects)
  local standings, by_hosts = {}, {}
  local function standing_of(described)
    local hosts = assert(compare_subjects.hosts(described))
    local key = table.concat(hosts, ",")
    if not by_hosts[key] then
      by_hosts[key] = { hosts = hosts }
      table.insert(standings, by_hosts[key])
    end
    return by_hosts[key]
  end
  for _, row in ipairs(rows) do
    local standing = standing_of(row)
    if row.verdict == "worse" then
      standing.is_bad, standing.worst = true, greater(standing.worst, row)
    elseif casts_doubt(row) then
      standing.is_doubtful, standing.doubt = true, greater(standing.doubt, row)
    end
  end
  for _, subject in ipairs(subjects) do
    if messages[subject] then
      local standing = standing_of(subject)
      standing.is_bad, standing.message = true, standing.message or messages[subject]
    end
  end
  return standings
end

---@param list { hosts: string[] }[]
---@param except? string[]
---@return string[] hosts  sorted
local function hosts_in(list, except)
  local hosts, excepted = {}, tables.set(except or {})
  for _, item in ipairs(list) do
    for _, host in ipairs(item.hosts) do
      hosts[host] = not excepted[host] or nil
    end
  end
  return array(tables.keys(hosts))
end

---@param suspect Suspect
---@return HostFinding
local function finding_of(suspect)
  local finding = { kind = suspect.kind, hosts = suspect.hosts }
  finding.partners = hosts_in(suspect.standings, suspect.hosts)
  for _, standing in ipairs(suspect.standings) do
    ---@cast standing HostStanding
    finding.worst = greater(finding.worst, standing.worst)
    finding.message = finding.message or standing.message
  end
  return finding
end

---@param subjects Subject[]
---@param ignored Ignored
---@param threshold number
---@return ComparisonRow[] rows, table<Subject, string> messages  of those that failed
local function judge(subjects, ignored, threshold)
  local fields, messages, comparisons, rows = {}, {}, 0, {}
  for _, alike in ipairs(sort_by_kind(subjects, ignored.axes)) do
    tables.extend(fields, fields_of(alike, ignored.metrics))
    for subject, message in pairs(failed_among(alike)) do
      messages[subject] = message
    end
  end
  for _, field in ipairs(fields) do
    comparisons = comparisons + #field
  end
  for _, field in ipairs(fields) do
    tables.extend(rows, peers.rows(field, threshold, stats.TAIL / comparisons))
  end
  return rows, messages
end

---@param results Results
---@param options? tm.HostsOptions
---@return HostReport
function M.of(results, options)
  options = options or {}
  local threshold, subjects = thresholds.read(options.threshold), pinned(results)
  local rows, messages =
    judge(subjects, compare_subjects.ignored(options.ignore, { results }), threshold)
  local standings = standings_of(rows, messages, subjects)
  local findings = tables.map(blame.assign(standings), finding_of)
  local sick = hosts_in(tables.filter(findings, function(finding)
    return finding.kind == "node"
  end))
  local is_sick, judged = tables.set(sick), hosts_in(standings)
  return {
    format = 1,
    run = results.run,
    threshold = threshold,
    findings = array(findings),
    exclude = text.hosts(sick),
    judged = judged,
    unjudged = hosts_in(tables.map(subjects, tables.field("nodes")), judged),
    doubtful = array(tables.map(standings, function(standing)
      local is_explained = is_sick[standing.hosts[1]] or is_sick[standing.hosts[2]]
      return not standing.is_bad and not is_explained and standing.doubt or nil
    end)),
    rows = array(rows),
    ok = #judged > 0 and #findings == 0,
  }
end

return M
