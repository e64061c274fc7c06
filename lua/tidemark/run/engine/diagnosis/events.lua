-- What the events of a diagnosis do to a run's state. A diagnosis declares its trials round by
-- round, and hands each round to an allocation that it holds.
local tables = require "tidemark.util.tables"

local M = {}

---@class DiagnosisSettings  the event `diagnose`
---@field hosts string[]  those that could take jobs when it was planned
---@field unusable table<string, string>  why each of the others could not
---@field switches? table<string, string[]>  of each host, the leaf first
---@field points { size: integer, build?: integer }[]  as in the plan, the smallest first
---@field rounds_per_job integer  that an allocation gets time for
---@field metric string
---@field key? table<string, any>
---@field threshold number
---@field seed integer
---@field warmup integer

---@class Conclusion  the event `conclude`: what the inference said last
---@field rounds integer  that it had the results of
---@field findings Cause[]
---@field suspects Cause[]
---@field untested string[]
---@field kinds GroupKind[]
---@field pairs_met integer
---@field stopped? { reason: string, message: string }  why it could not go on

---@class DiagnosisState: DiagnosisSettings
---@field rounds Trial[][]  with their warm-ups
---@field lost table<string, { why: string, has_died?: boolean }>  hosts that it had to give up
---@field held? Submission  the allocation, until it is released
---@field conclusion? Conclusion

---@class Trial
---@field hosts? string[]  of a diagnosis

---@class HandedRound  the trials that an allocation was given to run at the same time
---@field number integer  within that allocation
---@field attempts Attempt[]
---@field seconds? number  the limit of each, once this driver has handed them over

---@class Submission
---@field is_held? boolean  its one job runs rounds as they are handed over
---@field round? HandedRound  the newest
---@field checked_at? number  when this driver last asked whether its hosts can take it

---The diagnosis counts as unfinished work of its own, since no trial is pending between rounds.
---@param state State
---@param event DiagnosisSettings
function M.diagnose(state, event)
  state.diagnosis = tables.merge(event, { rounds = {}, lost = {} })
  state.unfinished = state.unfinished + 1
end

---@param state State
---@param event { trials: table[], hosts: string[][] }  the trials are as in `declare`
function M.round(state, event)
  state:apply({ event = "declare", trials = event.trials })
  local round = {}
  for index, row in ipairs(event.trials) do
    round[index] = state.by_id[row[1]]
    round[index].hosts = event.hosts[index] or error(("trial %s has no hosts"):format(row[1]), 0)
  end
  table.insert(state.diagnosis.rounds, round)
end

---@param state State
---@param event { name: string, time: number, request: Request }
function M.hold(state, event)
  state:apply({ event = "submit", name = event.name, time = event.time, jobs = { {} } })
  local held = state.submissions[event.name]
  held.is_held, held.request, state.diagnosis.held = true, event.request, held
end

---@param state State
---@param event { trials: (integer|string)[] }
function M.hand_over(state, event)
  local held, job = assert(state.diagnosis.held, "no allocation is held"), {}
  for position, id in ipairs(event.trials) do
    local trial = state.by_id[id]
    assert(trial.status == "pending" and not trial.open, "a trial is handed over twice")
    trial.serial = trial.serial + 1
    trial.open = {
      trial = trial,
      serial = trial.serial,
      submission = held,
      element = 0,
      job = job,
      position = position,
      is_open = true,
    }
    job[position], trial.member.open[trial.open] = trial.open, true
  end
  tables.extend(held.attempts, job)
  held.round = { number = held.round and held.round.number + 1 or 1, attempts = job }
  held.open, state.open, state.submissions[held.name] = #job, state.open + #job, held
end

---@param state State
function M.release(state)
  state.submissions[state.diagnosis.held.name], state.diagnosis.held = nil, nil
end

---Trials that failed because their job could not get a lost host are tried in another job.
---@param state State
---@param event { hosts: table<string, table> }
function M.lose(state, event)
  local diagnosis = assert(state.diagnosis)
  diagnosis.lost = tables.merge(diagnosis.lost, event.hosts)
  for _, trial in ipairs(diagnosis.rounds[#diagnosis.rounds]) do
    if trial.status == "failed" and trial.verdict.reason == "unavailable" then
      state:set_verdict(trial, nil)
    end
  end
end

---@param state State
---@param event Conclusion
function M.conclude(state, event)
  assert(not state.diagnosis.conclusion, "the diagnosis is concluded twice")
  state.diagnosis.conclusion, state.unfinished = event, state.unfinished - 1
end

---A diagnosis that was stopped goes on when its trials are reopened.
---@param state State
function M.reopen(state)
  if state.diagnosis.conclusion then
    state.diagnosis.conclusion, state.unfinished = nil, state.unfinished + 1
  end
end

return M
