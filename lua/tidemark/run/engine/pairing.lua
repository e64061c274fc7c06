-- The engine's part of `--paired`. The points take turns, one trial of each. Those turns run in one
-- job, or on this machine without a break, and only then do their pairs count.
local outcomes = require "tidemark.run.engine.outcome"
local tables = require "tidemark.util.tables"

local M = {}

---A trial runs at most this often for its partners' sake. A job whose time never suffices for a
---all turns would otherwise be submitted for ever.
local MOST_ATTEMPTS = 5

---@class Trial
---@field turns? Trial[]  the trials that take turns with it, and itself, in their order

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

---Gives the trials their `turns`.
---@param state State
---@param unit_of fun(trial: Trial): FrozenPoint
function M.join(state, unit_of)
  local paired = tables.filter(state.trials, function(trial)
    return trial.kind == "trial" and unit_of(trial).pairing
  end)
  local groups = tables.group(paired, function(trial)
    return ("%s %d %s"):format(unit_of(trial).pairing.group, trial.repetition, trial.member.id)
  end)
  for _, trials in ipairs(groups) do
    local by_point, turns = tables.sorted_by(trials, tables.field("point")), {}
    for turn, trial in ipairs(by_point) do
      turns[turn], trial.turns = by_point[M.place(#trials, trial.repetition, turn)], turns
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

---@param turns Trial[]  of which a trial is to run
---@param allocation? string  that it would run in, if that has begun already
---@return Trial[] partners  that have values from another allocation, and so must run again
function M.stale(turns, allocation)
  return tables.filter(turns, function(trial)
    local verdict = trial.verdict
    return verdict
      and outcomes.has_values(verdict)
      and not (allocation and verdict.allocation == allocation)
      and trial.serial < MOST_ATTEMPTS
  end)
end

return M
