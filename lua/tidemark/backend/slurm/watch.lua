-- Finds out about all of a run's jobs with one question to the controller, and one to the
-- accounting if the controller has forgotten some.
local core = require "tidemark.core"
local diagnosis = require "tidemark.backend.slurm.diagnosis"
local fs = require "tidemark.util.fs"
local jobs = require "tidemark.backend.slurm.jobs"
local lookup = require "tidemark.backend.slurm.lookup"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

---A job can stay COMPLETING for hours after its node has died.
local LONGEST_COMPLETING = 20

---Slurm's times are whole seconds, on another machine's clock.
local CLOCK_MARGIN = 1

local LOG_TAIL = 8192

local QUEUED = tables.set({
  "PENDING",
  "REQUEUED",
  "REQUEUE_HOLD",
  "REQUEUE_FED",
  "SPECIAL_EXIT",
  "RESV_DEL_HOLD",
  "EXPEDITING",
})

---@class Watch
---@field connection Connection
---@field folder Folder
---@field facts Facts
---@field prospects Prospects
local Watch = {}
Watch.__index = Watch

---@class Answers  of one cluster
---@field cluster? string
---@field asked number
---@field queue RowIndex
---@field accounts RowIndex
---@field trouble? string  with the accounting

---@param fields { connection: Connection, folder: Folder, facts: Facts, prospects: Prospects }
---@return Watch
function M.new(fields)
  return setmetatable(tables.merge(fields), Watch)
end

---@param attempt Attempt
---@param found? string  the submission's id, if that has just been found
---@return string? job  such as "812_0"
function M.job_id(attempt, found)
  local id = attempt.submission.id or found
  if id and attempt.submission.size > 1 then
    return ("%s_%d"):format(id, attempt.element)
  end
  return id
end

---@param attempt Attempt
---@param cause Cause
---@param row JobRow?
---@return number? time  after which a status may be the work of the kill
local function sound_until(attempt, cause, row)
  if cause.reason == "out_of_memory" then
    -- A pack can outlive the step that ran out, and each trial's own output tells.
    return #attempt.job == 1 and -math.huge or nil
  elseif not row or not row.ended or cause.reason == "requeued" then
    return nil
  end
  return math.min(row.ended, row.preempted or math.huge) - CLOCK_MARGIN
end

---@param attempt Attempt
---@param row JobRow?
---@return JobState
function Watch:ended(attempt, row)
  local log
  -- A pack that was requeued goes on to complete.
  if not row or row.state ~= "COMPLETED" or #attempt.job > 1 then
    log = fs.read(self.folder:log_path(attempt.submission, attempt.element), -LOG_TAIL)
  end
  local cause = diagnosis.cause(row, log)
  return {
    phase = "ended",
    state = row and row.state,
    cause = cause,
    sound_until = cause and sound_until(attempt, cause, row),
  }
end

---@param row JobRow
---@param asked number
---@return JobState
local function running(row, asked)
  local alive_at = asked
  if row.state ~= "RUNNING" and row.ended then
    alive_at = math.min(asked, row.ended)
  elseif row.state ~= "RUNNING" and row.restarts == 0 then
    -- A requeue wipes the time of the end; without one, nothing is known yet.
    alive_at = -math.huge
  end
  alive_at = math.min(alive_at, row.preempted or math.huge)
  return { phase = "running", sound_until = alive_at - CLOCK_MARGIN }
end

---@param row JobRow?  the controller's
---@param now number
local function needs_accounting(row, now)
  if not row then
    return true
  end
  return row.state == "COMPLETING" and now - (row.ended or now) > LONGEST_COMPLETING
end

---The accounting can show a job as running long after the controller has let it go.
---@param attempt Attempt
---@param answers Answers
---@return JobRow? row  that says how the job ended
local function final_row(attempt, answers)
  local row = lookup.row(answers.queue, attempt)
  if needs_accounting(row, answers.asked) then
    row = lookup.row(answers.accounts, attempt)
  end
  return row and jobs.ENDED[row.state] and row or nil
end

---@param attempt Attempt
---@param answers Answers
---@return JobState
function Watch:job_state(attempt, answers)
  local submission = attempt.submission
  local live, final = lookup.row(answers.queue, attempt), final_row(attempt, answers)
  local found = answers.queue[submission.name] or answers.accounts[submission.name]
  local job_state
  if final then
    job_state = self:ended(attempt, final)
  elseif not live then
    job_state = self:ended(attempt, nil)
    job_state.uncertain = answers.trouble ~= nil
    if not found and not submission.id then
      job_state.phase = "missing"
    end
  elseif QUEUED[live.state] then
    local hopeless = self.prospects:judge(attempt, live, answers.cluster)
    job_state = { phase = "queued", why = live.reason, hopeless = hopeless }
  else
    job_state = running(live, answers.asked)
  end
  job_state.restarts = live and live.restarts
  job_state.found = found and { id = found.id, cluster = answers.cluster }
  job_state.job = M.job_id(attempt, found and found.id)
  return job_state
end

---Raises if the controller does not answer.
---@param attempts Attempt[]
---@param cluster string?
---@return Answers
function Watch:ask(attempts, cluster)
  local asked = core.system.now()
  local queue = lookup.in_queue(self.connection, self.folder.manifest.uid, attempts, cluster)
  local forgotten = tables.filter(attempts, function(attempt)
    return needs_accounting(lookup.row(queue, attempt), asked)
  end)
  local accounts, trouble = problem.catch(lookup.in_accounts, self.connection, forgotten, cluster)
  return {
    cluster = cluster,
    asked = asked,
    queue = queue,
    accounts = accounts or {},
    trouble = trouble,
  }
end

---@param attempts Attempt[]
---@return Attempt[][] groups  one for each cluster
function Watch:by_cluster(attempts)
  return tables.group(attempts, function(attempt)
    return self.facts:route(attempt.submission) or ""
  end)
end

---@param attempts Attempt[]
---@return table<Attempt, JobState> job_states, string? trouble
function Watch:observe(attempts)
  local job_states, trouble = {}, nil
  for _, alike in ipairs(self:by_cluster(attempts)) do
    local answers = self:ask(alike, self.facts:route(alike[1].submission))
    trouble = answers.trouble or trouble
    for _, attempt in ipairs(alike) do
      job_states[attempt] = self:job_state(attempt, answers)
    end
  end
  return job_states, trouble
end

return M
