-- The loop's steps: observe, judge, decide, journal, act. Whatever is done is journalled first, so
-- the driver can die at any line and the next one finds out what happened.
local decide = require "tidemark.run.engine.decide"
local precision = require "tidemark.run.engine.precision"
local settle = require "tidemark.run.engine.settle"
local submit = require "tidemark.run.engine.submit"
local tables = require "tidemark.util.tables"

local M = {}

---Seconds between tries at a cancellation that has not shown its effect.
local CANCEL_AGAIN = 10

---@class Session  a backend at work on one run
---@field patience number  seconds that files can be late
---@field limits fun(self, policy: Policy, ahead: boolean): Limits
---@field submit fun(self, new: Submission, of: Batch, after: string[]): Receipt?, string?, Refusal?
---@field observe fun(self, attempts: Attempt[]): table<Attempt, JobState>?, string?
---@field cancel fun(self, attempts: Attempt[]): string?
---@field wait fun(self, attempts: Attempt[], is_eager: boolean): boolean  whether to observe now
---@field peaks? fun(self, verdicts: table[], is_last: boolean): table<table, integer|false>
---@field disturbance? fun(self, dir: string): Disturbance
---@field close fun(self)
---@field durable boolean  jobs outlive a crash of this machine

---@class World  all that the driver touches
---@field state State
---@field policy Policy
---@field name string  unique to this driver; names of submissions start with it
---@field session Session
---@field unit_of fun(trial: Trial): Unit
---@field points fun(): FrozenPoint[]  all that a search can choose from
---@field write fun(event: table, durable: boolean?)
---@field inspect fun(attempt: Attempt): Inspection
---@field fence fun(attempt: Attempt): boolean
---@field measure fun(trial: Trial, serial: integer, detail: table): Conclusion?, table[]?
---@field checkpoint fun()  called where it is safe to stop; it may raise
---@field now fun(): number
---@field tell fun(message: string)

---@class Driver: World
---@field trouble? string  why the backend cannot be used just now
---@field trouble_code? string  "EFULL" if that is only a limit on jobs
---@field unmeasured table[]  verdicts that lack a peak of memory
---@field cancelled table<Attempt[], number>  when each job was last cancelled
---@field vanished integer
local Driver = {}
Driver.__index = Driver

---@param world World
---@return Driver
function M.new(world)
  local memory = { unmeasured = {}, cancelled = setmetatable({}, { __mode = "k" }), vanished = 0 }
  return setmetatable(tables.merge(world, memory), Driver)
end

---@param event table
---@param durable? boolean
function Driver:record(event, durable)
  self.write(event, durable)
  self.state:apply(event)
end

---Stopping a job stops its whole pack, whose other trials then wait for another.
---@param trials Trial[]
---@param conclusion Conclusion
function Driver:stop(trials, conclusion)
  local chosen, bystanders = tables.set(trials), {}
  for _, trial in ipairs(trials) do
    for _, other in ipairs(trial.open and trial.open.job or {}) do
      if other.trial.open == other and not chosen[other.trial] then
        chosen[other.trial], bystanders[#bystanders + 1] = true, other.trial.id
      end
    end
  end
  if #bystanders > 0 then
    self:record({ event = "stop", trials = bystanders, status = "pending" })
  end
  if #trials > 0 then
    local ids = tables.map(trials, tables.field("id"))
    self:record(tables.merge(conclusion, { event = "stop", trials = ids }))
  end
end

---@param submission Submission
---@param receipt { id?: string, cluster?: string }  a process of this machine has no id to keep
function Driver:accept(submission, receipt)
  self.vanished = 0
  if receipt.id then
    self:record({
      event = "accept",
      name = submission.name,
      id = receipt.id,
      cluster = receipt.cluster,
    })
  end
end

---A failed query changes no job's state.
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
    if job_state.found and not attempt.submission.id then
      self:accept(attempt.submission, job_state.found)
    end
  end
  settle.all(self, open)
  return open
end

---@param attempt Attempt
local function is_open(attempt)
  return attempt.trial.open == attempt
end

---@param attempt Attempt
---@return string? message
local function hopelessness(attempt)
  local hopeless = attempt.job_state and attempt.job_state.hopeless
  return is_open(attempt) and not attempt.stopping and hopeless and hopeless.message or nil
end

---A requeued job is left in the queue when all its attempts are settled.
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
  return may_start and not is_open(attempt) and not tables.any(attempt.job, is_open)
end

---Gives up on jobs that can never start, and ends those that nobody waits for any more.
---@param attempts Attempt[]
function Driver:enforce(attempts)
  for _, alike in ipairs(tables.group(tables.filter(attempts, hopelessness), hopelessness)) do
    self:stop(tables.map(alike, tables.field("trial")), alike[1].job_state.hopeless)
  end
  local now, unwanted = self.now(), {}
  for _, attempt in ipairs(attempts) do
    local cancelled = self.cancelled[attempt.job] or -math.huge
    if now - cancelled >= CANCEL_AGAIN and is_unwanted(attempt) then
      self.cancelled[attempt.job] = now
      table.insert(unwanted, attempt)
    end
  end
  local trouble = #unwanted > 0 and self.session:cancel(unwanted)
  if trouble then
    self.trouble, self.trouble_code = trouble, nil
  end
end

---@param driver Driver
---@param limits Limits
local function steer_searches(driver, limits)
  for _, member in ipairs(limits.window > 0 and driver.state.members or {}) do
    if member.steps[1] then
      require("tidemark.plan.search.next_point").steer(
        driver,
        member,
        limits.window,
        precision.sorter
      )
    end
  end
end

---Decides and acts until there is nothing more to do just now.
---@param limits fun(): Limits
function Driver:advance(limits)
  repeat
    local before, allowed = self.state.submitted, limits()
    steer_searches(self, allowed)
    local decision, names = decide.next(self.unit_of, self.state, allowed), {}
    for _, stop in ipairs(decision.stops) do
      self:stop(stop.trials, stop.conclusion)
    end
    for _, batch in ipairs(decision.batches) do
      self.checkpoint()
      if not submit.batch(self, batch, names) then
        break
      end
    end
  until #decision.stops == 0 and self.state.submitted == before
end

---Where the job could not measure its own peak of memory, the backend may have sampled it.
---@param is_last boolean
function Driver:collect_usage(is_last)
  if #self.unmeasured == 0 then
    return
  end
  local peaks = self.session:peaks(self.unmeasured, is_last)
  self.unmeasured = tables.filter(self.unmeasured, function(ended)
    if peaks[ended] then
      local detail = { peak_memory_bytes = peaks[ended], peak_memory_sampled = true }
      self:record({ event = "usage", trial = ended.trial, serial = ended.serial, detail = detail })
    end
    return peaks[ended] == nil
  end)
end

return M
