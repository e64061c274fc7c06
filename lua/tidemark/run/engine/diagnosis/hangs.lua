-- Stops the groups of a diagnosis that take far longer than the others, so that a hang costs
-- minutes even if the recipe allows hours, and prints nothing meanwhile.
local tables = require "tidemark.util.tables"
local topology = require "tidemark.plan.topology"
local units = require "tidemark.util.units"

local M = {}

---A group hangs if it takes so many times as long as any of its size that ran well, and at least
---so many seconds.
local FACTOR, LEAST_SECONDS = 3, 120

---Sound groups may be several times slower across switches, so this is the factor until one that
---crosses as many levels has run well.
local FACTOR_FOR_NEW_SPAN = 10

---The folders of a shorter round are not read until it is over.
local FIRST_LOOK = LEAST_SECONDS / FACTOR / 2

local HUNG = "stopped after %s, since no other group of its size took more than %s"

---@class Attempt  none of these is in the journal
---@field began? number  since when this driver has seen it run without a pause
---@field took? number|false  seconds, once it is seen to have run well; false if it has failed
---@field overdue? string  why the driver had it stopped

---A trial has no verdict until its round is over, so its status is read here. The step's own time
---counts too, since this driver may have come late. A trial without a folder still waits, for a
---node's prolog or for its turn in a round that is too large to start at once.
---@param driver Driver
---@param attempt Attempt
local function note_time(driver, attempt)
  attempt.began = attempt.began or driver.now()
  local seconds = driver.now() - attempt.began
  local records = attempt.took == nil and seconds > FIRST_LOOK and driver.inspect(attempt)
  if records and records.status then
    local run = records.status.steps.run or {}
    attempt.took = records.status.code == 0 and math.max(seconds, run.seconds or 0)
  elseif records and not records.claimed or assert(attempt.job_state).is_suspended then
    attempt.began = nil
  end
end

---@param state State
---@param trial Trial
---@return string kind  equal for groups of one size that cross as many levels of switches
local function kind_of(state, trial)
  local switches = state.diagnosis.switches
  return ("%d %s"):format(trial.point, switches and topology.span(switches, trial.hosts))
end

---@param state State
---@return table<integer, number> seconds  by point
---@return table<string, true> kinds  that have run well
local function longest_times(state)
  local longest, kinds = {}, {}
  for _, trial in ipairs(state.trials) do
    local evidence = trial.verdict and trial.verdict.evidence
    local seconds = evidence and evidence.seconds or trial.open and trial.open.took
    if seconds then
      longest[trial.point] = math.max(longest[trial.point] or 0, seconds)
      kinds[kind_of(state, trial)] = true
    end
  end
  return longest, kinds
end

---@param driver Driver
function M.stop(driver)
  local late = tables.filter(driver.state:open_attempts(), function(attempt)
    if attempt.trial.hosts and attempt.is_running and not attempt.overdue then
      note_time(driver, attempt)
      return attempt.took == nil and attempt.began and driver.now() - attempt.began > LEAST_SECONDS
    end
  end)
  if not late[1] then
    return
  end
  local longest, has_run_well = longest_times(driver.state)
  local hanging = tables.filter(late, function(attempt)
    local usual, seconds = longest[attempt.trial.point], driver.now() - attempt.began
    local is_new = not has_run_well[kind_of(driver.state, attempt.trial)]
    if usual and seconds > usual * (is_new and FACTOR_FOR_NEW_SPAN or FACTOR) then
      local times = tables.map({ math.floor(seconds), math.ceil(usual) }, units.format_time)
      attempt.overdue = HUNG:format(table.unpack(times))
    end
    return attempt.overdue
  end)
  if hanging[1] then
    driver.session:expire(hanging)
  end
end

return M
