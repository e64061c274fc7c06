-- Finds bad nodes and links among the points that are pinned to a host, a pair or a group.
local T = require "tidemark.recipe.types"
local blame = require "tidemark.results.compare.blame"
local changes = require "tidemark.results.compare.change"
local core = require "tidemark.core"
local failures = require "tidemark.results.compare.failures"
local frozen = require "tidemark.run.measure.frozen"
local outcomes = require "tidemark.run.engine.outcome"
local peers = require "tidemark.results.compare.peers"
local samples_of = require("tidemark.results").samples
local stats = require "tidemark.util.stats"
local subjects = require "tidemark.results.compare.subjects"
local tables = require "tidemark.util.tables"
local telemetry = require "tidemark.recipe.telemetry"
local text = require "tidemark.util.text"

local M = {}

local array = core.json.array

M.options = T.record("HostsOptions", {
  T.field("threshold", T.either(T.text, T.number)) [[
    A smaller loss does not matter. The default is `"5%"`.]],
  T.field("ignore", T.either(T.text, T.list(T.text))) [[
    Hosts are peers even if they differ in these parameters, and these metrics are left out.]],
})

---@class HostReport
---@field format integer
---@field run? string
---@field threshold number
---@field findings HostFinding[]
---@field exclude string  the bad nodes in Slurm's short form; empty if there are none
---@field judged string[]  hosts that were compared with their peers
---@field unjudged string[]  the other pinned hosts
---@field doubtful ComparisonRow[]  the worst row of each host or group that is only in doubt
---@field rows ComparisonRow[]
---@field by_time boolean  some hosts had no metric, and were judged by their trials' time
---@field all_passed boolean  every trial that ran on a pinned host passed
---@field ok boolean

---A longer list of hosts than a pair is a test of those hosts only if `groups` has made it.
---@param samples SampleTable
---@return Subject[]
local function pinned_subjects(samples)
  local pinned = {}
  for group = 1, samples.size.points do
    local point = samples:point(group)
    local span = samples:planned(samples.shared[select(2, samples:point_row(group))]).span
    if point.nodes.hosts and (span or #point.nodes.hosts <= 2) then
      local counts, _, _, with_values = samples:tally(group)
      table.insert(pinned, {
        samples = samples,
        group = group,
        point = point,
        nodes = point.nodes,
        span = span or 0,
        trials = subjects.trials(samples, group),
        has_passed = counts.passed > 0,
        has_values = with_values > 0,
      })
    end
  end
  return pinned
end

---@param pinned Subject[]
---@param axes string[]  to ignore
---@return Subject[][]
local function peer_groups(pinned, axes)
  axes = tables.extend({ "nodes.hosts" }, axes)
  local by_work = tables.group(pinned, function(subject)
    return subject.point.run .. subjects.key_without(subject.point, axes)
  end)
  return tables.flat_map(by_work, peers.by_hardware)
end

---Sound nodes differ in the power that they draw, so what telemetry adds is left out.
---@param subject Subject
---@return PeerSample[] samples  of its ranked trials: their metrics, or else their time
local function ranked_samples(subject)
  local samples, found, point = subject.samples, {}, subject.point
  local measure = (samples.sources[point.run] or {}).measure
  measure = measure and frozen.parts(measure)[point.member or ""]
  local first, last, is_unranked = samples:group_row(subject.group)
  for sample = first, is_unranked and 0 or last do
    local series, _, _, required = samples:sample_row(sample)
    local metric = samples:series(series)
    if not telemetry.added_metric(measure, metric.name) then
      found[#found + 1] = {
        id = select(3, samples:series_row(series)),
        metric = metric,
        required = samples:series(required).required,
        values = samples:values(sample),
      }
    end
  end
  local seconds = tables.map(found[1] and {} or samples:trials_of(subject.group), function(row)
    local shared, _, _, own = samples:trial_row(row)
    local trial = samples.shared[shared]
    return outcomes.has_values(trial) and not trial.unranked and own or nil
  end)
  return seconds[1] and { { id = 0, metric = subjects.WALL_TIME, values = seconds } } or found
end

---@param alike Subject[]
---@param ignored table<string, true>  metrics
---@return PeerSample[][] sets  one for each metric and key that enough of them have
local function samples_by_metric(alike, ignored)
  local samples = {}
  for _, subject in ipairs(alike) do
    for _, sample in ipairs(ranked_samples(subject)) do
      sample.subject, sample.median = subject, stats.median(sample.values)
      samples[#samples + 1] = not ignored[sample.metric.name] and sample or nil
    end
  end
  local sets = tables.group(samples, tables.field("id"))
  return tables.filter(sets, function(set)
    return #set >= peers.LEAST
  end)
end

local NOT_THE_HOSTS_FAULT = tables.set({ "rejected", "build", "budget", "preempted", "requeued" })

---@param subject Subject
---@return string? message  if it only failed, and may be to blame
local function failure_of(subject)
  local failed = tables.find(subject.trials, failures.has_failed)
  if failed and not subject.has_passed and not NOT_THE_HOSTS_FAULT[failed.reason] then
    return failed.message or failed.reason
  end
end

---Hosts on which nothing ran, such as drained nodes, count neither as passed nor as failed.
---@param alike Subject[]
---@return table<Subject, string> messages  of those that only failed, if half or more passed
local function failed_among(alike)
  local passed = tables.filter(alike, tables.field("has_passed"))
  local failed, messages = tables.filter(alike, failure_of), {}
  if #passed + #failed >= peers.LEAST and #passed >= #failed then
    for _, subject in ipairs(failed) do
      messages[subject] = failure_of(subject)
    end
  end
  return messages
end

---Tells whether a row that is not surely worse could still be a loss. An uncertain gain could not.
---@param row ComparisonRow
local function may_be_loss(row)
  if row.reason == "noise" then
    return row.better == (row.new > row.base and "lower" or "higher")
  end
  return row.verdict ~= "same"
end

---@param rows ComparisonRow[]
---@param messages table<Subject, string>
---@param pinned Subject[]
---@return HostHealth[]
local function healths_of(rows, messages, pinned)
  local healths, by_hosts = {}, {}
  local function health_of(described)
    local hosts = assert(subjects.hosts(described))
    local key = table.concat(hosts, ",")
    if not by_hosts[key] then
      by_hosts[key] = { hosts = hosts }
      table.insert(healths, by_hosts[key])
    end
    return by_hosts[key]
  end
  for _, row in ipairs(rows) do
    local health = health_of(row)
    if row.verdict == "worse" then
      health.is_bad, health.worst = true, blame.greater(health.worst, row)
    elseif may_be_loss(row) then
      health.doubt = blame.greater(health.doubt, row)
    end
  end
  for _, subject in ipairs(pinned) do
    if messages[subject] then
      local health = health_of(subject)
      health.is_bad, health.message = true, health.message or messages[subject]
    end
  end
  return healths
end

---@param pinned Subject[]
---@param ignored Ignored
---@param threshold number
---@return ComparisonRow[] rows, table<Subject, string> messages  of those that failed
---@return boolean by_time
local function judge(pinned, ignored, threshold)
  local sets, messages, comparisons, rows = {}, {}, 0, {}
  for _, alike in ipairs(peer_groups(pinned, ignored.axes)) do
    tables.extend(sets, samples_by_metric(alike, ignored.metrics))
    for subject, message in pairs(failed_among(alike)) do
      messages[subject] = message
    end
  end
  for _, set in ipairs(sets) do
    comparisons = comparisons + #set
  end
  for _, set in ipairs(sets) do
    tables.extend(rows, peers.rows_by_span(set, threshold, stats.TAIL / comparisons))
  end
  return rows, messages, tables.any(sets, function(set)
    return set[1].metric.is_wall_time
  end)
end

---@param results Results
---@param options? tm.HostsOptions
---@return HostReport
function M.of(results, options)
  options = options or {}
  local threshold = changes.threshold(options.threshold)
  local pinned = pinned_subjects(samples_of(results))
  local ignored = subjects.ignored(options.ignore, { results })
  local rows, messages, by_time = judge(pinned, ignored, threshold)
  local healths = healths_of(rows, messages, pinned)
  local findings = blame.findings(healths)
  local bad_nodes = blame.hosts_in(tables.filter(findings, function(finding)
    return finding.kind == "node"
  end))
  local is_bad_node, judged = tables.set(bad_nodes), blame.hosts_in(healths)
  return {
    format = 1,
    run = results.run,
    threshold = threshold,
    findings = array(findings),
    exclude = text.hosts(bad_nodes),
    judged = judged,
    unjudged = blame.hosts_in(tables.map(pinned, tables.field("nodes")), judged),
    doubtful = array(tables.map(healths, function(health)
      return not health.is_bad and not blame.has_any(health, is_bad_node) and health.doubt or nil
    end)),
    rows = array(rows),
    by_time = by_time,
    all_passed = tables.all(pinned, function(subject)
      return not tables.any(subject.trials, failures.has_failed)
    end),
    ok = #judged > 0 and #findings == 0,
  }
end

return M
