-- Holds the figures of a check's points to those of their peers. `compare --by host` needs three
-- peers, and names only what is surely slow. Here no node may pass for want of peers or trials.
local changes = require "tidemark.results.compare.change"
local grid = require "tidemark.util.grid"
local native = require("tidemark.core").stats
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local worsen = require("tidemark.results.acceptance.status").worsen

local M = {}

---Fewer figures say too little about their noise, and seldom pass the threshold by chance.
local LEAST_FOR_NOISE = 20

---A loss passes if noise gives it to one of a metric's figures with the first chance or more. It is
---a fault if that chance is below the second.
local LIKELY, UNLIKELY = 0.1, 0.001

---The best 25% and the best 5% of normal values lie this many deviations from the median.
local QUARTILE, TWENTIETH = 0.6745, 1.6449

---Either part of the better half may give a noise that is this many times too small by chance.
local LEEWAY = 1.5

---With this many degrees of freedom, Student's distribution is the normal one.
local MANY_DEGREES = 1e6

---@class PeerSeries: NodeValue[]  of one metric and key
---@field owners table<CheckFinding, true>

---@param value NodeValue
---@return string words  such as "gflops at gpu=3"
local function title_of(value)
  return value.metric .. (next(value.key) and " at " .. text.assignments(value.key) or "")
end

---@param value NodeValue  that has a number as `peers`
---@return number share  of the usual figure; infinite if that is 0, and negative for a gain
local function loss_of(value)
  local usual = value.peers --[[@as number]]
  local rise = value.value + 0.0 - usual
  return rise == 0 and 0 or (value.better == "lower" and rise or -rise) / math.abs(usual)
end

---Each host counts with its best figure, since one slow node is in two of the three pairs of a ring
---of three. The median is the usual figure, unless a quarter of the hosts are far better: then the
---slow ones are the majority, and must not be the measure.
---@param values PeerSeries
---@param by_host boolean  if not, each value counts
---@param threshold number
---@return number
local function usual_figure(values, by_host, threshold)
  local sign, sorted, places = values[1].better == "lower" and -1 or 1, {}, {}
  for index, value in ipairs(values) do
    local figure = sign * value.value
    for _, owner in ipairs(by_host and value.hosts or { index }) do
      local place = places[owner] or #sorted + 1
      places[owner], sorted[place] = place, math.max(sorted[place] or figure, figure)
    end
  end
  table.sort(sorted)
  local median, quartile = sorted[#sorted // 2 + 1], sorted[3 * #sorted // 4 + 1]
  local is_split = changes.exceeds(changes.relative(median, quartile), 2 * threshold)
  return sign * (is_split and quartile or median)
end

---The noise comes from the better half of the figures, so that slow nodes do not excuse each other.
---Nor do a few fast nodes excuse the others, since they widen only one part of that half.
---@param losses number[]  of all figures of a metric
---@param threshold number
---@return { passed: number, untested: number }  the greatest loss that gets each status
local function limits_of(losses, threshold)
  local count, noise, centre = #losses, 0, 0
  if count >= LEAST_FOR_NOISE then
    table.sort(losses)
    local best, good, middle = losses[count // 20 + 1], losses[count // 4 + 1], losses[count // 2]
    local narrowest = math.min((middle - good) / QUARTILE, (good - best) / (TWENTIETH - QUARTILE))
    noise = math.min((middle - best) / TWENTIETH, LEEWAY * narrowest)
    centre = math.min(middle, noise)
  end
  local function reach(chance, degrees)
    local deviations = noise > 0 and native.critical_student(chance / count, degrees) or 0
    return math.max(threshold, centre + deviations * noise) + changes.ROUNDING
  end
  -- A noise that few figures gave is uncertain. That must keep a node from blame, and not pass it.
  local passed = math.min(reach(LIKELY, MANY_DEGREES), 2 * threshold)
  return { passed = passed, untested = math.max(passed, reach(UNLIKELY, count / 3)) }
end

---@param finding CheckFinding
---@param limits table<string, { passed: number, untested: number }>  by metric
---@param threshold number
local function judge(finding, limits, threshold)
  local worst, counts = {}, { faulty = 0, untested = 0 }
  for index, id in ipairs(finding.series) do
    local value = finding.values[index]
    local loss, limit = id and value.peers and loss_of(value) or 0, limits[value.metric]
    if limit and loss > limit.passed then
      local status = loss > limit.untested and "faulty" or "untested"
      worsen(value, status)
      counts[status] = counts[status] + 1
      worst[status] = worst[status] and loss_of(worst[status]) >= loss and worst[status] or value
    elseif loss > threshold + changes.ROUNDING then
      finding.excused = math.max(finding.excused or 0, loss)
    end
  end
  local status = worst.faulty and "faulty" or "untested"
  local value = worst[status]
  if value then
    local own = grid.number(value.value) .. (value.unit and " " .. value.unit or "")
    local message = ("%s is %s against %s on its peers%s%s"):format(
      title_of(value),
      own,
      grid.number(value.peers),
      counts[status] > 1 and (", like %d more"):format(counts[status] - 1) or "",
      status == "untested" and ", which may be noise" or ""
    )
    worsen(finding, status, message, true)
  end
end

---@param findings CheckFinding[]
---@param device? string  the part of a key that is ignored
---@return PeerSeries[]
local function series_of(findings, device)
  local all = {}
  local by_id = tables.memo(function()
    all[#all + 1] = { owners = {} }
    return all[#all]
  end)
  for _, finding in ipairs(findings) do
    for index, id in ipairs(finding.series) do
      local value = finding.values[index]
      if id then
        local key = device and tables.merge(value.key, { [device] = true })
        local series = by_id[key and text.canonical({ value.metric, key, value.unit }) or id]
        series[#series + 1], series.owners[finding] = value, true
      end
    end
  end
  return all
end

---@param findings CheckFinding[]  of one work on one kind of hardware; they may get a worse status
---@param rules AcceptanceRules
function M.compare(findings, rules)
  local threshold, losses_of = changes.threshold(rules.threshold), {}
  local device = #findings == 1 and rules.device or nil
  for _, series in ipairs(series_of(findings, device)) do
    local usual = series[2] and usual_figure(series, not device, threshold)
    local losses = losses_of[series[1].metric] or {}
    -- The value that was taken as the usual one says nothing of the noise.
    local measure = tables.find(series, function(value)
      return value.value == usual
    end)
    losses_of[series[1].metric] = losses
    for _, value in ipairs(usual and series or {}) do
      value.peers, value.basis = usual, value.required and "required" or "peers"
      losses[#losses + 1] = value ~= measure and usual ~= 0 and loss_of(value) or nil
    end
    for _, finding in ipairs(2 * #series >= #findings and findings or {}) do
      if not series.owners[finding] then
        worsen(finding, "untested", "unlike its peers, it has no " .. title_of(series[1]))
      end
    end
  end
  local limits = {}
  for metric, losses in pairs(losses_of) do
    limits[metric] = limits_of(losses, threshold)
  end
  for _, finding in ipairs(findings) do
    judge(finding, limits, threshold)
  end
end

return M
