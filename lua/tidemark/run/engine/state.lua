-- The state of a run is its journal's events, applied in order. A driver and a reader of the
-- journal both come through State:apply, so they cannot disagree.
local charges = require "tidemark.run.engine.charges"
local limits = require "tidemark.recipe.limits"
local members = require "tidemark.run.engine.member"
local roles = require "tidemark.run.engine.roles"
local steps = require "tidemark.plan.search.steps"
local tables = require "tidemark.util.tables"

local M = {}

---@class Trial  also a build or a warm-up, whose ids are text
---@field id integer|string
---@field kind "trial"|"build"|"warmup"|"spare"|"replaced"  a spare is a repeat that was not needed
---@field is_replaced? boolean  by a revision; a build or a warm-up keeps its kind
---@field index integer  in the order of work
---@field member Member
---@field place integer  among its member's trials
---@field point integer  an index into the plan's points, or into its builds
---@field repetition integer
---@field siblings? Trial[]  all repeats of its point, if the recipe asks for a precision
---@field step? AdaptiveStep  of a search; the trial's point can change until the step is chosen
---@field after? Trial  the build or warm-up that must pass first
---@field status TrialStatus
---@field serial integer  numbers the folder of its newest attempt
---@field attempts integer  those that ran, or that the cluster lost
---@field faults integer  attempts that failed by the cluster's fault
---@field open? Attempt  the attempt that is with the backend
---@field verdict? Verdict  why it is no longer pending
---@field earlier? Verdict[]  on attempts that were followed by another

---@class Attempt  one try at a trial
---@field trial Trial
---@field serial integer
---@field submission Submission
---@field element integer  its job's index in the array, from 0
---@field job Attempt[]  all attempts that run in its job, in order
---@field position integer  in `job`
---@field is_open boolean  it has no verdict yet
---@field awaits? Attempt[]  open attempts that it needs; its job checks that they passed
---@field missed? boolean  the backend has once been asked and had no trace of its job
---@field gone_at? number  when its job was first seen to be over, by the state's clock
---@field completing_at? number  likewise, when it was first seen to be ending
---@field stopping? Outcome  what it becomes if it is stopped before it ends
---@field job_state? JobState  the latest; not in the journal
---@field is_running? boolean  not in the journal
---@field is_unjudged? boolean  it ran well, but this driver has no judge; not in the journal

---@class Submission: RoundLayout  one job or array that was handed to the backend
---@field name string
---@field time number  the date, by the clock of the machine that submitted it
---@field accepted_at? number  by the state's clock, a time at which the backend already had it
---@field jobs Attempt[][]  by element, from 1
---@field size integer  the number of its jobs
---@field attempts Attempt[]  of all its jobs
---@field open integer  attempts without a verdict
---@field id? string
---@field cluster? string
---@field request? Request  of each of its trials, if a revision has changed theirs since
---@field follows? Attempt[]  attempts that must end before its jobs start, but need not pass

---@class Verdict: Outcome  the journal's event that records an attempt's outcome
---@field serial? integer
---@field counts? boolean  whether it counts as an attempt
---@field job? string
---@field allocation? string  of a paired trial; equal for attempts that ran in the same one
---@field turn? integer  higher for a later attempt in that allocation
---@field watched? table<string, number>  the values on which further repeats depend
---@field detail? table  measurements, which are read only for results

---@class State
---@field trials Trial[]
---@field by_id table<integer|string, Trial>
---@field submissions table<string, Submission>  those with open attempts
---@field submitted integer
---@field last_submitted? Trial
---@field members Member[]  each after those that it waits for; a plain recipe has one
---@field member_by_id table<string, Member>
---@field counts table<string, integer>  measured trials by status
---@field expected_failures integer  how many of the failed ones were expected to fail
---@field unfinished integer  pending trials of all kinds
---@field open integer  how many of those are with the backend
---@field searching Member[]  those that have had steps
---@field failing table<string, Member[]>  by suite, those that have, or once had, a `failed` count
---@field package next_unfinished table<integer, integer>  by place in `members`; skips ended ones
---@field known_roles? Roles
---@field clock? string  names this machine's monotonic clock; readings of any other are ignored
---@field is_free? boolean  the run has no prices, so `charges` stays empty
---@field charges RunCharges
---@field measure? Measure  replaces the manifest's after a reparse
---@field revision? Revision  the last
---@field diagnosis? DiagnosisState
---@field routine? RoutineTrials  only in a state that was read for results
local State = {}
State.__index = State

---@param is_free? boolean  the run has no prices
---@param clock? string
---@return State
function M.new(is_free, clock)
  local counts = { pending = 0, passed = 0, failed = 0, cancelled = 0, skipped = 0 }
  local state = {
    trials = {},
    by_id = {},
    submissions = {},
    submitted = 0,
    members = {},
    member_by_id = {},
    counts = counts,
    expected_failures = 0,
    unfinished = 0,
    open = 0,
    searching = {},
    failing = {},
    next_unfinished = {},
    is_free = is_free,
    clock = clock,
    charges = charges.new(),
  }
  return setmetatable(state, State)
end

---Adds a trial's status to the counts of the run and of its member, or takes it out.
---@param change 1|-1
local function count(state, trial, change)
  local status, member = trial.status, trial.member
  if status == "pending" then
    state.unfinished, member.unfinished = state.unfinished + change, member.unfinished + change
    if trial.place < member.cursor then
      member.cursor = trial.place
    end
    if change == member.unfinished and next(state.next_unfinished) then
      state.next_unfinished = {}
    end
  end
  if trial.kind == "trial" then
    local counts = state.counts
    counts[status] = counts[status] + change
    if status == "passed" then
      member.passed = member.passed + change
    elseif status ~= "pending" and members.is_unsuccessful(trial) then
      member.unsuccessful = member.unsuccessful + change
      if status == "failed" and trial.verdict.expected_failure then
        state.expected_failures = state.expected_failures + change
      elseif status == "failed" then
        member.failed = member.failed + change
        if member.failed == change then
          local suite = member:suite_id()
          state.failing[suite] = tables.extend(state.failing[suite] or {}, { member })
        end
      end
    end
  end
end

---@param verdict? Outcome  nil makes the trial pending
---@param kind? string  its new kind; a spare or replaced trial appears in no count and no result
local function set_verdict(state, trial, verdict, kind)
  if trial.is_replaced and not trial.open then
    verdict = members.REPLACED
  end
  count(state, trial, -1)
  trial.kind = kind or trial.kind
  trial.status, trial.verdict = verdict and verdict.status or "pending", verdict
  count(state, trial, 1)
end

local function close(state, trial)
  local submission = trial.open.submission
  trial.open.is_open, trial.member.open[trial.open], state.open = false, nil, state.open - 1
  trial.open, submission.open = nil, submission.open - 1
  if submission.open == 0 then
    state.submissions[submission.name] = nil
  end
end

local function keep_as_earlier(trial, verdict)
  if verdict and verdict.counts then
    trial.earlier = tables.extend(trial.earlier or {}, { verdict })
  end
end

---@type table<string, fun(state: State, event: table)>
local EVENTS = {}

function EVENTS.member(state, event)
  local member = members.new(event)
  table.insert(state.members, member)
  state.member_by_id[event.id or ""], state.known_roles = member, nil
end

---@param member Member
local function join_siblings(member)
  local by_point = {}
  for _, trial in ipairs(member.trials) do
    if trial.kind == "trial" or trial.kind == "spare" then
      by_point[trial.point] = by_point[trial.point] or {}
      trial.siblings = by_point[trial.point]
      trial.siblings[trial.repetition] = trial
    end
  end
end

---@return string kind  of the trial that has this id
local function kind_of(id)
  if math.type(id) == "integer" and id >= 1 and id <= limits.TRIALS then
    return "trial"
  end
  local kind = type(id) == "string" and (id:match("^(build)%-%d+$") or id:match("^(warmup)%-%d+$"))
  if not kind then
    error(("%s is not the id of a trial"):format(id), 0)
  end
  return kind
end

---The checks are for a damaged journal: a trial that was declared twice would count twice, and
---trials in a cycle would wait for ever.
function EVENTS.declare(state, event)
  if #state.members == 0 then
    EVENTS.member(state, {})
  end
  local trials, member = state.trials, state.member_by_id[event.member or ""]
  local by_id, own = state.by_id, member.trials
  local index, place = #trials, #own
  for _, row in ipairs(event.trials) do
    local id, after = row[1], row[4]
    local kind = kind_of(id)
    if by_id[id] then
      error(("trial %s is declared twice"):format(id), 0)
    elseif after and not by_id[after] then
      error(("trial %s waits for %s, which does not come before it"):format(id, after), 0)
    end
    index, place = index + 1, place + 1
    local trial = {
      id = id,
      kind = kind,
      index = index,
      member = member,
      place = place,
      point = row[2],
      repetition = row[3],
      after = by_id[after],
      status = "pending",
      serial = 0,
      attempts = 0,
      faults = 0,
    }
    trials[index], own[place], by_id[id] = trial, trial, trial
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
  local member = step.trials[1].member
  if not member.steps[1] then
    state.searching = tables.extend(tables.without(state.searching, { member }), { member })
  end
  table.insert(member.steps, step)
end

---A search's build is declared only when its point is chosen, since it may never be needed.
function EVENTS.choose(state, event)
  local trial, build = state.by_id[event.trial], event.build and "build-" .. event.build
  if build and not state.by_id[build] then
    EVENTS.declare(state, { member = trial.member.id, trials = { { build, event.build, 1 } } })
  elseif build and (state.by_id[build].after or state.by_id[build].step) then
    error(("%s waits for a trial"):format(build), 0)
  end
  steps.choose(trial.step, event.point, state.by_id[build])
end

---A local run has one submission for each trial, so this makes as few tables as it can: the event's
---lists of ids become the lists of attempts, and a single job's list also serves as `attempts`.
function EVENTS.submit(state, event)
  local jobs, by_id, opened = event.jobs, state.by_id, 0
  local size = #jobs
  local attempts = size == 1 and jobs[1] or {}
  local submission = {
    name = event.name,
    time = event.time,
    jobs = jobs,
    size = size,
    attempts = attempts,
    open = 0,
    follows = event.follows and state:open_attempts(event.follows),
  }
  submission.rounds, submission.width = event.rounds, event.width
  local awaited = event.awaits and state:open_attempts(event.awaits)
  for element = 1, size do
    local job = jobs[element]
    for position = 1, #job do
      local trial = by_id[job[position]]
      if trial.open then
        close(state, trial)
      elseif trial.status ~= "pending" then
        set_verdict(state, trial, nil)
      end
      local before, serial = trial.after and trial.after.open, trial.serial + 1
      local attempt = {
        trial = trial,
        serial = serial,
        submission = submission,
        element = element - 1,
        job = job,
        position = position,
        is_open = true,
        awaits = before and tables.extend({ before }, awaited) or awaited,
      }
      opened, trial.member.open[attempt] = opened + 1, true
      trial.serial, trial.open, job[position], attempts[opened] = serial, attempt, attempt, attempt
    end
  end
  submission.open, state.open = opened, state.open + opened
  state.last_submitted = attempts[opened] and attempts[opened].trial
  if not state.is_free then
    state.charges:add(submission)
  end
  state.submissions[event.name], state.submitted = submission, state.submitted + 1
end

---@return number? seconds  when the event happened, if that was read from the state's own clock
local function time_of(state, event)
  return event.at and event.at.clock == state.clock and event.at.seconds or nil
end

function EVENTS.accept(state, event)
  local submission = state.submissions[event.name]
  if submission then
    for _, attempt in ipairs(submission.id and {} or submission.attempts) do
      attempt.gone_at = nil
    end
    submission.id, submission.cluster = event.id, event.cluster
    submission.accepted_at = submission.accepted_at or time_of(state, event)
  end
end

---The backend certainly made no job of the submission, so its attempts' numbers are used again.
function EVENTS.withdraw(state, event)
  state.charges:remove(event.name)
  local submission = state.submissions[event.name]
  if submission and submission.is_held then
    state.diagnosis.held = nil
  end
  for _, attempt in ipairs(submission and submission.attempts or {}) do
    local trial = attempt.trial
    if attempt.is_open then
      close(state, trial)
      trial.serial = trial.serial - 1
      set_verdict(state, trial, nil)
    end
  end
end

---The backend was asked about these attempts, and had no trace of their jobs.
function EVENTS.missed(state, event)
  for _, id in ipairs(event.trials) do
    local attempt = state.by_id[id].open
    if attempt then
      attempt.missed = true
    end
  end
end

local function note_first(state, event, field)
  for _, id in ipairs(event.trials) do
    local attempt = state.by_id[id].open
    if attempt then
      attempt[field] = attempt[field] or time_of(state, event)
    end
  end
end

---The jobs of these attempts are over, but their files may still be on their way.
function EVENTS.gone(state, event)
  note_first(state, event, "gone_at")
end

function EVENTS.completing(state, event)
  note_first(state, event, "completing_at")
end

function EVENTS.verdict(state, event)
  local trial = state.by_id[event.trial]
  if not trial.open or trial.serial ~= event.serial then
    return
  end
  close(state, trial)
  if event.counts then
    trial.attempts = trial.attempts + 1
  end
  if event.fault then
    trial.faults = trial.faults + 1
  end
  if event.status == "pending" then
    set_verdict(state, trial, nil)
    keep_as_earlier(trial, event)
  else
    set_verdict(state, trial, event)
  end
end

---A trial that is not submitted ends at once. A submitted one ends when its job has.
function EVENTS.stop(state, event)
  local outcome = { status = event.status, reason = event.reason, message = event.message }
  outcome.expected_failure = event.expected_failure
  for _, id in ipairs(event.trials) do
    local trial = state.by_id[id]
    if trial.open then
      local earlier = trial.open.stopping
      trial.open.stopping = earlier and earlier.status ~= "pending" and earlier or outcome
    elseif trial.status == "pending" and event.reason == "spare" and trial.kind == "trial" then
      set_verdict(state, trial, outcome, "spare")
    elseif trial.status == "pending" and event.status ~= "pending" then
      set_verdict(state, trial, outcome)
    end
  end
end

function EVENTS.reopen(state, event)
  for _, id in ipairs(event.trials) do
    local trial = state.by_id[id]
    keep_as_earlier(trial, trial.verdict)
    trial.faults = 0
    set_verdict(state, trial, nil, trial.kind == "spare" and "trial" or nil)
    if trial.step then
      steps.reconsider(trial.step)
    end
    for _, sibling in pairs(trial.siblings or {}) do
      if sibling.kind == "spare" then
        set_verdict(state, sibling, nil, "trial")
      end
    end
  end
  if state.diagnosis then
    require("tidemark.run.engine.diagnosis.events").reopen(state)
  end
end

function EVENTS.charge(state, event)
  if not state.is_free then
    state.charges:record(event)
  end
end

function EVENTS.budget(state, event)
  state.charges.budget = event.amounts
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

---A reparse is one event for the whole run, so that no reader sees old and new metrics mixed.
function EVENTS.reparse(state, event)
  state.measure = event.measure
  for index, judged in ipairs(event.verdicts) do
    local verdict = verdict_on(state, judged)
    if verdict then
      verdict = tables.merge(verdict)
      verdict.status, verdict.reason, verdict.message = judged.status, judged.reason, judged.message
      verdict.score, verdict.expected_failure = judged.score, judged.expected_failure
      verdict.watched = judged.watched or verdict.watched
      set_verdict(state, state.by_id[judged.trial], verdict)
      if verdict.detail and event.detail then
        verdict.detail.metrics, verdict.detail.unranked = event.detail[index], judged.unranked
        verdict.detail.warnings = judged.warnings
      end
    end
  end
end

function EVENTS.revise(state, event)
  require("tidemark.run.engine.revision").apply(state, event)
end

for name in ("diagnose round hold hand_over release lose conclude"):gmatch("%S+") do
  EVENTS[name] = function(state, event)
    require("tidemark.run.engine.diagnosis.events")[name](state, event)
  end
end

State.count, State.set_verdict = count, set_verdict

---The state keeps and changes the event's tables, so an event can be applied only once.
---@param event table
function State:apply(event)
  local handler = EVENTS[event.event] or error(("unknown event '%s'"):format(event.event), 0)
  handler(self, event)
end

---@param member_ids? string[]  by default those of all members are returned
---@return Attempt[] attempts  in the order of work
function State:open_attempts(member_ids)
  local open = {}
  if member_ids then
    for id in pairs(tables.set(member_ids)) do
      for attempt in pairs(self.member_by_id[id].open) do
        open[#open + 1] = attempt
      end
    end
  else
    for _, submission in pairs(self.submissions) do
      for _, attempt in ipairs(submission.attempts) do
        open[#open + 1] = attempt.is_open and attempt or nil
      end
    end
  end
  table.sort(open, function(a, b)
    return a.trial.index < b.trial.index
  end)
  return open
end

---@param ids? integer[]  by default all, with the builds and warm-ups
---@return Trial[]
function State:pending(ids)
  local chosen = ids and tables.set(ids)
  return tables.filter(self.trials, function(trial)
    return trial.status == "pending" and (not chosen or chosen[trial.id])
  end)
end

---Iterates over the members that have pending trials. It remembers which have ended, since a local
---run makes one decision for each trial.
---@return fun(): Member?
function State:unfinished_members()
  local all, links, place = self.members, self.next_unfinished, 0
  return function()
    local following = links[place] or place + 1
    while all[following] and all[following].unfinished == 0 do
      following = links[following] or following + 1
    end
    links[place], place = following, following
    return all[following]
  end
end

---@return boolean  whether all measured trials have ended, and no more are to be declared
function State:is_finished()
  return self.counts.pending == 0 and not (self.diagnosis and not self.diagnosis.conclusion)
end

---@return Roles
function State:roles()
  self.known_roles = self.known_roles or roles.of(self)
  return self.known_roles
end

---Tells whether the end of a single job may let the driver submit another, or make it stop one.
---@return boolean
function State:has_work_waiting()
  local known = self:roles()
  return self.unfinished > self.open or known.has_fail_fast or known.background[1] ~= nil
end

return M
