-- What the journal says, and nothing else: the state of a run is its events, applied in order.
local ledgers = require "tidemark.run.engine.ledger"
local limits = require "tidemark.recipe.limits"
local members = require "tidemark.run.engine.member"
local steps = require "tidemark.plan.search.steps"
local tables = require "tidemark.util.tables"

local M = {}

---@class Trial  also a build or a warm-up, whose ids are text
---@field id integer|string
---@field kind "trial"|"build"|"warmup"|"spare"  the last is a repeat that was not needed
---@field index integer  in the order of work
---@field member Member
---@field place integer  among its member's trials
---@field point integer  its place among the plan's points, or its builds
---@field repetition integer
---@field siblings? Trial[]  all repeats of its point, if they go on until it is precise
---@field step? SteeredStep  of a search, whose point can change until it is chosen
---@field after? integer|string  the trial that must pass first
---@field status "pending"|"passed"|"failed"|"cancelled"|"skipped"
---@field serial integer  of its newest attempt's folder
---@field attempts integer  those that ran, or that the cluster lost
---@field faults integer
---@field open? Attempt  the attempt that is with the backend
---@field verdict? Verdict  why it is no longer pending
---@field earlier? Verdict[]  on attempts that were followed by another

---@class Attempt
---@field trial Trial
---@field serial integer
---@field submission Submission
---@field element integer  from 0
---@field job Attempt[]  all that share its job, in turn
---@field position integer  in `job`
---@field awaits? Attempt[]  those that it needs and that were open; the job checks that they passed
---@field missed? boolean  the backend has once been asked and had no trace of its job
---@field gone_at? number  when its job was first seen to be over
---@field stopping? Conclusion  what it becomes if it is stopped in time
---@field job_state? JobState  the latest; not journalled
---@field is_running? boolean  likewise
---@field is_unjudged? boolean  it ran well, but this driver has no judge; not journalled

---@class Submission
---@field name string
---@field time number
---@field size integer  its jobs
---@field id? string
---@field cluster? string
---@field attempts Attempt[]
---@field open integer
---@field follows? Attempt[]  those that had only to end before its jobs

---@class Conclusion
---@field status "pending"|"passed"|"failed"|"cancelled"|"skipped"
---@field reason? string
---@field message? string
---@field unranked? string  why it passed and yet must not be set against others
---@field score? SearchScore  what it is worth to a search

---@class Verdict: Conclusion
---@field serial? integer
---@field counts? boolean  as an attempt
---@field fault? boolean  of the cluster
---@field job? string
---@field watched? table<string, number>  the values on which further repeats depend
---@field detail? table  measurements; read only for results

---@class State
---@field trials Trial[]
---@field by_id table<integer|string, Trial>
---@field submissions table<string, Submission>  those with open attempts
---@field submitted integer
---@field members Member[]  each after those that it waits for
---@field member_by_id table<string, Member>
---@field counts table<string, integer>  measured trials by status
---@field unsettled integer  of all kinds
---@field ledger Ledger
---@field measure? Measure  in place of the manifest's
local State = {}
State.__index = State

---@param is_free? boolean  the run has no prices
---@return State
function M.new(is_free)
  local counts = { pending = 0, passed = 0, failed = 0, cancelled = 0, skipped = 0 }
  local state = {
    trials = {},
    by_id = {},
    submissions = {},
    submitted = 0,
    members = {},
    member_by_id = {},
    counts = counts,
    unsettled = 0,
    ledger = ledgers.new(is_free),
  }
  return setmetatable(state, State)
end

local function count(state, trial, change)
  local counts, status = state.counts, trial.status
  if trial.kind == "trial" then
    counts[status] = counts[status] + change
  end
  if status == "pending" then
    state.unsettled = state.unsettled + change
  end
  trial.member:count(trial, change)
end

---@param verdict? Verdict|Conclusion  nil makes it pending
local function set_verdict(state, trial, verdict)
  count(state, trial, -1)
  trial.status, trial.verdict = verdict and verdict.status or "pending", verdict
  count(state, trial, 1)
end

---A spare trial is in no count and no result.
---@param verdict? Conclusion  nil takes it up again
local function set_spare(state, trial, verdict)
  count(state, trial, -1)
  trial.kind = verdict and "spare" or "trial"
  count(state, trial, 1)
  set_verdict(state, trial, verdict)
end

local function close(state, trial)
  local submission = trial.open.submission
  trial.open, submission.open = nil, submission.open - 1
  if submission.open == 0 then
    state.submissions[submission.name] = nil
  end
end

local function archive(trial, verdict)
  if verdict and verdict.counts then
    trial.earlier = tables.extend(trial.earlier or {}, { verdict })
  end
end

---@type table<string, fun(state: State, event: table)>
local EVENTS = {}

function EVENTS.member(state, event)
  local member = members.new(event)
  table.insert(state.members, member)
  state.member_by_id[event.id or ""] = member
end

---@param member Member
local function join_siblings(member)
  local by_point = {}
  for _, trial in ipairs(member.trials) do
    if trial.kind == "trial" then
      by_point[trial.point] = by_point[trial.point] or {}
      trial.siblings = by_point[trial.point]
      trial.siblings[trial.repetition] = trial
    end
  end
end

local function is_id(id)
  if type(id) == "string" then
    return id:find("^build%-%d+$") or id:find("^warmup%-%d+$")
  end
  return math.type(id) == "integer" and id >= 1 and id <= limits.TRIALS
end

---A trial that was declared twice would count twice, and one in a circle would wait for ever.
local function check_declared(state, id, after)
  if not is_id(id) then
    error(("%s is not the id of a trial"):format(id), 0)
  elseif state.by_id[id] then
    error(("trial %s is declared twice"):format(id), 0)
  elseif after and not state.by_id[after] then
    error(("trial %s waits for %s, which does not come before it"):format(id, after), 0)
  end
end

function EVENTS.declare(state, event)
  if #state.members == 0 then
    EVENTS.member(state, {})
  end
  local trials, member = state.trials, state.member_by_id[event.member or ""]
  local index, place = #trials, #member.trials
  for _, row in ipairs(event.trials) do
    local id = row[1]
    check_declared(state, id, row[4])
    local kind = type(id) == "string" and id:match("^%a+") or "trial"
    index, place = index + 1, place + 1
    local trial = {
      id = id,
      kind = kind,
      index = index,
      member = member,
      place = place,
      point = row[2],
      repetition = row[3],
      after = row[4],
      status = "pending",
      serial = 0,
      attempts = 0,
      faults = 0,
    }
    trials[index], member.trials[place], state.by_id[id] = trial, trial, trial
    count(state, trial, 1)
  end
  if event.precision then
    member.precision = event.precision
    join_siblings(member)
  end
end

function EVENTS.step(state, event)
  local step = { trials = {}, is_chosen = false }
  for index, id in ipairs(event.trials) do
    step.trials[index], state.by_id[id].step = state.by_id[id], step
  end
  table.insert(step.trials[1].member.steps, step)
end

---A build is declared only now, since no other point may ever need it.
function EVENTS.choose(state, event)
  local trial, build = state.by_id[event.trial], event.build and "build-" .. event.build
  if build and not state.by_id[build] then
    EVENTS.declare(state, { member = trial.member.id, trials = { { build, event.build, 1 } } })
  elseif build and (state.by_id[build].after or state.by_id[build].step) then
    error(("%s waits for a trial"):format(build), 0)
  end
  steps.choose(trial.step, event.point, build)
end

---@param ids string[]  of members
---@return Attempt[]
local function open_in(state, ids)
  local chosen = tables.set(ids)
  return tables.filter(state:open_attempts(), function(attempt)
    return chosen[attempt.trial.member.id]
  end)
end

function EVENTS.submit(state, event)
  local attempts = {}
  local submission = {
    name = event.name,
    time = event.time,
    size = #event.jobs,
    attempts = attempts,
    open = 0,
    follows = event.follows and open_in(state, event.follows),
  }
  local awaited = event.awaits and open_in(state, event.awaits)
  local jobs = {}
  for element, ids in ipairs(event.jobs) do
    -- Most jobs have one trial, and a table made with room for it need not grow.
    local job = { nil }
    jobs[element] = job
    for position = 1, #ids do
      local trial = state.by_id[ids[position]]
      if trial.open then
        close(state, trial)
      elseif trial.status ~= "pending" then
        set_verdict(state, trial, nil)
      end
      local before = trial.after and state.by_id[trial.after].open
      trial.serial = trial.serial + 1
      trial.open = {
        trial = trial,
        serial = trial.serial,
        submission = submission,
        element = element - 1,
        job = job,
        position = position,
        awaits = before and tables.extend({ before }, awaited) or awaited,
      }
      job[position], attempts[#attempts + 1] = trial.open, trial.open
    end
  end
  submission.open = #attempts
  state.ledger:book(submission, jobs)
  state.submissions[event.name], state.submitted = submission, state.submitted + 1
end

function EVENTS.accept(state, event)
  local submission = state.submissions[event.name]
  if submission then
    submission.id, submission.cluster = event.id, event.cluster
    for _, attempt in ipairs(submission.attempts) do
      attempt.gone_at = nil
    end
  end
end

---The backend surely has no such job, so the folders' names are still free.
function EVENTS.withdraw(state, event)
  state.ledger:strike(event.name)
  local submission = state.submissions[event.name]
  for _, attempt in ipairs(submission and submission.attempts or {}) do
    local trial = attempt.trial
    if trial.open == attempt then
      close(state, trial)
      trial.serial = trial.serial - 1
      set_verdict(state, trial, nil)
    end
  end
end

function EVENTS.missed(state, event)
  for _, id in ipairs(event.trials) do
    local attempt = state.by_id[id].open
    if attempt then
      attempt.missed = true
    end
  end
end

function EVENTS.gone(state, event)
  for _, id in ipairs(event.trials) do
    local attempt = state.by_id[id].open
    if attempt then
      attempt.gone_at = attempt.gone_at or event.time
    end
  end
end

local function settle(state, trial, event)
  if event.counts then
    trial.attempts = trial.attempts + 1
  end
  if event.fault then
    trial.faults = trial.faults + 1
  end
  if event.status == "pending" then
    set_verdict(state, trial, nil)
    archive(trial, event)
  else
    set_verdict(state, trial, event)
  end
end

function EVENTS.verdict(state, event)
  local trial = state.by_id[event.trial]
  if trial.open and trial.serial == event.serial then
    close(state, trial)
    settle(state, trial, event)
  end
end

---Waiting trials end at once; open ones when their jobs have.
function EVENTS.stop(state, event)
  local conclusion = { status = event.status, reason = event.reason, message = event.message }
  for _, id in ipairs(event.trials) do
    local trial = state.by_id[id]
    if trial.open then
      local earlier = trial.open.stopping
      trial.open.stopping = earlier and earlier.status ~= "pending" and earlier or conclusion
    elseif trial.status == "pending" and event.reason == "spare" then
      set_spare(state, trial, conclusion)
    elseif trial.status == "pending" and event.status ~= "pending" then
      set_verdict(state, trial, conclusion)
    end
  end
end

function EVENTS.reopen(state, event)
  for _, id in ipairs(event.trials) do
    local trial = state.by_id[id]
    archive(trial, trial.verdict)
    trial.faults = 0
    set_verdict(state, trial, nil)
    if trial.step then
      steps.reconsider(trial.step)
    end
    for _, sibling in ipairs(trial.siblings or {}) do
      if sibling.kind == "spare" then
        set_spare(state, sibling, nil)
      end
    end
  end
end

function EVENTS.charge(state, event)
  state.ledger:charge(event)
end

function EVENTS.budget(state, event)
  state.ledger.budget = event.amounts
end

local function verdict_on(state, event)
  local verdict = state.by_id[event.trial].verdict
  return verdict and verdict.serial == event.serial and verdict or nil
end

function EVENTS.usage(state, event)
  local verdict = verdict_on(state, event)
  if verdict and verdict.detail then
    verdict.detail = tables.merge(verdict.detail, event.detail)
  end
end

---One event for the whole run, so that no reader sees old and new metrics mixed.
function EVENTS.reparse(state, event)
  state.measure = event.measure
  for index, judged in ipairs(event.verdicts) do
    local verdict = verdict_on(state, judged)
    if verdict then
      verdict = tables.merge(verdict)
      verdict.status, verdict.reason, verdict.message = judged.status, judged.reason, judged.message
      verdict.score = judged.score
      set_verdict(state, state.by_id[judged.trial], verdict)
      if verdict.detail and event.detail then
        verdict.detail.metrics, verdict.detail.unranked = event.detail[index], judged.unranked
      end
    end
  end
end

---@param event table
function State:apply(event)
  local handler = EVENTS[event.event] or error(("unknown event '%s'"):format(event.event), 0)
  handler(self, event)
end

---All that remains of a waiting trial's submission and the verdict on it, if nothing is booked.
---@param trial Trial
---@param verdict Verdict
function State:submit_and_settle(trial, verdict)
  trial.serial, self.submitted = trial.serial + 1, self.submitted + 1
  settle(self, trial, verdict)
end

---@return Attempt[] attempts  in the order of work
function State:open_attempts()
  local open = {}
  for _, submission in pairs(self.submissions) do
    for _, attempt in ipairs(submission.attempts) do
      open[#open + 1] = attempt.trial.open == attempt and attempt or nil
    end
  end
  table.sort(open, function(a, b)
    return a.trial.index < b.trial.index
  end)
  return open
end

---Whether the end of one job may give the driver something to do.
---@return boolean
function State:is_eager()
  return #self.members > 1 or self.members[1]:waiting()() ~= nil
end

return M
