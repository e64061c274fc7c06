-- The driver is the process that works on a run. Its steps are: observe, judge, decide, journal,
-- act. Every action is journalled first, so a driver can die at any line and the next one finds out
-- what happened.
local batches = require "tidemark.run.engine.batches"
local decide = require "tidemark.run.engine.decide"
local precision = require "tidemark.run.engine.precision"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local verdicts = require "tidemark.run.engine.verdicts"

local M = {}

---A cancellation that shows no effect is repeated after this many seconds.
local CANCEL_AGAIN = 10

---The run ends after this many submissions in a row got no answer, since more would fare no better.
local MOST_UNANSWERED = 5

---@class Session  a backend at work on one run
---@field patience number  seconds by which a job's files may appear later than its end
---@field limits fun(self, policy: Policy, ahead: boolean): Limits
---@field submit fun(self, new: Submission, of: Batch, after: string[]): Receipt?, string?, Refusal?
---@field observe fun(self, attempts: Attempt[]): table<Attempt, JobState>?, string?
---@field cancel fun(self, attempts: Attempt[]): string?
---@field wait fun(self, attempts: Attempt[], has_work_waiting: boolean): boolean  true: observe now
---@field peaks? fun(self, verdicts: table[], is_last: boolean): table<table, integer|false>
---@field disturbance? fun(self, dir: string, may_be_killed: boolean): LauncherReport
---@field list_jobs? fun(self): QueuedJob[]?, string?  all that the run has with the backend
---@field cancel_jobs? fun(self, queued: QueuedJob[]): string?
---@field end_after? fun(self, background: Submission, partners: Submission[]?): boolean  goes on
---@field hand_over? fun(self, held: Submission, round: HandedRound)  may be repeated
---@field expire? fun(self, attempts: Attempt[])  of a held allocation end as if at their limit
---@field release? fun(self, held: Submission)  it ends after the rounds that it has been given
---@field outages? fun(self, hosts: string[], wanted: Request): table<string, Outage>
---@field close fun(self)
---@field durable boolean  jobs outlive a crash of this machine

---@class DriverIo  all that the driver touches, so that a simulation can replace it
---@field state State
---@field policy Policy
---@field name string  unique to this driver; names of submissions start with it
---@field session Session
---@field unit_of fun(trial: Trial): FrozenPoint
---@field points fun(): FrozenPoint[]  all that a search can choose from
---@field write fun(event: table, durable: boolean?)
---@field inspect fun(attempt: Attempt): AttemptRecords
---@field fence fun(attempt: Attempt): boolean
---@field measure fun(trial: Trial, serial: integer, detail: table): Outcome?, table[]?
---@field checkpoint fun()  called where it is safe to stop; it may raise
---@field now fun(): number  by the state's clock, which never steps
---@field date fun(): number  seconds since 1970
---@field has_requests fun(): boolean  whether a user waits for trials to be cancelled
---@field is_local boolean  its jobs are processes of this machine
---@field is_brief? boolean  it only looks at the run
---@field tell fun(message: string)

---@class Driver: DriverIo
---@field trouble? string  why the backend cannot be used just now
---@field trouble_code? string  "EFULL" if that is only a limit on jobs
---@field lacking_peak table[]  verdicts that lack a peak of memory
---@field cancelled table<Attempt[], number>  when each job was last cancelled
---@field unsettled table<Submission, true>  those whose id was unknown, or that were not cancelled
---@field unanswered integer  submissions in a row that got no answer
---@field allocations integer  that it has asked for since a diagnosis last got any further
local Driver = {}
Driver.__index = Driver

---@param driver_io DriverIo
---@return Driver
function M.new(driver_io)
  local own = { lacking_peak = {}, cancelled = setmetatable({}, { __mode = "k" }), unanswered = 0 }
  own.unsettled, own.allocations = {}, 0
  return setmetatable(tables.merge(driver_io, own), Driver)
end

function Driver:__close()
  self.session:close()
end

---@param event table
---@param durable? boolean
function Driver:record(event, durable)
  self.write(event, durable)
  self.state:apply(event)
end

---@return { clock: string, seconds: number } reading  for the journal
function Driver:reading()
  return { clock = self.state.clock, seconds = self.now() }
end

local function ids_of(trials)
  return tables.map(trials, tables.field("id"))
end

---Stopping a job stops its whole pack, so the pack's other trials become pending again.
---@param trials Trial[]
---@param outcome Outcome
function Driver:stop(trials, outcome)
  local chosen, others = tables.set(trials), {}
  for _, trial in ipairs(trials) do
    for _, other in ipairs(trial.open and trial.open.job or {}) do
      if other.is_open and not chosen[other.trial] then
        chosen[other.trial], others[#others + 1] = true, other.trial.id
      end
    end
  end
  if #others > 0 then
    self:record({ event = "stop", trials = others, status = "pending" })
  end
  if #trials > 0 then
    self:record(tables.merge(outcome, { event = "stop", trials = ids_of(trials) }))
  end
end

---@param submission Submission
---@param receipt { id?: string, cluster?: string }  a local process has no id to keep
function Driver:accept(submission, receipt)
  self.unanswered = 0
  if receipt.id then
    local event = { event = "accept", name = submission.name, at = self:reading() }
    event.id, event.cluster, self.unsettled[submission] = receipt.id, receipt.cluster, nil
    -- The state comes first here, so that the id can be shown if the journal cannot take it.
    self.state:apply(event)
    self.write(event)
  end
end

---Asks the backend about the open attempts, and writes the verdicts of those that have ended. A
---failed query changes no job's state.
---@return Attempt[] seen  the attempts that were open
function Driver:observe()
  local open = self.state:open_attempts()
  if #open == 0 then
    return open
  end
  local job_states, trouble = self.session:observe(open)
  self.trouble, self.trouble_code = trouble, nil
  if not job_states then
    return {}
  end
  for _, attempt in ipairs(open) do
    local job_state = job_states[attempt]
    attempt.job_state = job_state
    local submission = attempt.submission
    if job_state.found and not submission.id then
      self:accept(submission, job_state.found)
    elseif job_state.phase == "queued" and submission.id and not submission.accepted_at then
      -- Another machine submitted it, so its wait is timed from now.
      self:accept(submission, submission)
    elseif job_state.phase == "missing" and self.session.list_jobs then
      self.unsettled[submission] = true
    end
  end
  verdicts.record(self, open)
  return open
end

---@param attempt Attempt
---@return string? message
local function why_stuck(attempt)
  local hopeless = attempt.job_state and attempt.job_state.hopeless
  return attempt.is_open and not attempt.stopping and hopeless and hopeless.message or nil
end

---A requeued job stays in the queue after all its attempts have verdicts, so it is cancelled too.
---@param attempt Attempt
local function is_unwanted(attempt)
  local phase = attempt.job_state and attempt.job_state.phase or "queued"
  if phase == "ended" then
    return false
  elseif attempt.stopping then
    return true
  end
  local is_requeued = attempt.job_state and (attempt.job_state.restarts or 0) > 0
  local may_start = phase == "queued" or is_requeued
  return may_start and not attempt.is_open and not tables.any(attempt.job, tables.field("is_open"))
end

---Gives up on jobs that can never start, and cancels those whose results nobody waits for.
---@param attempts Attempt[]
function Driver:cancel_unwanted(attempts)
  for _, alike in ipairs(tables.group(tables.filter(attempts, why_stuck), why_stuck)) do
    self:stop(batches.trials_of(alike), alike[1].job_state.hopeless)
  end
  local now, unwanted = self.now(), {}
  for _, attempt in ipairs(attempts) do
    local cancelled = self.cancelled[attempt.job] or -math.huge
    if now - cancelled >= CANCEL_AGAIN and is_unwanted(attempt) then
      -- A job whose id is still unknown cannot be reached, and is cancelled as soon as it is found.
      self.cancelled[attempt.job] = (attempt.submission.id or not self.session.durable) and now
        or nil
      table.insert(unwanted, attempt)
    end
  end
  local trouble = #unwanted > 0 and self.session:cancel(unwanted)
  if trouble then
    self.trouble, self.trouble_code = trouble, nil
    for _, attempt in ipairs(unwanted) do
      self.unsettled[attempt.submission] = true
    end
  end
end

---@param state State
---@param batch Batch
---@param names table<Batch, string>
---@return string[]? ids  of the jobs that it waits for; nil while one of them is unconfirmed
local function awaited_ids(state, batch, names)
  local awaited = tables.extend({}, batch.after)
  for _, earlier in ipairs(batch.waits_for_wave or {}) do
    table.insert(awaited, names[earlier])
  end
  local ids = tables.map(awaited, function(name)
    return state.submissions[name].id
  end)
  return #ids == #awaited and ids or nil
end

---@param submission Submission
---@param refusal Refusal?
---@param message string?
function Driver:handle_refusal(submission, refusal, message)
  if refusal == "unknown" then
    self.unanswered = self.unanswered + 1
    if self.unanswered > MOST_UNANSWERED then
      problem.raise("ESLURM", ("submissions keep failing; the last time, %s"):format(message))
    end
    return
  end
  self:record({ event = "withdraw", name = submission.name })
  if refusal == "rejected" then
    local trials = batches.trials_of(submission.attempts)
    self:stop(trials, { status = "failed", reason = "rejected", message = message })
  end
end

---@return string name  for the next submission
function Driver:next_name()
  return ("%s-%d"):format(self.name, self.state.submitted + 1)
end

---@param submission Submission  that is in the journal
---@param batch Batch
---@param after string[]  ids of the jobs that it waits for
---@return boolean accepted
function Driver:send(submission, batch, after)
  local receipt, message, refusal = self.session:submit(submission, batch, after)
  self.trouble = refusal ~= "rejected" and message or nil
  self.trouble_code = refusal == "full" and "EFULL" or nil
  if not receipt then
    self:handle_refusal(submission, refusal, message)
    return false
  end
  self:accept(submission, receipt)
  for _, notice in ipairs(receipt.notices) do
    self.tell(notice)
  end
  return true
end

---The submission is journalled first, under a name that the backend can be asked for, so a job
---that outlives its driver is found again.
---@param batch Batch
---@param names table<Batch, string>  of the accepted batches of the same decision
---@return boolean accepted
function Driver:submit(batch, names)
  local state, session = self.state, self.session
  local after = awaited_ids(state, batch, names)
  if not after then
    return false
  end
  local name = self:next_name()
  local event = { event = "submit", name = name, time = self.date() }
  event.jobs, event.awaits, event.follows =
    tables.map(batch.jobs, ids_of), batch.awaits, batch.follows
  event.rounds, event.width = batch.jobs[1].rounds, batch.jobs[1].width
  self:record(event, session.durable)
  names[batch] = self:send(state.submissions[name], batch, after) and name or nil
  return names[batch] ~= nil
end

---@param limits Limits
function Driver:choose_search_points(limits)
  for _, member in ipairs(limits.window > 0 and self.state.searching or {}) do
    if member.unfinished > 0 then
      local next_point = require "tidemark.plan.search.next_point"
      next_point.choose(self, member, limits.window, precision.classifier)
    end
  end
end

---Tells each job of a member with `until_done` which jobs it has to outlast, so that it can end
---without a driver.
---@param is_last? boolean  this driver is about to end, with work left that needs another
function Driver:update_partners(is_last)
  local state, session = self.state, self.session
  local can_tell = session.end_after and not self.is_brief
  for _, member in ipairs(can_tell and state:roles().background or {}) do
    if member.until_done[1] and member.unfinished > 0 then
      local suite_order = require "tidemark.run.engine.suite_order"
      local partners = suite_order.last_submissions(state, member, is_last)
      local own = state:open_attempts({ member.id })
      for _, alike in ipairs(tables.group(own, tables.field("submission"))) do
        if not session:end_after(alike[1].submission, partners) then
          self:stop(batches.trials_of(alike), { status = "pending" })
        end
      end
    end
  end
end

---Decides and acts until there is nothing more to do just now.
---@param limits fun(): Limits
function Driver:advance(limits)
  local first = self.state.submitted
  repeat
    local before, allowed = self.state.submitted, limits()
    self:choose_search_points(allowed)
    self:update_partners()
    local decision, names = decide.next(self.unit_of, self.state, allowed), {}
    for _, stop in ipairs(decision.stops) do
      self:stop(stop.trials, stop.outcome)
    end
    if decision.reopened[1] then
      self:record({ event = "reopen", trials = ids_of(decision.reopened) })
    end
    for _, batch in ipairs(decision.batches) do
      self.checkpoint()
      if self.state.submitted > first and self.has_requests() then
        return
      elseif not self:submit(batch, names) then
        break
      end
    end
  until #decision.stops + #decision.reopened == 0 and self.state.submitted == before
end

---Asks the backend for the peak memory that it sampled, where the job could not measure its own.
---@param is_last boolean
function Driver:collect_usage(is_last)
  if #self.lacking_peak == 0 then
    return
  end
  local peaks = self.session:peaks(self.lacking_peak, is_last)
  self.lacking_peak = tables.filter(self.lacking_peak, function(ended)
    if peaks[ended] then
      local detail = { peak_memory_bytes = peaks[ended], peak_memory_sampled = true }
      self:record({ event = "usage", trial = ended.trial, serial = ended.serial, detail = detail })
    end
    return peaks[ended] == nil
  end)
end

return M
