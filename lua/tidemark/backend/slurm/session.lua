-- Slurm at work on one run: equal requests go as one array, and all jobs are watched at once.
local core = require "tidemark.core"
local diagnosis = require "tidemark.backend.slurm.diagnosis"
local fs = require "tidemark.util.fs"
local jobs = require "tidemark.backend.slurm.jobs"
local polling = require "tidemark.backend.slurm.polling"
local problem = require "tidemark.util.problem"
local sbatch = require "tidemark.backend.slurm.sbatch"
local slurm_facts = require "tidemark.backend.slurm.facts"
local stuck_jobs = require "tidemark.backend.slurm.stuck_jobs"
local tables = require "tidemark.util.tables"
local units = require "tidemark.util.units"
local usage = require "tidemark.backend.slurm.usage"
local watches = require "tidemark.backend.slurm.watch"

local M = {}

local now = core.system.monotonic

---NFS may keep what it knows of a folder for 60 s.
local OUTPUT_PATIENCE = "90s"
local START_PATIENCE = "15s"

---With no more jobs than this in the queue, each that ends is replaced without delay.
local FEW_JOBS = 32

---A controller that has never answered is more likely absent than restarting.
local FIRST_CONTACT = 60

---A job that has just ended may still count against a limit.
local LIMIT_LAG = 10

local USAGE_INTERVAL = 60
local MOST_CANCELLED_AT_ONCE = 5000

---@class SlurmSession: Session
---@field folder Folder
---@field connection Connection
---@field facts Facts
---@field pace Pace
---@field watch Watch
---@field queued integer  jobs that Slurm had when last asked, and those given since
---@field finished table<Attempt, true>  whose status has shown up
---@field usage_time number
---@field has_had_jobs? boolean
---@field silence? string  why the last submission did not reach the controller
local Session = { durable = true }
Session.__index = Session

---@param folder Folder
---@param connection Connection
---@return Session
function M.new(folder, connection)
  local patience = folder.manifest.site.patience or {}
  local start_patience = assert(units.time(patience.start or START_PATIENCE))
  local facts = slurm_facts.new(connection)
  return setmetatable({
    folder = folder,
    connection = connection,
    facts = facts,
    patience = units.time(patience.output or OUTPUT_PATIENCE),
    pace = polling.new(now()),
    watch = watches.new({
      connection = connection,
      folder = folder,
      facts = facts,
      prospects = stuck_jobs.new(facts, folder, start_patience),
    }),
    queued = 0,
    finished = setmetatable({}, { __mode = "k" }),
    usage_time = now(),
  }, Session)
end

---@param policy Policy
---@param ahead boolean
---@return Limits
function Session:limits(policy, ahead)
  if self.silence and not self.has_had_jobs and now() - self.pace.began > FIRST_CONTACT then
    problem.raise("ESLURM", self.silence)
  end
  local parallel_jobs = policy.jobs or policy.max_parallel
  local window = self.pace:room(now())
  if not ahead then
    window = math.min(window, parallel_jobs or math.huge)
  elseif window > 0 and not self.pace.limited_at then
    window = math.huge
  end
  return {
    window = window,
    parallel_jobs = parallel_jobs,
    ahead = ahead,
    pack = policy.pack,
    array = function()
      return math.min(self.pace.array, self.facts:largest_array())
    end,
    longest = function(partition)
      return self.facts:longest_time(partition)
    end,
  }
end

---A limit of the user's own that one job breaks in an empty queue will never lift.
---@param submission Submission
---@param message string
---@return boolean
function Session:is_barred(submission, message)
  if submission.size > 1 or self.queued > 0 or not message:find("MaxSubmitJob%a*Limit") then
    return false
  end
  local rows = problem.catch(jobs.queue, self.connection, { "--user=" .. self.folder.manifest.uid })
  for _, row in ipairs(rows or {}) do
    if not jobs.ENDED[row.state] or (row.ended or 0) > core.system.now() - LIMIT_LAG then
      return false
    end
  end
  return rows ~= nil
end

---@param submission Submission
---@param batch Batch
---@param after string[]
---@return Receipt? receipt, string? message, Refusal? refusal
function Session:submit(submission, batch, after)
  local flags = sbatch.flags(self.folder, submission, batch, after)
  local script = sbatch.script(self.folder, submission, batch)
  local receipt, message, refusal = jobs.submit(self.connection, flags, script)
  self.silence = refusal == "unreachable" and message or nil
  if receipt then
    self.has_had_jobs = true
    self.queued = self.queued + submission.size
    self.pace:note_accepted()
    return receipt
  end
  ---@cast message string
  if submission.size > 1 and message:find("Invalid job array") then
    self.pace:note_too_large(submission.size)
    return nil, message, "full"
  elseif refusal == "full" and self:is_barred(submission, message) then
    return nil, message, "rejected"
  elseif refusal == "full" then
    self.pace:note_full(now(), submission.size, self.queued)
    return nil, "the queue's limit on jobs is reached", refusal
  elseif refusal ~= "rejected" then
    self.pace:hold_back(now())
  end
  return nil, message, refusal
end

---@param attempts Attempt[]
---@return table<Attempt, JobState>? job_states, string? trouble
function Session:observe(attempts)
  local job_states, trouble = problem.catch(self.watch.observe, self.watch, attempts)
  local live, queued, any_ended = {}, 0, false
  for attempt, job_state in pairs(job_states or {}) do
    if job_state.phase ~= "queued" and job_state.phase ~= "running" then
      any_ended = any_ended or not attempt.gone_at
    elseif not live[attempt.job] then
      live[attempt.job], queued = true, queued + 1
    end
  end
  if job_states then
    self.queued = queued
  end
  self.has_had_jobs = true
  self.pace:note_question(now(), any_ended)
  return job_states, trouble
end

---@param dir string  of an attempt that has its status
---@return Disturbance
function Session.disturbance(_, dir)
  return diagnosis.disturbance(fs.read(dir .. "/stderr", -8192) or "")
end

---@param attempts Attempt[]
---@return string? trouble
function Session:cancel(attempts)
  local trouble
  for _, alike in ipairs(self.watch:by_cluster(attempts)) do
    local cluster = self.facts:route(alike[1].submission)
    local ids = tables.keys(tables.set(tables.map(alike, watches.job_id)))
    for _, some in ipairs(tables.chunks(ids, MOST_CANCELLED_AT_ONCE)) do
      local _, failure = problem.catch(jobs.cancel, self.connection, some, cluster)
      trouble = failure or trouble
    end
  end
  return trouble
end

---@param attempt Attempt
---@return boolean
function Session:may_be_over(attempt)
  if not self.finished[attempt] and fs.kind(self.folder:attempt_path(attempt) .. "/.status") then
    self.finished[attempt] = true
  end
  return self.finished[attempt] or attempt.stopping ~= nil or not attempt.submission.id
end

---Status files are free to look at, and tell when a question to Slurm is worth asking early:
---when all jobs are over, or when one is and more work waits for it.
---@param attempts Attempt[]
---@param is_eager boolean
---@return boolean
function Session:has_news(attempts, is_eager)
  local one_is_enough = is_eager and self.queued <= FEW_JOBS
  local all_are_over = true
  for _, attempt in ipairs(attempts) do
    if attempt.position == #attempt.job then
      local is_over = self:may_be_over(attempt)
      if is_over and one_is_enough then
        return true
      elseif not is_over and not one_is_enough then
        return false
      end
      all_are_over = all_are_over and is_over
    end
  end
  return all_are_over
end

---@param attempts Attempt[]
---@param is_eager boolean
---@return boolean is_due
function Session:wait(attempts, is_eager)
  core.process.wait({}, math.min(1, self.pace:interval(now()) / 20))
  return self.pace:is_due(now(), function()
    return self:has_news(attempts, is_eager)
  end)
end

---@param ended { job?: string, cluster?: string }[]
---@param is_last boolean
---@return table<table, integer|false> peaks  false where none will come
function Session:peaks(ended, is_last)
  if not is_last and now() - self.usage_time < USAGE_INTERVAL then
    return {}
  end
  self.usage_time = now()
  return usage.peaks(self.connection, ended, self.facts:route(ended[1]), is_last)
end

function Session.close() end

return M
