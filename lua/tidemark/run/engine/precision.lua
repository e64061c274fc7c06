-- Repeats that go on until a point's interval is tight. All the trials that a point may need exist
-- from the start, so that limits and budgets count them; those beyond the first few wait for the
-- results before them, and become spare if those are enough.
local stats = require "tidemark.util.stats"
local text = require "tidemark.util.text"

local M = {}

---@class Precision
---@field min integer  trials
---@field share number  of the median, that the interval may reach from it
---@field metric? string  by default all

---@type Conclusion
M.SPARE = { status = "skipped", reason = "spare" }

---What a verdict keeps for this, since a driver reads no details. Without metrics, it is the time.
---@param precision Precision
---@param detail { metrics?: Metric[], seconds?: number }
---@return table<string, number> values  by metric and key
function M.watched(precision, detail)
  local values = {}
  for _, metric in ipairs(detail.metrics or {}) do
    if metric.name == (precision.metric or metric.name) then
      local key = next(metric.key) and text.canonical(metric.key) or ""
      values[metric.name .. key] = metric.value
    end
  end
  if not next(values) and not precision.metric then
    values.seconds = detail.seconds
  end
  return values
end

---@param median number
---@param low? number
---@param high? number
---@param share number
---@return boolean
function M.is_tight(median, low, high, share)
  return low ~= nil and math.max(high - median, median - low) <= share * math.abs(median)
end

---Also true if there is no value at all, since more trials would only fail too.
---@param trials Trial[]
---@param count integer  the first so many
---@param share number
local function are_enough(trials, count, share)
  local samples = {}
  for index = 1, count do
    local trial = trials[index]
    for name, value in pairs(trial.status == "passed" and trial.verdict.watched or {}) do
      samples[name] = samples[name] or {}
      table.insert(samples[name], value)
    end
  end
  for _, values in pairs(samples) do
    local low, high = stats.interval(values)
    if not M.is_tight(stats.median(values), low, high, share) then
      return false
    end
  end
  return true
end

---A quarter more at a time: fewer waits in the queue, and few trials to excess.
local function next_round(count)
  return count + math.max(1, count // 4)
end

---@param trials Trial[]  of one point
---@param precision Precision
---@return integer wanted  the repetitions that may run now
---@return boolean is_final  no others will
local function judge(trials, precision)
  local settled, wanted = 0, precision.min
  while trials[settled + 1] and trials[settled + 1].status ~= "pending" do
    if trials[settled + 1].kind == "spare" then
      return settled, true
    end
    settled = settled + 1
  end
  while wanted < settled do
    wanted = next_round(wanted)
  end
  if wanted > settled then
    return wanted, false
  elseif are_enough(trials, settled, precision.share) then
    return wanted, true
  end
  return next_round(wanted), false
end

---@return fun(trial: Trial): "due"|"held"|"spare"  for one decision, during which nothing changes
function M.sorter()
  local wanted, is_final = {}, {}
  return function(trial)
    local siblings, precision = trial.siblings, trial.member.precision
    if not siblings or not precision or trial.repetition <= precision.min then
      return "due"
    elseif trial.serial > 0 then
      -- What has run must not drop out of the results.
      return "due"
    elseif not wanted[siblings] then
      wanted[siblings], is_final[siblings] = judge(siblings, precision)
    end
    if trial.repetition <= wanted[siblings] then
      return "due"
    end
    return is_final[siblings] and "spare" or "held"
  end
end

return M
