-- Cancels trials, whether or not a driver is at work on the run.
local backends = require "tidemark.backend"
local core = require "tidemark.core"
local drive = require "tidemark.run.drive"
local journal = require "tidemark.run.store.journal"
local leases = require "tidemark.util.lease"
local leftovers = require "tidemark.run.leftovers"
local loader = require "tidemark.recipe.loader"
local problem = require "tidemark.util.problem"
local records = require "tidemark.job.records"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"

local M = {}

---A driver that takes more seconds than this to read a request may be suspended.
local DRIVER_TIMEOUT = 3
local LONGEST_WAIT = 60

---Without the driver's help, Slurm gets this many seconds to show a job, and then to let it go.
local LONGEST_CONFIRMATION = 15

local SUSPENDED = "process %d on %s drives this run and does not answer; "
  .. "the jobs are cancelled, and the rest will be when it wakes"

---@param state State
---@param ids? integer[]
---@return Trial[] trials  that are pending, except those that have ended and only lack a judge
local function unfinished(state, ids)
  return tables.filter(state:pending(ids), function(trial)
    return not (trial.open and trial.open.is_unjudged)
  end)
end

---@param attempt Attempt
---@return boolean
local function may_be_live(attempt)
  local job_state = attempt.job_state or {}
  return job_state.phase ~= "ended" and not job_state.is_completing
end

---Cancels the jobs directly, and writes nothing to the journal. A job whose sbatch has not answered
---is looked for, and its attempts are fenced, so that it runs nothing if it arrives later.
---@param folder Folder
---@param attempts Attempt[]
---@return Attempt[] left  whose jobs may still be there
---@return string? trouble
local function cancel_jobs(folder, attempts)
  local context = { folder = folder, site = loader.trusted_site(folder) }
  local session = backends.get(folder.manifest.backend).open(context)
  if not session.durable then
    return {}, session:cancel(attempts)
  end
  local began = core.system.monotonic()
  while #attempts > 0 do
    local job_states, unseen = session:observe(attempts)
    for _, attempt in ipairs(attempts) do
      local submission, job_state = attempt.submission, (job_states or {})[attempt]
      attempt.job_state = job_state
      if not submission.id then
        problem.attempt(records.fence, folder:attempt_path(attempt))
        submission.id = job_state and job_state.found and job_state.found.id
      end
    end
    attempts = tables.filter(attempts, may_be_live)
    local trouble, waited = session:cancel(attempts), core.system.monotonic() - began
    if trouble or not job_states or waited > LONGEST_CONFIRMATION then
      return attempts, trouble or unseen
    end
    core.process.wait({}, #attempts > 0 and 0.1 + waited / 4 or 0)
  end
  return {}
end

---@param trials Trial[]
---@return Attempt[]
local function open_attempts(trials)
  return tables.map(trials, tables.field("open"))
end

---@param folder Folder
---@param left Attempt[]
---@param trouble? string
---@return string
local function why_left(folder, left, trouble)
  local queued = backends.get(folder.manifest.backend).can.detach and leftovers.of(left) or {}
  local why = trouble or "they have not stopped yet"
  return queued[1] and ("%s (jobs: %s)"):format(why, leftovers.words(queued)) or why
end

---@param folder Folder
---@param left Trial[]
---@param trouble string?
local function fail_if_any(folder, left, trouble)
  if #left > 0 then
    local message = "%s marked to be cancelled, but %s; run cancel again to be sure"
    local why = why_left(folder, open_attempts(left), trouble)
    problem.raise("ESLURM", message:format(text.plural(#left, "trial"), why))
  end
end

---Cancels the jobs although the folder cannot be written or its journal cannot be read.
---@param folder Folder
---@param ids? integer[]
---@return string? outcome
local function cancel_despite_folder(folder, ids)
  local state = problem.attempt(journal.read, folder)
  if state then
    local left, trouble = cancel_jobs(folder, open_attempts(unfinished(state, ids)))
    return (left[1] or trouble) and why_left(folder, left, trouble)
      or "the jobs are cancelled all the same"
  elseif not ids and backends.get(folder.manifest.backend).can.detach then
    return leftovers.cancel_all(folder, loader.trusted_site(folder), {})
  end
end

---@param folder Folder
---@param ids? integer[]
---@param hooks RunHooks
local function request_and_wait(folder, ids, hooks)
  folder:leave_request({ cancel = ids and core.json.array(ids) or "all" })
  local began = core.system.monotonic()
  while true do
    local holder, waited = leases.holder(folder.path), core.system.monotonic() - began
    if not holder then
      local state, trouble = drive.run(folder, { mode = "cancel", quiet = true }, hooks)
      return fail_if_any(folder, unfinished(state, ids), trouble)
    end
    local left = unfinished(journal.read(folder), ids)
    local is_stalled = waited > DRIVER_TIMEOUT and (not holder.brief or holder.silence)
    if #left == 0 or waited > LONGEST_WAIT then
      return fail_if_any(folder, left)
    elseif is_stalled and folder:has_requests() then
      local attempts, trouble = cancel_jobs(folder, open_attempts(left))
      fail_if_any(folder, tables.map(attempts, tables.field("trial")), trouble)
      return terminal.say(SUSPENDED:format(holder.pid, text.printable(holder.host)))
    end
    core.process.wait({}, 0.1 + waited / 10)
  end
end

---@param folder Folder
---@param ids? integer[]  by default all
---@param hooks RunHooks
function M.run(folder, ids, hooks)
  local _, failure = problem.attempt(request_and_wait, folder, ids, hooks)
  if failure then
    local outcome = failure.code ~= "ESLURM" and cancel_despite_folder(folder, ids)
    problem.raise(failure.code, failure.message .. (outcome and "; " .. outcome or ""))
  end
end

return M
