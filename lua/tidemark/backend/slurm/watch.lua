-- Finds the states of all of a run's jobs with one question to the controller, and one to the
-- accounting if the controller has forgotten some. It also reads the peak memory of ended jobs.
local core = require "tidemark.core"
local diagnosis = require "tidemark.backend.slurm.diagnosis"
local fs = require "tidemark.util.fs"
local jobs = require "tidemark.backend.slurm.jobs"
local problem = require "tidemark.util.problem"
local rounds = require "tidemark.backend.slurm.rounds"
local tables = require "tidemark.util.tables"
local until_done = require "tidemark.backend.slurm.until_done"

local M = {}

---A job can stay COMPLETING for hours after its node has died.
local LONGEST_COMPLETING = 20

---Slurm writes these causes into a job's log before it sends any signal. If the log lacks them, the
---script was over by then, and only the controller had not heard of it.
local LOGGED_FIRST = tables.set({ "timeout", "node_failure" })

local LOG_TAIL = 8192

---The accounting hears of a job's end a moment after the controller.
local LAST_TRIES, PAUSE = 4, 1

local FIELDS = tables.extend({ "nodelist" }, jobs.IDENTITY)
local QUEUE_FIELDS = tables.extend(
  { "reason", "restarts", "preempted", "partition", "qos", "account", "user", "requested_tres" },
  FIELDS
)

local QUEUED = tables.set({
  "PENDING",
  "REQUEUED",
  "REQUEUE_HOLD",
  "REQUEUE_FED",
  "SPECIAL_EXIT",
  "RESV_DEL_HOLD",
  "EXPEDITING",
})

---@class Poll  the answers of one cluster
---@field cluster? string
---@field asked number
---@field queue JobIndex
---@field accounts JobIndex
---@field trouble? string  why the accounting did not answer

---@param index JobIndex
---@param attempt Attempt
---@return core.JobRow?
local function latest_row(index, attempt)
  local rows = jobs.rows_of(index, attempt)
  return rows[#rows]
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
---@param cause Outcome
---@param log string?
---@return boolean
local function is_in_doubt(attempt, cause, log)
  if cause.reason == "out_of_memory" then
    -- A pack can outlive the step that ran out of memory, so each trial's own output decides.
    return #attempt.job == 1
  elseif LOGGED_FIRST[cause.reason] and log then
    return diagnosis.cause(nil, log) ~= nil
  end
  return cause.reason ~= "requeued"
end

---@param folder Folder
---@param attempt Attempt
---@param row core.JobRow?
---@param cache InventoryCache?  of the job's cluster
---@return JobState
local function ended(folder, attempt, row, cache)
  local log
  -- A pack's log is read even if it completed, since only the log shows that it was requeued.
  if not row or row.state ~= "COMPLETED" or #attempt.job > 1 then
    fs.refresh(folder.path .. "/logs")
    log = fs.read(folder:log_path(attempt.submission, attempt.element), -LOG_TAIL)
  end
  local cause = diagnosis.cause(row, log, cache)
  if cause and cause.status == "cancelled" and until_done.has_ended(folder, attempt.submission) then
    cause = until_done.ENDED
  end
  return {
    phase = "ended",
    state = row and row.state,
    cause = cause,
    in_doubt = cause and is_in_doubt(attempt, cause, log),
  }
end

---@param row core.JobRow?  the controller's
---@param attempt Attempt
---@param now number
local function needs_accounting(row, attempt, now)
  if not row then
    return true
  end
  return row.state == "COMPLETING" and now - (attempt.completing_at or now) > LONGEST_COMPLETING
end

---@param session SlurmSession
---@param attempt Attempt
---@param poll Poll
---@return JobState
local function state_of(session, attempt, poll)
  local submission = attempt.submission
  local live = latest_row(poll.queue, attempt)
  local final = live
  if needs_accounting(live, attempt, poll.asked) then
    final = latest_row(poll.accounts, attempt)
  end
  local found = poll.queue[submission.name] or poll.accounts[submission.name]
  local job_state
  -- The accounting can show a job as running long after the controller has let it go.
  if final and jobs.has_ended(final) then
    job_state = ended(session.folder, attempt, final, not poll.cluster and session.cache or nil)
  elseif not live then
    job_state = ended(session.folder, attempt, nil)
    job_state.uncertain = poll.trouble ~= nil
    if not found and not submission.id then
      job_state.phase = "missing"
    end
  elseif QUEUED[live.state] then
    local hopeless = session.stuck_outcome(attempt, live, poll.cluster)
    job_state = { phase = "queued", why = live.reason, hopeless = hopeless }
  else
    job_state = { phase = "running", in_doubt = true, is_completing = live.state == "COMPLETING" }
    job_state.is_suspended = live.state == "SUSPENDED" or live.state == "STOPPED" or nil
  end
  job_state.restarts = live and live.restarts
  job_state.found = found and { id = found.id, cluster = poll.cluster }
  job_state.job = M.job_id(attempt, found and found.id)
  return job_state
end

---A submission whose id never arrived is looked for by its name, from the time that it was made.
---@param connection Connection
---@param folder Folder
---@param attempts Attempt[]
---@return JobIndex
local function ask_accounting(connection, folder, attempts)
  local ids, names, earliest = {}, {}, math.huge
  for _, submission in ipairs(jobs.submissions_of(attempts)) do
    if submission.id then
      table.insert(ids, submission.id)
    else
      table.insert(names, submission.name)
      earliest = math.min(earliest, submission.time)
    end
  end
  local rows = jobs.history_by_id(connection, FIELDS, ids, { "--allocations" }) or {}
  for _, some in ipairs(tables.chunks(names, jobs.MOST_NAMES)) do
    local filters = { "--allocations", "--name=" .. table.concat(some, ",") }
    tables.extend(filters, jobs.since(earliest))
    tables.extend(rows, jobs.history(connection, FIELDS, filters))
  end
  return jobs.index(rows, folder, attempts)
end

---Raises if the controller does not answer.
---@param connection Connection
---@param folder Folder
---@param attempts Attempt[]
---@return Poll
function M.poll(connection, folder, attempts)
  local poll = { cluster = connection.cluster, asked = core.system.monotonic() }
  poll.queue = jobs.queue_of(connection, QUEUE_FIELDS, folder, attempts)
  local forgotten = tables.filter(attempts, function(attempt)
    return needs_accounting(latest_row(poll.queue, attempt), attempt, poll.asked)
  end)
  local accounts, trouble = problem.catch(ask_accounting, connection, folder, forgotten)
  poll.accounts, poll.trouble = accounts or {}, trouble
  return poll
end

---@param session SlurmSession
---@param attempts Attempt[]  of one job of rounds
---@param poll Poll
---@param job_states table<Attempt, JobState>  which is filled
local function add_rounds(session, attempts, poll, job_states)
  local folder, submission = session.folder, attempts[1].submission
  local live, progress = latest_row(poll.queue, attempts[1]), rounds.progress(folder, submission)
  -- A job fails if the host of its script is set down while slurmd still runs there.
  local state = live and live.state
  local has_hosts = state == "RUNNING" or state == "FAILED"
  local hosts = has_hosts and live and core.slurm.expand_hosts(live.nodelist or "")
  if
    hosts
    and not session.is_brief
    and rounds.note_lost_script(folder, submission, progress, hosts)
    and state == "RUNNING"
  then
    session:cancel({ attempts[1] })
  end
  local of_job
  for _, attempt in ipairs(attempts) do
    -- Only in the queue does the state depend on the attempt, by its own hosts.
    of_job = of_job and of_job.phase ~= "queued" and of_job or state_of(session, attempt, poll)
    job_states[attempt] = rounds.state_of(folder, attempt, of_job, progress)
    job_states[attempt].hosts = hosts or nil
  end
end

---@param session SlurmSession
---@param attempts Attempt[]
---@return table<Attempt, JobState> job_states, string? trouble
function M.observe(session, attempts)
  local job_states, trouble = {}, nil
  for connection, alike in session.cache:by_cluster(attempts) do
    local poll = M.poll(connection, session.folder, alike)
    trouble = poll.trouble or trouble
    for _, own in ipairs(tables.group(alike, tables.field("submission"))) do
      if rounds.has_rounds(own[1].submission) then
        add_rounds(session, own, poll, job_states)
      end
      for _, attempt in ipairs(own) do
        job_states[attempt] = job_states[attempt] or state_of(session, attempt, poll)
      end
    end
  end
  return job_states, trouble
end

---@param rows core.JobRow[]
---@return table<string, integer|false> peaks  of jobs whose steps have all ended
local function peaks_by_job(rows)
  local peaks, unfinished = {}, {}
  for _, row in ipairs(rows) do
    local job = row.element and row.id or row.job
    local peak = math.max(peaks[job] or 0, row.peak_memory_bytes or 0)
    unfinished[job] = unfinished[job] or not jobs.has_ended(row)
    peaks[job] = peak > 0 and peak
    if unfinished[job] then
      peaks[job] = nil
    end
  end
  return peaks
end

---Reads the peak memory that Slurm sampled, for jobs that could not measure their own.
---@param connection Connection
---@param verdicts { job?: string }[]
---@param is_last boolean  there will be no later question, so a short wait is worthwhile
---@return table<table, integer|false> peaks  false where none will come
function M.peaks(connection, verdicts, is_last)
  local ids = tables.keys(tables.set(tables.map(verdicts, function(verdict)
    return verdict.job and verdict.job:match("^%d+")
  end)))
  local found = {}
  for tries_left = is_last and LAST_TRIES - 1 or 0, 0, -1 do
    local rows = problem.catch(jobs.history_by_id, connection, { "peak_memory_bytes" }, ids)
    local peaks, is_complete = peaks_by_job(rows or {}), true
    for _, verdict in ipairs(verdicts) do
      found[verdict] = rows ~= nil and verdict.job ~= nil and peaks[verdict.job]
      is_complete = is_complete and found[verdict] ~= nil
    end
    if is_complete or tries_left == 0 then
      break
    end
    core.process.wait({}, PAUSE)
  end
  return found
end

return M
