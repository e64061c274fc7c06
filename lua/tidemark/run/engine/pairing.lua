-- The engine's part of `--paired`. A round is one trial of each of the points that take turns. It
-- runs in one job, or on this machine without a break, and only then do its pairs count.
local outcomes = require "tidemark.run.engine.outcome"
local tables = require "tidemark.util.tables"

local M = {}

---A trial runs at most this often for its partners' sake. A job whose time never suffices for a
---whole round would otherwise be submitted for ever.
local MOST_ATTEMPTS = 5

---@class Trial
---@field round? Trial[]  the trials that take turns with it, and itself, in their order

---Each order is followed by its reverse, and then the points move up by one place: AB, BA, BA, AB,
---or ABC, CBA, BCA, ACB, CAB, BAC. So each point is equally often first, and before each other.
---@param count integer  of points
---@param repetition integer
---@param turn integer
---@return integer place  of the point that has this turn
function M.place(count, repetition, turn)
  local step = repetition % 2 == 1 and turn - 1 or count - turn
  return (step + (repetition - 1) // 2) % count + 1
end

---Gives the trials their `round`.
---@param state State
---@param unit_of fun(trial: Trial): FrozenPoint
function M.join(state, unit_of)
  local paired = tables.filter(state.trials, function(trial)
    return trial.kind == "trial" and unit_of(trial).pairing
  end)
  local rounds = tables.group(paired, function(trial)
    return ("%s %d %s"):format(unit_of(trial).pairing.group, trial.repetition, trial.member.id)
  end)
  for _, trials in ipairs(rounds) do
    local by_point, round = tables.sorted_by(trials, tables.field("point")), {}
    for turn, trial in ipairs(by_point) do
      round[turn], trial.round = by_point[M.place(#trials, trial.repetition, turn)], round
    end
  end
end

---A job that Slurm has requeued may be on other nodes, so each start is an allocation of its own.
---On this machine, all that one driver runs is one allocation.
---@param attempt Attempt
---@param records AttemptRecords
---@param is_local boolean
---@return string allocation
---@return integer turn  which is higher for a later attempt in the same allocation
function M.turn_of(attempt, records, is_local)
  local name = attempt.submission.name
  if not is_local then
    return ("%s.%d.%d"):format(name, attempt.element, records.restarts or 0), attempt.position
  end
  local driver, number = name:match("^(.*)%-(%d+)$")
  return driver, math.tointeger(tonumber(number)) --[[@as integer]]
end

---@param round Trial[]  of which a trial is to run
---@param allocation? string  that it would run in, if that has begun already
---@return Trial[] partners  that have values from another allocation, and so must run again
function M.stale(round, allocation)
  return tables.filter(round, function(trial)
    local verdict = trial.verdict
    return verdict
      and outcomes.has_values(verdict)
      and not (allocation and verdict.allocation == allocation)
      and trial.serial < MOST_ATTEMPTS
  end)
end

return M
