-- Sets each host, or pair of hosts, against the others that did the same work on the same hardware.
local changes = require "tidemark.results.compare.change"
local rows = require "tidemark.results.compare.rows"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"

local M = {}

---Of two, either could be the odd one.
M.LEAST = 3

local SPREADS = 3.5

---@class Entrant  one host's or pair's values of one metric and key
---@field subject Subject
---@field sample Sample
---@field median number
---@field scaled? number[]  the values, or their logarithms
---@field is_apart? boolean  far from the rest, if that is not chance

---@param entrants Entrant[]
---@return number[]
local function medians_of(entrants)
  return tables.map(entrants, tables.field("median"))
end

---One bad node of four spoils half of all pairs, and with them their median.
---@param entrants Entrant[]
---@return Entrant[] rest  without those of the host that looks worst, if two remain
local function without_worst_host(entrants)
  local better, centre = entrants[1].sample.metric.better, stats.median(medians_of(entrants))
  local losses = {}
  for _, entrant in ipairs(entrants) do
    local rise = entrant.median + 0.0 - centre
    local loss = better == "lower" and rise or better == "higher" and -rise or math.abs(rise)
    for _, host in ipairs(entrant.subject.nodes.hosts) do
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
  local rest = tables.filter(entrants, function(entrant)
    return not tables.set(entrant.subject.nodes.hosts)[worst]
  end)
  return #rest >= 2 and rest or entrants
end

---@param entrants Entrant[]
---@return boolean is_logarithmic
local function scale(entrants)
  local is_logarithmic = true
  for _, entrant in ipairs(entrants) do
    is_logarithmic = is_logarithmic and stats.min(entrant.sample.values) > 0
  end
  for _, entrant in ipairs(entrants) do
    local values = entrant.sample.values
    entrant.scaled = is_logarithmic and changes.logarithms(values) or values
  end
  return is_logarithmic
end

---Marks those that lie apart.
---@param entrants Entrant[]
---@param threshold number
---@return number centre, Moments usual  of all trials of the others
local function find_usual(entrants, threshold)
  local typical, usual = medians_of(without_worst_host(entrants)), {}
  local centre, limit = stats.median(typical), SPREADS * stats.spread(typical)
  for _, entrant in ipairs(entrants) do
    entrant.is_apart = math.abs(entrant.median - centre) > limit
      and changes.exceeds(changes.relative(centre, entrant.median), threshold)
    tables.extend(usual, not entrant.is_apart and entrant.scaled or nil)
  end
  return centre, changes.moments(usual)
end

---@param entrant Entrant
---@param change Change
---@param threshold number
---@return string verdict, string? reason
local function verdict_on(entrant, change, threshold)
  if not changes.exceeds(change.change, threshold) then
    return "same", nil
  elseif entrant.is_apart and change.sign then
    return changes.by_direction(change.sign, entrant.sample.metric.better)
  end
  return "inconclusive", "noise"
end

---@param entrants Entrant[]  at least LEAST
---@param threshold number
---@param tail number
---@return ComparisonRow[] rows  one for each, whose base is the median of its like
function M.rows(entrants, threshold, tail)
  local is_logarithmic = scale(entrants)
  local centre, usual = find_usual(entrants, threshold)
  return tables.map(entrants, function(entrant)
    local change = changes.of_medians(centre, entrant.median)
    local low, high = changes.student(usual, changes.moments(entrant.scaled), tail)
    change.ci_method = "student"
    if low and high then
      changes.enclose(change, low, high, is_logarithmic)
    end
    local row = rows.blank(entrant.subject, entrant.sample)
    rows.fill(row, change)
    row.base_n, row.new_n = usual.count, #entrant.scaled
    row.verdict, row.reason = verdict_on(entrant, change, threshold)
    return row
  end)
end

return M
