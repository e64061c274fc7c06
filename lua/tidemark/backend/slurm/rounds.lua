-- A job that runs its trials in rounds. It gets them through files in the run folder, and writes
-- back how far it is. job/runtime/rounds.sh is its other half.
local batches = require "tidemark.job.batch"
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local leases = require "tidemark.util.lease"
local problem = require "tidemark.util.problem"
local runtime = require "tidemark.job.runtime"
local script = require "tidemark.backend.slurm.script"
local shell = require "tidemark.job.shell"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local quote = core.template.quote

---@class RoundProgress  with the number of the last round that has reached each state
---@field began integer
---@field ended integer  its scripts ended while the job ran, so their statuses can be relied on
---@field over integer  its nodes are cleared too, and it is known which of those died
---@field done table<string, true>  folders whose part of a round has ended while the job ran
---@field host? string  that runs the job's script
---@field lost table<string, integer>  `over` at the time when each host was missed

---@param folder Folder
---@param submission Submission
---@param ending string
---@return string
local function path_of(folder, submission, ending)
  return ("%s/logs/%s.%s"):format(folder.path, submission.name, ending)
end

---@param folder Folder
---@param attempt Attempt
---@return string[]
local function hosts_of(folder, attempt)
  return attempt.trial.hosts or folder:unit(attempt.trial).request.nodelist or {}
end

---@param submission Submission
---@return boolean
function M.has_rounds(submission)
  return submission.is_held or submission.rounds ~= nil
end

---@param submission Submission  of a pack
---@return Attempt[][] rounds
local function rounds_of(submission)
  local last = 0
  return tables.map(submission.rounds, function(size)
    last = last + size
    return table.move(submission.jobs[1], last - size + 1, last, 1, {})
  end)
end

---@type table<Attempt, integer>
local numbers = setmetatable({}, { __mode = "k" })

---@param attempt Attempt  that is open
---@return integer number  of its round
local function number_of(attempt)
  local submission = attempt.submission
  if submission.is_held then
    return submission.round.number
  end
  for number, attempts in ipairs(numbers[attempt] and {} or rounds_of(submission)) do
    for _, one in ipairs(attempts) do
      numbers[one] = number
    end
  end
  return numbers[attempt] or 1
end

---@param folder Folder
---@param attempts Attempt[]
---@param number integer
---@return string code  that runs them as a round
local function round_code(folder, attempts, number)
  local lines = tables.map(attempts, function(attempt)
    -- Slurm gives ranks in the order of the hosts' names, however they were listed.
    local hosts = tables.sorted_by(hosts_of(folder, attempt), text.natural_key)
    return batches.command(folder:launch(attempt), "tm_add " .. quote(table.concat(hosts, ",")))
  end)
  return ("%s\ntm_round %d\n"):format(table.concat(lines, "\n"), number)
end

---@param folder Folder
---@param submission Submission
---@param number integer  of the first round in the code
---@param code string
local function write_rounds(folder, submission, number, code)
  problem.check(fs.replace(path_of(folder, submission, "round-" .. number), code))
end

---@param folder Folder
---@param connection Connection
---@return string code  that finds the programs of Slurm on the node
local function find_programs(folder, connection)
  local lines = tables.map({ "squeue", "scancel", "scontrol" }, function(name)
    local line = 'tm_NAME=%s; type "$tm_NAME" &>/dev/null || tm_NAME=NAME\n'
    return line:gsub("NAME", name):format(quote(connection:path_of(name)))
  end)
  local srun = (folder.manifest.site.commands or {}).srun or "srun"
  return ("%stm_find_srun %s\n"):format(table.concat(lines), quote(srun))
end

---The rounds of a pack are written to a file, since they may be too long for a batch script.
---@param folder Folder
---@param connection Connection
---@param submission Submission
---@param batch Batch
---@param preamble string
---@return string script  for sbatch
function M.script(folder, connection, submission, batch, preamble)
  if not submission.is_held then
    local parts = { ("tm_seconds=%d tm_driver=\n"):format(math.ceil(batch.trial_seconds or 0)) }
    for number, attempts in ipairs(rounds_of(submission)) do
      parts[#parts + 1] = round_code(folder, attempts, number)
    end
    write_rounds(folder, submission, 1, table.concat(parts) .. "exit 0\n")
  end
  local start = tables.extend({ 'timeout -k 5 "$1"' }, script.on_first_host(batch.request))
  table.insert(start, '"${@:2}" </dev/null &>>"$tm_job.steps" &')
  return batches.opening(folder.path, preamble)
    .. runtime.waiting
    .. runtime.batch
    .. runtime.slurm
    .. runtime.slurm_overlap
    .. runtime.confinement
    .. runtime.rounds
    .. "\n# tm_start_step SECONDS COMMAND... starts one task on $TIDEMARK_JOB_HEAD.\n"
    .. ("tm_start_step() {\n%s\n}\n\n"):format(shell.command(start))
    .. ("tm_job=%s\n"):format(quote("logs/" .. submission.name))
    .. find_programs(folder, connection)
    .. "tm_allow_overlap\ntm_open_rounds\ntm_run_rounds\n"
end

---@param folder Folder
---@param held Submission
---@param round HandedRound
function M.hand_over(folder, held, round)
  local drivers = leases.numbers(folder.path)
  local owner = leases.dir(".", drivers[#drivers]) .. "/owner"
  local settings = ("tm_seconds=%d tm_driver=%s\n"):format(math.ceil(round.seconds or 0), owner)
  local code = round_code(folder, round.attempts, round.number)
  write_rounds(folder, held, round.number, settings .. code)
end

---@param folder Folder
---@param held Submission
function M.release(folder, held)
  write_rounds(folder, held, held.round and held.round.number + 1 or 1, "exit 0\n")
end

---@param folder Folder
---@param attempts Attempt[]  of one held allocation
function M.expire(folder, attempts)
  local path = path_of(folder, attempts[1].submission, "expire")
  local dirs = tables.map(attempts, function(attempt)
    return (" %s;"):format(folder:launch(attempt).dir)
  end)
  problem.check(fs.replace(path, table.concat(dirs) .. (fs.read(path) or "")))
end

---@param folder Folder
---@param submission Submission
---@return RoundProgress
function M.progress(folder, submission)
  fs.refresh(folder.path .. "/logs")
  local progress = { began = 0, ended = 0, over = 0, lost = {}, done = {} }
  local notes = fs.read(path_of(folder, submission, "progress")) or ""
  for word, value in notes:gmatch("(%a+) (%S+)\n") do
    if word == "lost" then
      progress.lost[value] = progress.lost[value] or progress.over
    elseif word == "done" then
      progress.done[value] = true
    elseif word == "host" then
      progress.host = value
    elseif word == "began" or word == "ended" or word == "over" then
      progress[word] = math.tointeger(tonumber(value)) or progress[word]
    end
  end
  return progress
end

---@param folder Folder
---@param attempt Attempt
---@return boolean
function M.is_over(folder, attempt)
  return M.progress(folder, attempt.submission).over >= number_of(attempt)
end

---Slurm lets a job with --no-kill keep its nodes even when the host of its script has died.
---@param folder Folder
---@param submission Submission
---@param progress RoundProgress
---@param hosts string[]  that the job still has
---@return boolean is_lost
function M.note_lost_script(folder, submission, progress, hosts)
  local host, notes = progress.host, path_of(folder, submission, "progress")
  local is_lost = host ~= nil and hosts[1] ~= nil and not tables.set(hosts)[host]
  if is_lost and not progress.lost[host] then
    problem.check(fs.replace(notes, ("%slost %s\n"):format(fs.read(notes) or "", host)))
  end
  return is_lost
end

---@param reason string
---@param message string
---@param fault? boolean
---@return Outcome
local function failed(reason, message, fault)
  return { status = "failed", reason = reason, message = message, fault = fault }
end

local STRAYED = "its own srun would have run on %s, which is not one of its hosts; call srun "
  .. "without a path and without --exclude, or set pack = 1"

---@param dir string  of an attempt
---@return Outcome? failure
function M.stray_step(dir)
  local host = fs.read(dir .. "/.strayed")
  return host and failed("launcher", STRAYED:format(text.printable(text.trim(host))))
end

local AGAIN = { status = "pending" }
local INTERRUPTED = { status = "pending", message = "the host of its job's script failed" }
local NOT_STARTED = "srun could not start its script on its first host; see logs/%s.steps"

---@param folder Folder
---@param attempt Attempt
---@param progress RoundProgress
---@return Outcome? failure  if one of its hosts was lost before its round was over
local function node_failure(folder, attempt, progress)
  for _, host in ipairs(next(progress.lost) and hosts_of(folder, attempt) or {}) do
    if (progress.lost[host] or math.huge) < number_of(attempt) then
      return failed("node_failure", ("the node %s failed"):format(host), true)
    end
  end
end

---@param folder Folder
---@param attempt Attempt
---@param of_job JobState
---@param progress RoundProgress
---@return JobState
function M.state_of(folder, attempt, of_job, progress)
  local submission, round = attempt.submission, number_of(attempt)
  local own, has_ended = tables.merge(of_job, { round = round }), of_job.phase == "ended"
  local has_parts = next(progress.done) ~= nil
  own.is_late = round > 1 or has_parts
  local is_reliable = has_ended
    and (round <= progress.ended or has_parts and progress.done[folder:launch(attempt).dir])
  -- The last round of a pack waits for its job, which would otherwise be cancelled as a stray.
  local is_last = round == #(submission.rounds or {})
  if is_reliable or round <= progress.over and not is_last then
    own.is_over, own.cause, own.in_doubt = true, nil, nil
    own.unstarted = failed("lost", NOT_STARTED:format(submission.name), true)
  elseif not has_ended then
    own.is_ahead = round > progress.began
    return own
  elseif submission.is_held and round > math.max(1, progress.began) then
    -- The job may have ended long before this round was handed over.
    own.cause, own.unstarted = nil, AGAIN
  elseif progress.lost[progress.host] then
    own.cause, own.in_doubt = INTERRUPTED, true
  elseif own.is_late then
    own.unstarted = AGAIN
  end
  own.failure = node_failure(folder, attempt, progress)
  return own
end

return M
