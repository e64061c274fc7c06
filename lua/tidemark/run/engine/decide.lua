-- What to do next, given the plan and the state. It touches nothing, so it is tested without jobs.
local batches = require "tidemark.run.engine.batches"
local precision = require "tidemark.run.engine.precision"
local steps = require "tidemark.plan.search.steps"
local suite_order = require "tidemark.run.engine.suite_order"
local tables = require "tidemark.util.tables"

local M = {}

---@class Policy
---@field repeats integer  with `precision`, the most
---@field precision? Precision
---@field seed? integer  of the order of work
---@field warmup integer
---@field retries integer
---@field max_parallel? integer
---@field jobs? integer  from -j
---@field pack? integer
---@field search? SearchRules

---@class Limits
---@field window number  the most jobs to have with the backend; 0 submits nothing
---@field array fun(): integer  the most jobs in one submission
---@field pack? integer
---@field longest fun(partition: string?): number  the longest time limit there
---@field ahead? boolean  no driver will stay, so the backend has to keep the order
---@field parallel_jobs? integer  with `ahead`, the most jobs that may run at once
---@field admit? Admission

---The last word on each job, asked in the order of work. True submits it, false holds it back for a
---later decision, and a conclusion ends its trials without running them. Only the state says what
---was really submitted, so a tally of what was admitted must begin anew with each `Limits`.
---@alias Admission fun(trials: Trial[]): boolean|Conclusion

---@class Decision
---@field stops { trials: Trial[], conclusion: Conclusion }[]
---@field batches Batch[]

---What becomes of the trials that needed this one.
---@param failed Trial
---@return Conclusion
local function consequence(failed)
  local verdict = assert(failed.verdict)
  local never_ran = not verdict.counts
  if failed.status ~= "failed" or never_ran then
    return { status = failed.status, reason = verdict.reason, message = verdict.message }
  elseif failed.kind == "build" then
    return { status = "failed", reason = "build", message = verdict.message }
  end
  local message = ("its warm-up failed: %s"):format(verdict.message)
  return { status = "skipped", reason = "dependency", message = message }
end

---@param before? Trial
---@param ahead? boolean
local function lets_pass(before, ahead)
  if not before or before.status == "passed" then
    return true
  end
  return ahead and before.open and before.open.submission.id ~= nil
end

---Looks no further than it takes to find the wanted number, unless that is none.
---@return Trial[] ready, Trial[] blocked, Trial[] spare
local function survey(state, member, wanted, ahead)
  local ready, blocked, spare, need_of = {}, {}, {}, precision.sorter()
  for trial in member:waiting() do
    local before = trial.after and state.by_id[trial.after]
    local need = steps.is_tentative(trial) and "held" or need_of(trial)
    local is_blocked = before and before.status ~= "passed" and before.status ~= "pending"
    if need == "spare" then
      table.insert(spare, trial)
    elseif need == "due" and is_blocked then
      table.insert(blocked, trial)
    elseif need == "due" and wanted > 0 and lets_pass(before, ahead) then
      table.insert(ready, trial)
      if #ready >= wanted then
        break
      end
    end
  end
  return ready, blocked, spare
end

---@class Deliberation  a decision while it is made
---@field decision Decision
---@field state State
---@field unit_of fun(trial: Trial): Unit
---@field limits Limits
---@field open Attempt[]
---@field companions table<Member, true>
---@field jobs table<Member, integer>  with the backend, or about to be
---@field shared integer  those of them that count against the run's window

---@param now Deliberation
---@param member Member
---@param count integer
local function count_jobs(now, member, count)
  now.jobs[member] = (now.jobs[member] or 0) + count
  now.shared = now.shared + (now.companions[member] and 0 or count)
end

---@return Deliberation
local function begin(unit_of, state, limits)
  local now = { state = state, unit_of = unit_of, limits = limits, jobs = {}, shared = 0 }
  now.decision = { stops = {}, batches = {} }
  now.open, now.companions = state:open_attempts(), suite_order.companions(state)
  local seen = {}
  for _, attempt in ipairs(now.open) do
    count_jobs(now, attempt.trial.member, seen[attempt.job] and 0 or 1)
    seen[attempt.job] = true
  end
  return now
end

---@param member Member
---@return number
local function own_lanes(member)
  return member.policy and member.policy.max_parallel or math.huge
end

---@param now Deliberation
---@param member Member
---@return number jobs
local function room_for(now, member)
  local own = now.jobs[member] or 0
  local room = now.limits.window - (now.companions[member] and own or now.shared)
  if not now.limits.ahead then
    room = math.min(room, own_lanes(member) - own)
  end
  return math.max(0, room)
end

---@param now Deliberation
---@param trials Trial[]
---@param conclusion Conclusion
local function stop(now, trials, conclusion)
  if #trials > 0 then
    table.insert(now.decision.stops, { trials = trials, conclusion = conclusion })
  end
end

---@param now Deliberation
---@param jobs PlannedJob[]
---@param room number
---@return PlannedJob[]
local function admitted(now, jobs, room)
  local admit, kept = now.limits.admit, {}
  for _, job in ipairs(jobs) do
    if #kept >= room then
      break
    end
    local answer = not admit or admit(job.trials)
    if type(answer) == "table" then
      stop(now, job.trials, answer)
    elseif answer then
      table.insert(kept, job)
    end
  end
  return kept
end

---@param now Deliberation
---@param ids table<string, true>
---@return string[] names
local function submissions_of(now, ids)
  return tables.keys(tables.set(tables.map(now.open, function(attempt)
    return ids[attempt.trial.member.id] and attempt.submission.name or nil
  end)))
end

---Leaves the order and the limit on parallel jobs to the backend.
---@param now Deliberation
---@param member Member
---@param gate Gate
---@param formed Batch[]
local function hand_over(now, member, gate, formed)
  local earlier =
    submissions_of(now, tables.merge(tables.set(gate.awaits), tables.set(gate.follows)))
  for _, batch in ipairs(formed) do
    batch.awaits, batch.follows = gate.awaits[1] and gate.awaits, gate.follows[1] and gate.follows
    tables.extend(batch.after, earlier)
  end
  local lanes = math.min(now.limits.parallel_jobs or math.huge, own_lanes(member))
  if now.limits.parallel_jobs then
    batches.throttle(formed, lanes, tables.keys(now.state.submissions))
  elseif lanes < math.huge then
    batches.throttle(formed, lanes, submissions_of(now, { [member.id] = true }))
  end
end

---@param now Deliberation
---@param member Member
---@param gate Gate
local function serve(now, member, gate)
  local state, room = now.state, room_for(now, member)
  if room == 0 and now.limits.window > 0 then
    return
  end
  local limits = tables.merge(now.limits, { pack = member.policy and member.policy.pack })
  local ready, blocked, spare = survey(state, member, room * (limits.pack or 1), limits.ahead)
  stop(now, spare, precision.SPARE)
  for _, trials in ipairs(tables.group(blocked, tables.field("after"))) do
    stop(now, trials, consequence(state.by_id[trials[1].after]))
  end
  local jobs = admitted(now, batches.jobs(state, ready, now.unit_of, limits), room)
  count_jobs(now, member, #jobs)
  local formed = batches.form(jobs, limits)
  if limits.ahead then
    hand_over(now, member, gate, formed)
  end
  tables.extend(now.decision.batches, formed)
end

---@param trial Trial
local function is_undecided(trial)
  local stopping = trial.open and trial.open.stopping
  return trial.status == "pending" and (not stopping or stopping.status == "pending")
end

---@param unit_of fun(trial: Trial): Unit
---@param state State
---@param limits Limits
---@return Decision
function M.next(unit_of, state, limits)
  local now = begin(unit_of, state, limits)
  for _, member in ipairs(state.members) do
    local gate = member.unsettled > 0 and suite_order.of(state, member, limits.ahead) or {}
    -- Batches that share lanes wait for each other by name, so one member goes at a time.
    local must_wait = limits.ahead and limits.parallel_jobs and now.decision.batches[1]
    if gate.ending then
      stop(now, tables.filter(member.trials, is_undecided), gate.ending)
    elseif gate.is_open and not must_wait then
      serve(now, member, gate)
    end
  end
  return now.decision
end

return M
