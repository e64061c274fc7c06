-- A session submits and watches the Slurm jobs of one run. Equal requests go as one array, and all
-- jobs are polled at once.
local core = require "tidemark.core"
local diagnosis = require "tidemark.backend.slurm.diagnosis"
local fs = require "tidemark.util.fs"
local hardware = require "tidemark.backend.slurm.hardware"
local inventory = require "tidemark.backend.slurm.inventory"
local jobs = require "tidemark.backend.slurm.jobs"
local polling = require "tidemark.backend.slurm.polling"
local problem = require "tidemark.util.problem"
local records = require "tidemark.job.records"
local rounds = require "tidemark.backend.slurm.rounds"
local sbatch = require "tidemark.backend.slurm.sbatch"
local stuck_jobs = require "tidemark.backend.slurm.stuck_jobs"
local tables = require "tidemark.util.tables"
local until_done = require "tidemark.backend.slurm.until_done"
local units = require "tidemark.util.units"
local usage_limits = require "tidemark.backend.slurm.usage_limits"
local watch = require "tidemark.backend.slurm.watch"

local M = {}

local now = core.system.monotonic

---NFS may cache a folder's entries for 60 s.
local OUTPUT_DELAY = "90s"

---A job that cannot start is left in the queue for this long.
local START_GRACE = "15s"

---While the queue has at most this many jobs, each one that ends is replaced without delay.
local FEW_JOBS = 32

---A controller that has never answered is more likely absent than restarting.
local FIRST_ANSWER_DEADLINE = 60

---A job that has just ended may still count against a limit.
local LIMIT_LAG = 10

---The accounting is asked for peaks of memory at most this often.
local PEAKS_INTERVAL = 60

---This is Slurm's default for MaxStepCount.
local MOST_STEPS = 40000

---The nodes of a held allocation are idle until the driver notices that a round is over.
local HELD_PAUSE = 0.1

---So many bytes at the end of a trial's errors are searched for srun's messages. A program that
---was told to end may have printed much after them.
local ERRORS_TAIL, ERRORS_TAIL_AFTER_KILL = 8192, 64 << 20

---@class SlurmSession: Session
---@field folder Folder
---@field connection Connection
---@field cache InventoryCache
---@field polling Polling
---@field stuck_outcome StuckTest
---@field queued integer  jobs that Slurm had when last asked, plus those submitted since
---@field finished table<Attempt, true>  attempts whose status file has appeared
---@field peaks_asked number  when the accounting was last asked for peaks of memory
---@field idle_since? number  when a submit limit was first met though the user had no live job
---@field partners table<Submission, string|false>  what each background job was told to wait for
---@field is_brief? boolean  it only looks at the run
---@field has_had_jobs? boolean
---@field unreachable? string  why the last submission did not reach the controller
local Session = { durable = true }
Session.__index = Session

---@param site table
---@return number seconds  for which a file that a node wrote may stay unseen here
function M.output_delay(site)
  return (assert(units.time((site.patience or {}).output or OUTPUT_DELAY)))
end

---@param folder Folder
---@param connection Connection
---@param is_brief? boolean
---@return Session
function M.new(folder, connection, is_brief)
  local delays, cache = folder.manifest.site.patience or {}, inventory.cache(connection)
  return setmetatable({
    folder = folder,
    connection = connection,
    is_brief = is_brief,
    cache = cache,
    patience = M.output_delay(folder.manifest.site),
    polling = polling.new(now()),
    stuck_outcome = stuck_jobs.test(cache, folder, assert(units.time(delays.start or START_GRACE))),
    queued = 0,
    finished = setmetatable({}, { __mode = "k" }),
    partners = setmetatable({}, { __mode = "k" }),
    peaks_asked = now(),
  }, Session)
end

---@param policy Policy
---@param ahead boolean
---@return Limits
function Session:limits(policy, ahead)
  if
    self.unreachable
    and not self.has_had_jobs
    and now() - self.polling.began > FIRST_ANSWER_DEADLINE
  then
    problem.raise("ESLURM", self.unreachable)
  end
  local parallel_jobs = policy.jobs or policy.max_parallel
  local window = self.polling:most_queued(now())
  if not ahead then
    window = math.min(window, parallel_jobs or math.huge)
  elseif window > 0 and not self.polling.limited_at then
    window = math.huge
  end
  return {
    window = window,
    parallel_jobs = parallel_jobs,
    ahead = ahead,
    pack = policy.pack,
    array = function()
      -- Without the cluster's settings, only a refusal can tell.
      local settings = self.cache:ask(inventory.config)
      return math.min(
        self.polling.array,
        settings and inventory.largest_array(settings) or math.huge
      )
    end,
    steps = function()
      local settings = self.cache:ask(inventory.config) or {}
      return math.tointeger(tonumber(settings.MaxStepCount)) or MOST_STEPS
    end,
    longest = function(name)
      local partition = inventory.find_partition(self.cache:ask(inventory.partitions) or {}, name)
      return partition and partition.max_seconds or math.huge
    end,
  }
end

---A user's submit limit will never lift if a single job exceeds it while the queue is empty.
---@param submission Submission
---@param wanted Request
---@param message string
---@return boolean
function Session:is_limit_permanent(submission, wanted, message)
  if message:find("AssocGrpSubmitJobsLimit") then
    return usage_limits.is_account_closed(self.cache, wanted)
  elseif submission.size > 1 or self.queued > 0 or not message:find("MaxSubmitJob%a*Limit") then
    return false
  end
  local own = "--user=" .. self.folder.manifest.uid
  local rows = problem.catch(jobs.queue, self.connection, {}, { own })
  if not rows or not tables.all(rows, jobs.has_ended) then
    self.idle_since = nil
    return false
  end
  self.idle_since = self.idle_since or now()
  return #rows == 0 or now() - self.idle_since >= LIMIT_LAG
end

---A job may wait in the queue while its run is deleted, and another is made in the same place.
---@param submission Submission
---@return string code  that the job runs first, in the run folder
function Session:preamble(submission)
  local own_name = core.template.quote(self.folder.manifest.job_name)
  local check = "read -rd '' tm_manifest <run.json\n[[ $tm_manifest == *%s* ]] || exit\n"
  return check:format(own_name) .. until_done.code(self.folder, self.connection, submission)
end

---@param submission Submission
---@param batch Batch
---@param after string[]
---@return Receipt? receipt, string? message, Refusal? refusal
function Session:submit(submission, batch, after)
  local flags = sbatch.flags(self.folder, submission, batch, after)
  local preamble = self:preamble(submission)
  local script = rounds.has_rounds(submission)
      and rounds.script(self.folder, self.connection, submission, batch, preamble)
    or sbatch.script(self.folder, submission, batch, preamble)
  local receipt, message, refusal = sbatch.run(self.connection, flags, script)
  self.unreachable = refusal == "unreachable" and message or nil
  if receipt then
    self.has_had_jobs, self.idle_since = true, nil
    self.queued = self.queued + submission.size
    self.polling:note_accepted()
    return receipt
  end
  ---@cast message string
  if submission.size > 1 and message:find("Invalid job array") then
    self.polling:note_too_large(submission.size)
    return nil, message, "full"
  elseif refusal == "full" and self:is_limit_permanent(submission, batch.request, message) then
    return nil, message, "rejected"
  elseif refusal == "full" then
    self.polling:note_full(now(), submission.size, self.queued)
    return nil, "the queue's limit on jobs is reached", refusal
  elseif refusal ~= "rejected" then
    self.polling:back_off(now())
  end
  return nil, message, refusal
end

---@param attempts Attempt[]
---@return table<Attempt, JobState>? job_states, string? trouble
function Session:observe(attempts)
  local job_states, trouble = problem.catch(watch.observe, self, attempts)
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
  self.polling:note_poll(now(), any_ended)
  return job_states, trouble
end

---@param dir string  of an attempt that has its status
---@param may_be_killed boolean
---@return LauncherReport
function Session.disturbance(_, dir, may_be_killed)
  local tail = may_be_killed and ERRORS_TAIL_AFTER_KILL or ERRORS_TAIL
  local report = diagnosis.launcher_report(fs.read(dir .. "/stderr", -tail) or "")
  report.cause = report.cause or rounds.stray_step(dir)
  return report
end

---@param held Submission
---@param round HandedRound
function Session:hand_over(held, round)
  rounds.hand_over(self.folder, held, round)
end

---@param attempts Attempt[]
function Session:expire(attempts)
  rounds.expire(self.folder, attempts)
end

---@param held Submission
function Session:release(held)
  rounds.release(self.folder, held)
end

---@param attempts Attempt[]
---@return string? trouble
function Session:cancel(attempts)
  local trouble
  for connection, alike in self.cache:by_cluster(attempts) do
    local ids = tables.keys(tables.set(tables.map(alike, watch.job_id)))
    if #ids > 1 then
      -- A waiting job could start in the moment after the one before it is cancelled. Slurm may
      -- complain here of the jobs that are not waiting, so only the second call's answer counts.
      problem.catch(jobs.cancel, connection, ids, { "--state=PENDING" })
    end
    local _, failure = problem.catch(jobs.cancel, connection, ids)
    trouble = failure or trouble
  end
  return trouble
end

---@return QueuedJob[]? queued, string? trouble
function Session:list_jobs()
  local folder, queued, seen = self.folder, {}, {}
  local own = { "--user=" .. folder.manifest.uid }
  local rows, trouble = problem.catch(jobs.queue, self.connection, jobs.IDENTITY, own)
  for _, row in ipairs(rows or {}) do
    local name = jobs.submission_name(row, folder)
    if name and not seen[row.job] and not jobs.has_ended(row) and row.state ~= "COMPLETING" then
      local is_here = row.work_dir == folder.path
      seen[row.job], queued[#queued + 1] = true, { name = name, id = row.job, is_here = is_here }
    end
  end
  return rows and queued, trouble
end

---@param queued { id: string, cluster?: string }[]
---@return string? trouble
function Session:cancel_jobs(queued)
  return self:cancel(tables.map(queued, function(job)
    return { submission = { id = job.id, cluster = job.cluster, size = 1 } }
  end))
end

---@param submission Submission
---@param partners? Submission[]
---@return boolean goes_on
function Session:end_after(submission, partners)
  local ids = partners and until_done.ids(submission, partners) or false
  if self.partners[submission] == ids then
    return true
  end
  self.partners[submission] = ids
  return until_done.set(self.folder, submission, ids or nil)
end

---@param attempt Attempt
---@return boolean
function Session:may_be_over(attempt)
  if not self.finished[attempt] and rounds.has_rounds(attempt.submission) then
    self.finished[attempt] = rounds.is_over(self.folder, attempt) or nil
  elseif not self.finished[attempt] and records.has_status(self.folder:attempt_path(attempt)) then
    self.finished[attempt] = true
  end
  return self.finished[attempt] or attempt.stopping ~= nil or not attempt.submission.id
end

---Status files cost the controller nothing, so they decide whether to poll early. That is worth it
---when all jobs are over, or when one is over and more work waits for it.
---@param attempts Attempt[]
---@param has_work_waiting boolean
---@return boolean
function Session:is_worth_polling(attempts, has_work_waiting)
  local one_is_enough = has_work_waiting and self.queued <= FEW_JOBS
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
---@param has_work_waiting boolean
---@return boolean is_due
function Session:wait(attempts, has_work_waiting)
  local first = attempts[1]
  local is_held = first and first.submission.is_held
  core.process.wait({}, is_held and HELD_PAUSE or math.min(1, self.polling:interval(now()) / 20))
  if is_held and not self.finished[first] and rounds.is_over(self.folder, first) then
    self.finished[first] = true
    return true
  end
  return self.polling:is_due(now(), function()
    return self:is_worth_polling(attempts, has_work_waiting)
  end)
end

---@param ended { job?: string, cluster?: string }[]
---@param is_last boolean
---@return table<table, integer|false> peaks  false where none will come
function Session:peaks(ended, is_last)
  if not is_last and now() - self.peaks_asked < PEAKS_INTERVAL then
    return {}
  end
  self.peaks_asked = now()
  return watch.peaks(self.cache:connection_for(ended[1]), ended, is_last)
end

---@class Outage
---@field why string  that the host takes no job
---@field is_down? boolean  so a job that has it cannot use it either

---@param hosts string[]
---@param wanted Request
---@return table<string, Outage> outages  none if Slurm does not answer
function Session:outages(hosts, wanted)
  local is_asked, outages = tables.set(hosts), {}
  for _, node in ipairs(problem.catch(inventory.nodes, self.connection) or {}) do
    local why = is_asked[node.name] and hardware.why_not_soon(node, wanted.reservation)
    outages[node.name] = why and { why = why, is_down = node.state:find("^DOWN") ~= nil } or nil
  end
  return outages
end

function Session.close() end

return M
