-- The engine's part of `--against`. As with a precision, all the trials that a point may need exist
-- from the start, and those beyond the first few are held. Whenever no job is left, a look at the
-- results releases more for the undecided points, or finds the rest spare. The journal has no event
-- for a look, since the next driver can take it again from the results.
local precision = require "tidemark.run.engine.precision"
local tables = require "tidemark.util.tables"

local M = {}

---@class Trial
---@field is_released? boolean  a look has asked for it; not in the journal

---The trials are doubled from one look to the next, since each look costs a part of the error rate.
---@param least integer
---@param count integer
---@return integer trials  that a point has at the first look at which it has at least `count`
local function look_at(least, count)
  local trials = least
  while trials < count do
    trials = 2 * trials
  end
  return trials
end

---Successive looks share the base and half of their new trials, so they tend to err together. Each
---further look counts only as the angle whose cosine is its correlation with the look before.
---@param least integer  trials of a point
---@param most integer
---@param base_count integer  trials of that point in the base
---@return number looks  among which the error rate must be divided
function M.effective_looks(least, most, base_count)
  local looks, trials = 1.0, least
  while trials < most do
    local more = math.min(2 * trials, most)
    local shared = (1 / base_count + 1 / more) / (1 / base_count + 1 / trials)
    looks, trials = looks + math.acos(math.sqrt(shared)), more
  end
  return looks
end

---@param member Member
---@return Trial[] held  none while it has any other work
local function only_held(member)
  local held, need_of = {}, precision.classifier()
  if not (member.precision or {}).is_gated or next(member.open) then
    return held
  end
  for trial in member:waiting() do
    if need_of(trial) ~= "held" then
      return {}
    end
    held[#held + 1] = trial
  end
  return held
end

---@param points Trial[][]  the held trials of each
---@param is_wanted fun(first: Trial): any
---@return boolean any
local function release(points, is_wanted)
  local any = false
  for _, trials in ipairs(points) do
    local first = trials[1]
    local last = is_wanted(first) and look_at(first.member.precision.min, first.repetition) or 0
    for _, trial in ipairs(trials) do
      trial.is_released = trial.repetition <= last or nil
    end
    any = any or last > 0
  end
  return any
end

---@param first Trial  the first of its point that is held
---@return boolean  whether an earlier driver ran only a part of what it had released
local function is_between_looks(first)
  return look_at(first.member.precision.min, first.repetition - 1) >= first.repetition
end

---Takes a look if it is time for one. No trial is spare while another point goes on, since rows
---lend each other their noise, and so one that was decided can become undecided.
---@param driver Driver
---@param undecided fun(): table<string, true>  the ids of the points that more trials may decide
---@return boolean has_looked  so there may be something new to submit
function M.look(driver, undecided)
  local state, held = driver.state, {}
  for _, attempt in ipairs(state:open_attempts()) do
    if not state:roles().is_background[attempt.trial.member] then
      return false
    end
  end
  for member in state:unfinished_members() do
    tables.extend(held, only_held(member))
  end
  local points = tables.group(held, tables.field("point"))
  if not held[1] or release(points, is_between_looks) then
    return held[1] ~= nil
  end
  local is_undecided = undecided()
  local goes_on = release(points, function(first)
    return is_undecided[driver.unit_of(first).id]
  end)
  if not goes_on then
    driver:stop(held, precision.SPARE)
  end
  return true
end

return M
