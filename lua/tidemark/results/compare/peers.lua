-- Compares each host, or group of hosts, with its peers: those that did the same work on the same
-- kind of hardware.
local changes = require "tidemark.results.compare.change"
local native = require("tidemark.core").stats
local outcomes = require "tidemark.run.engine.outcome"
local rows = require "tidemark.results.compare.rows"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---A comparison needs this many peers, since with two it is unclear which one is at fault.
M.LEAST = 3

---A median is an outlier if it lies this many spreads from the centre of its peers.
local SPREADS = 3.5

---A trial's time includes its launch, which can take this many seconds longer on a sound host.
M.LONGEST_JITTER = 1

---A smaller delay counts if it is this many seconds in one trial, half of that in each of two, and
---so on, since jitter seldom strikes the same host every time.
local USUAL_JITTER = 0.5

---@class Subject  a point that is pinned to hosts
---@field samples SampleTable
---@field group integer  in that table
---@field point PointResult
---@field nodes table  the point's
---@field span integer  as in Pin, or else 0
---@field trials TrialResult[]  for each trial, its item of the table's `shared`
---@field has_passed boolean  one of them has
---@field has_values boolean  likewise

---@alias HostModels { cpu: string?, gpus: string? }

---@class HardwareKind
---@field models HostModels[]
---@field peers Subject[]
---@field has_values boolean

---Only the models count, so that a node that has lost one of its GPUs stays among its peers. A
---failed trial may have ended before it recorded them, so it counts only if none has values.
---@param subject Subject
---@return table<string, HostModels> models  by their text
local function models_of(subject)
  local models = {}
  for _, trial in ipairs(subject.trials) do
    local counts = outcomes.has_values(trial) or not subject.has_values
    for _, host in ipairs(counts and trial.hardware or {}) do
      local own = { cpu = host.cpu, gpus = host.gpus and text.canonical(tables.set(host.gpus)) }
      models[text.canonical(own)] = own
    end
  end
  return models
end

---@param peers Subject[]
---@return HardwareKind
local function kind_of(peers)
  local models = models_of(peers[1])
  local listed = tables.map(tables.keys(models), function(key)
    return models[key]
  end)
  local has_values = tables.any(peers, tables.field("has_values"))
  return { models = listed, peers = peers, has_values = has_values }
end

---@param kind HardwareKind
---@param other HardwareKind
---@return boolean  whether all that is known of `kind` is true of `other`
local function could_be(kind, other)
  return tables.all(kind.models, function(own)
    return tables.any(other.models, function(theirs)
      return (own.cpu or theirs.cpu) == theirs.cpu and (own.gpus or theirs.gpus) == theirs.gpus
    end)
  end)
end

---@param kind HardwareKind
---@param working HardwareKind[]
---@return HardwareKind? largest  of those that it could be
local function likeliest(kind, working)
  local largest
  for _, other in ipairs(working) do
    if could_be(kind, other) and (not largest or #other.peers > #largest.peers) then
      largest = other
    end
  end
  return largest
end

---Groups the peers by their kind of hardware. A node that is down, or has a broken GPU driver,
---reports less hardware than it has. It joins the likeliest kind that matches what it does report,
---since in a group of its own it would be compared with nothing.
---@param peers Subject[]  of the same work
---@return Subject[][]
function M.by_hardware(peers)
  local groups = tables.group(peers, function(subject)
    return text.canonical(models_of(subject))
  end)
  local kinds = tables.map(groups, kind_of)
  local working = tables.filter(kinds, tables.field("has_values"))
  return tables.map(kinds, function(kind)
    local home = not kind.has_values and likeliest(kind, working)
    if home then
      tables.extend(home.peers, kind.peers)
      return nil
    end
    return kind.peers
  end)
end

---@class PeerSample  the values of one host or group, for one metric and key
---@field id integer  equal for the same metric, unit and key
---@field metric Metric
---@field required? Required
---@field values number[]
---@field subject Subject
---@field median number
---@field scaled? number[]  the values, or their logarithms
---@field is_outlier? boolean  far from the rest, though perhaps by chance

---The worst host is left out, since one bad node of four is in half of all pairs and would shift
---their median.
---@param peers PeerSample[]
---@return PeerSample[] rest  without those of the host that looks worst, if two remain
local function without_worst_host(peers)
  local better, losses = peers[1].metric.better, {}
  local centre = stats.median(tables.map(peers, tables.field("median")))
  for _, peer in ipairs(peers) do
    local rise = peer.median + 0.0 - centre
    local loss = better == "lower" and rise or better == "higher" and -rise or math.abs(rise)
    for _, host in ipairs(peer.subject.nodes.hosts) do
      losses[host] = tables.extend(losses[host] or {}, { loss })
    end
  end
  local worst, worst_loss = nil, -math.huge
  for host, own in tables.sorted_pairs(losses) do
    local loss = stats.sum(own) / #own
    if loss > worst_loss then
      worst, worst_loss = host, loss
    end
  end
  local rest = tables.filter(peers, function(peer)
    return not tables.set(peer.subject.nodes.hosts)[worst]
  end)
  return #rest >= 2 and rest or peers
end

---@param peers PeerSample[]
---@return boolean is_logarithmic
local function scale(peers)
  local is_logarithmic = tables.all(peers, function(peer)
    return stats.min(peer.values) > 0
  end)
  for _, peer in ipairs(peers) do
    peer.scaled = is_logarithmic and tables.map(peer.values, math.log) or peer.values
  end
  return is_logarithmic
end

---@alias Moments { count: integer, mean: number, variance: number }

---@param values number[]
---@return Moments
local function moments(values)
  local deviation = stats.stddev(values) or 0
  return { count = #values, mean = stats.mean(values), variance = deviation ^ 2 }
end

---Gives a change Student's interval, widened if need be to hold the change of the medians.
---@param change Change
---@param usual Moments
---@param own Moments  with `usual`, at least three values
---@param tail number
---@param is_logarithmic boolean
local function set_interval(change, usual, own, tail, is_logarithmic)
  local degrees = usual.count + own.count - 2
  local squares = (usual.count - 1) * usual.variance + (own.count - 1) * own.variance
  local variance = squares / degrees * (1 / usual.count + 1 / own.count)
  local reach = variance > 0 and native.critical_student(tail, degrees) * math.sqrt(variance) or 0
  local shift, step = own.mean - usual.mean, change.new + 0.0 - change.base
  if shift > reach and step > 0 or shift < -reach and step < 0 then
    change.sign = step > 0 and 1 or -1
  end
  local function as_share(bound)
    if is_logarithmic then
      return math.exp(bound) - 1
    end
    return bound == 0 and 0 or bound / math.abs(change.base)
  end
  local low, high = as_share(shift - reach), as_share(shift + reach)
  if change.change and text.is_finite(low) and text.is_finite(high) then
    change.ci = { math.min(low, change.change), math.max(high, change.change) }
  end
end

---Finds what is usual among the peers, and marks those that are outliers.
---@param peers PeerSample[]
---@param threshold number
---@return number centre, Moments usual  of all values of those that are no outliers
local function find_usual(peers, threshold)
  local typical, usual = tables.map(without_worst_host(peers), tables.field("median")), {}
  local centre, limit = stats.median(typical), SPREADS * stats.spread(typical)
  for _, peer in ipairs(peers) do
    peer.is_outlier = math.abs(peer.median - centre) > limit
      and changes.exceeds(changes.relative(centre, peer.median), threshold)
    tables.extend(usual, not peer.is_outlier and peer.scaled or nil)
  end
  return centre, moments(usual)
end

---@param peer PeerSample
---@param change Change
---@return boolean  whether its time differs by no more than the launcher could explain
local function is_jitter(peer, change)
  if not peer.metric.is_wall_time or math.abs(change.new - change.base) >= M.LONGEST_JITTER then
    return false
  end
  local is_always_late = stats.min(peer.values) - change.base >= USUAL_JITTER / #peer.values
  return not (is_always_late and peer.is_outlier and change.sign)
end

---@param peer PeerSample
---@param change Change
---@param threshold number
---@return string verdict, string? reason
local function verdict_on(peer, change, threshold)
  if not changes.exceeds(change.change, threshold) or is_jitter(peer, change) then
    return "same", nil
  elseif peer.is_outlier and change.sign then
    return changes.by_direction(change.sign, peer.metric.better)
  end
  return "inconclusive", "noise"
end

---@param peers PeerSample[]  at least LEAST
---@param threshold number
---@param tail number
---@return ComparisonRow[] rows  one for each, whose base is the median of its peers
function M.rows(peers, threshold, tail)
  local is_logarithmic = scale(peers)
  local centre, usual = find_usual(peers, threshold)
  return tables.map(peers, function(peer)
    local change = { base = centre, new = peer.median, ci_method = "student" }
    change.change = changes.relative(centre, peer.median)
    set_interval(change, usual, moments(peer.scaled), tail, is_logarithmic)
    local row = rows.blank(peer.subject.point, peer.metric)
    row.base, row.new, row.change, row.required = centre, peer.median, change.change, peer.required
    row.ci, row.ci_method = change.ci, change.ci_method
    row.base_n, row.new_n = usual.count, #peer.scaled
    row.verdict, row.reason = verdict_on(peer, change, threshold)
    return row
  end)
end

---@param peer PeerSample
local function span_of(peer)
  return peer.subject.span
end

---Groups that cross more switches may be slower on a sound network, so each span is judged apart.
---A span that too few have is set against all, and what the span could explain is then no finding.
---@param peers PeerSample[]  at least LEAST
---@param threshold number
---@param tail number
---@return ComparisonRow[] rows  in the order of the peers
function M.rows_by_span(peers, threshold, tail)
  local row_of, spans = {}, tables.map(peers, span_of)
  for _, alike in ipairs(tables.group(peers, span_of)) do
    for index, row in ipairs(#alike >= M.LEAST and M.rows(alike, threshold, tail) or {}) do
      row_of[alike[index]] = row
    end
  end
  local least, most, against_all = stats.min(spans), stats.max(spans), nil
  local found = {}
  for index, peer in ipairs(peers) do
    local row = row_of[peer]
    if not row then
      against_all = against_all or M.rows(peers, threshold, tail)
      row = against_all[index]
      if row.verdict == "worse" and spans[index] > least then
        row.verdict, row.reason = "inconclusive", "span"
      elseif row.verdict == "better" and spans[index] < most then
        row.verdict = "same"
      end
    end
    found[index] = row
  end
  return found
end

return M
