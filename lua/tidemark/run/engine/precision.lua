-- Repeats a point until its confidence interval is tight. All the trials that a point may need
-- exist from the start, so that limits and budgets count them. Those beyond the first few wait for
-- the earlier results, and become spare if those are enough.
local outcomes = require "tidemark.run.engine.outcome"
local stats = require "tidemark.util.stats"
local telemetry = require "tidemark.recipe.telemetry"
local text = require "tidemark.util.text"

local M = {}

---@class Precision
---@field min integer  trials
---@field share number  how far the interval may reach from the median, as a share of it
---@field metric? string  by default all
---@field is_gated? boolean  `--against` decides on further repeats, and `share` has no meaning

---@type Outcome
M.SPARE = { status = "skipped", reason = "spare" }

---The next trial may land on other devices, so their values count only if they are named.
---@param precision Precision
---@param metric { name: string, key: table }
---@return boolean
function M.is_watched(precision, metric)
  return metric.name == precision.metric or not (precision.metric or telemetry.is_of_device(metric))
end

---Returns the values on which further repeats depend; for a trial without metrics, its time. The
---verdict keeps them apart from its detail, which a driver does not read back.
---@param precision Precision
---@param detail { metrics?: Metric[], seconds?: number }
---@return table<string, number>? values  by metric and key
function M.watched(precision, detail)
  if precision.is_gated then
    return nil
  end
  local values = {}
  for _, metric in ipairs(detail.metrics or {}) do
    if M.is_watched(precision, metric) then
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

---Tells whether all intervals are tight. That is also so if no trial has a value, since further
---trials would only fail too.
---@param trials Trial[]
---@param count integer  how many of them to use
---@param share number
local function are_enough(trials, count, share)
  local samples = {}
  for index = 1, count do
    local trial = trials[index]
    for name, value in pairs(outcomes.has_values(trial.verdict) and trial.verdict.watched or {}) do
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

---Each round adds a quarter more, so there are few waits in the queue and few needless trials.
local function next_round(count)
  return count + math.max(1, count // 4)
end

---@param trials Trial[]  of one point
---@param precision Precision
---@return integer wanted  the repetitions that may run now
---@return boolean is_final  no further ones will be needed
local function repetitions_wanted(trials, precision)
  local ended, wanted = 0, precision.min
  while trials[ended + 1] and trials[ended + 1].status ~= "pending" do
    if trials[ended + 1].kind == "spare" then
      return ended, true
    end
    ended = ended + 1
  end
  while wanted < ended do
    wanted = next_round(wanted)
  end
  if wanted > ended then
    return wanted, false
  elseif are_enough(trials, ended, precision.share) then
    return wanted, true
  end
  return next_round(wanted), false
end

---Returns a function that tells whether a waiting trial is to run now, must wait for the results of
---earlier repeats, or is not needed. It keeps its answers, so it serves for one decision only.
---@return fun(trial: Trial): "due"|"held"|"spare"
function M.classifier()
  local wanted, is_final = {}, {}
  return function(trial)
    local siblings, precision = trial.siblings, trial.member.precision
    if not siblings or not precision or trial.repetition <= precision.min then
      return "due"
    elseif trial.serial > 0 then
      -- A trial that has run must not drop out of the results.
      return "due"
    elseif precision.is_gated then
      return trial.is_released and "due" or "held"
    elseif not wanted[siblings] then
      wanted[siblings], is_final[siblings] = repetitions_wanted(siblings, precision)
    end
    if trial.repetition <= wanted[siblings] then
      return "due"
    end
    return is_final[siblings] and "spare" or "held"
  end
end

return M
