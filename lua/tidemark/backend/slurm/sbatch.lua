-- Makes the flags and the script of a submission, runs sbatch, and reads its answer.
local batches = require "tidemark.job.batch"
local connections = require "tidemark.backend.slurm.connection"
local errors = require "tidemark.backend.slurm.errors"
local request = require "tidemark.recipe.request"
local rounds = require "tidemark.backend.slurm.rounds"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---Slurm takes only the last --dependency flag, so the recipe's own is joined to this one.
---@param flags string[]
---@param after string[]
local function add_dependencies(flags, after)
  local dependency = "--dependency=afterany:" .. table.concat(after, ":")
  for index, flag in ipairs(flags) do
    local own = flag:match("^%-%-dependency=(.*)")
    if own then
      flags[index] = dependency .. "," .. own
      return
    end
  end
  table.insert(flags, dependency)
end

---@param folder Folder
---@param submission Submission
---@param batch Batch
---@param after string[]  ids of jobs to wait for
---@return string[]
function M.flags(folder, submission, batch, after)
  -- A NUL stands for the element while the path's own % signs are doubled.
  local log = folder:log_path(submission, "\0"):gsub("%%", "%%%%"):gsub("\0", "%%a")
  local flags = {
    "--job-name=" .. submission.name,
    "--chdir=" .. folder.path,
    "--output=" .. log,
    "--open-mode=append",
    "--no-requeue",
  }
  if rounds.has_rounds(submission) then
    table.insert(flags, "--no-kill")
  elseif submission.size > 1 then
    local throttle = batch.throttle and "%" .. batch.throttle or ""
    table.insert(flags, ("--array=0-%d%s"):format(submission.size - 1, throttle))
  end
  tables.extend(flags, request.flags(batch.request))
  if #after > 0 then
    add_dependencies(flags, after)
  end
  return flags
end

---@param folder Folder
---@param submission Submission
---@param batch Batch
---@param preamble string
---@return string
function M.script(folder, submission, batch, preamble)
  local launches = {}
  for _, attempt in ipairs(submission.attempts) do
    local index = attempt.element + 1
    launches[index] = launches[index] or {}
    table.insert(launches[index], folder:launch(attempt))
  end
  return batches.render(folder.path, launches, batch.trial_seconds, preamble)
end

---@class Receipt
---@field id string
---@field cluster? string
---@field notices string[]  the other lines that sbatch printed

---@alias Refusal "full"|"unreachable"|"rejected"|"unknown"

---sbatch prints this whenever its request to the controller has failed, and never before that.
local REQUEST_FAILED = "batch job submission failed: ([^\n]*)"

---Slurm's library logs these names when it cannot read the controller's reply. It may then give
---the same "Unspecified error" as a site's submit plugin does.
local UNREADABLE_REPLY = { "slurm_unpack_received_msg", "slurm_receive_msg", "slurm_persist" }

local UNEXPLAINED = "^sbatch: Batch job submission failed: Un%a+ error[ %d]*$"

local SUBMIT_LIMITS = { "maxsubmitjob", "submitjobslimit" }

---These words come from the C library's parser of flags, or from sbatch's own checks.
local REJECTED_BY_SBATCH = { "sbatch: [%a ]*option", "sbatch: error: ", "sbatch: fatal: " }

---@type table<ErrorClass, Refusal>
local REFUSALS = { unreachable = "unreachable", full = "full", rejected = "rejected" }

---@param answer string  the cause that sbatch gave
---@param printed string  all of its errors
---@return Refusal
local function classify_answer(answer, printed)
  local refusal = REFUSALS[errors.class(answer)] or "unknown"
  if refusal ~= "rejected" then
    return refusal
  elseif errors.mentions(printed, UNREADABLE_REPLY) then
    return "unknown"
  end
  return errors.mentions(printed, SUBMIT_LIMITS) and "full" or "rejected"
end

---Only words that are known to mean "not queued" are taken that way. After any others the job may
---exist, which is the refusal "unknown".
---@param result core.ProcessResult  of an sbatch that gave no id
---@return Refusal
function M.classify(result)
  if result.code == 0 or result.signal or result.timed_out then
    return "unknown"
  end
  local printed = result.stderr:lower()
  local answer = printed:match(REQUEST_FAILED)
  if answer then
    return classify_answer(answer, printed)
  elseif errors.class(printed) == "unreachable" then
    return "unreachable"
  elseif errors.mentions(printed, { "timed out", "persistent connection" }) then
    return "unknown"
  end
  return errors.mentions(printed, REJECTED_BY_SBATCH) and "rejected" or "unknown"
end

---The id is read in both of sbatch's forms, since a site's wrapper may drop --parsable.
---@param line string
---@return string? id, string? cluster
local function id_in(line)
  line = text.trim(line)
  if line:find("^Submitted batch job %d") then
    return line:match("%d+"), line:match(" on cluster (%S+)")
  elseif line:find("^%d+$") then
    return line
  end
  return line:match("^(%d+);([%w_.-]+)$")
end

---@param connection Connection
---@param flags string[]
---@param script string
---@return Receipt? receipt, string? message, Refusal? refusal
function M.run(connection, flags, script)
  local result = connection:run("sbatch", tables.extend({ "--parsable" }, flags), script)
  local receipts, notices = {}, text.split(result.stderr, "\r\n")
  for _, line in ipairs(text.split(result.stdout, "\r\n")) do
    local id, cluster = id_in(line)
    if id then
      receipts[#receipts + 1] = { id = id, cluster = cluster, notices = notices }
    else
      notices[#notices + 1] = line
    end
  end
  -- If two lines look like an id, one is a notice, and only the queue can tell which.
  if result.code == 0 and #receipts == 1 then
    return receipts[1]
  elseif result.code == 0 then
    return nil, "sbatch: no clear job id in its answer", "unknown"
  end
  local refusal = #receipts > 0 and "unknown" or M.classify(result)
  local message = connections.failure("sbatch", result) --[[@as string]]
  if message:find(UNEXPLAINED) then
    message = message .. "; a submit plugin of the site answers so when it gives no reason"
  end
  return nil, message, refusal
end

return M
