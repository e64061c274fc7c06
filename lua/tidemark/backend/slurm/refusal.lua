-- What a failure of sbatch says about the job. Only words that are known to mean "not queued" are
-- taken that way; after any others the job may exist.
local M = {}

---@alias Refusal "full"|"unreachable"|"rejected"|"unknown"

---sbatch prints this whenever its request to the controller has failed, and never before that.
local REQUEST_FAILED = "batch job submission failed: ([^\n]*)"

---The request may have arrived.
local BROKEN_OFF = {
  "socket",
  "timed out",
  "zero bytes",
  "message",
  "send failure",
  "receive failure",
  "shutdown failure",
  "connection reset",
  "protocol authentication",
}

local NOT_REACHED = {
  "connect failure",
  "connection refused",
  "standby mode",
  "rate limit exceeded",
  "submissions disabled",
  "error writing script",
  "configuration source",
}

local NO_ROOM = { "temporarily un", "maxjobcount", "nodes are busy", "ports are in use" }

local SUBMIT_LIMITS = { "maxsubmitjob", "submitjobslimit" }

local CONTROLLER_OBJECTS = {
  "invalid",
  "request",
  "require",
  "%f[%a]specif",
  "job violates",
  "denied",
  "not permitted",
  "dependency",
  "too long",
}

---From the C library's parser of flags, or from sbatch's own checks.
local SBATCH_OBJECTS = { "sbatch: [%a ]*option", "sbatch: error: ", "sbatch: fatal: " }

local function mentions(said, patterns)
  for _, pattern in ipairs(patterns) do
    if said:find(pattern) then
      return true
    end
  end
  return false
end

---@param answer string  the cause that sbatch gave
---@param said string  all that it printed
---@return Refusal
local function of_answer(answer, said)
  if mentions(answer, BROKEN_OFF) then
    return "unknown"
  elseif mentions(answer, NOT_REACHED) then
    return "unreachable"
  elseif mentions(answer, NO_ROOM) or mentions(said, SUBMIT_LIMITS) then
    return "full"
  elseif answer == "unspecified error" then
    -- A site's plugin rejects in these words, after a line of its own.
    return said:find("\n.") and "rejected" or "unknown"
  end
  return mentions(answer, CONTROLLER_OBJECTS) and "rejected" or "unknown"
end

---@param result core.ProcessResult  of an sbatch that gave no id
---@return Refusal
function M.classify(result)
  if result.code == 0 or result.signal or result.timed_out then
    return "unknown"
  end
  local said = result.stderr:lower()
  local answer = said:match(REQUEST_FAILED)
  if answer then
    return of_answer(answer, said)
  elseif mentions(said, NOT_REACHED) then
    return "unreachable"
  elseif mentions(said, { "timed out", "persistent connection" }) then
    return "unknown"
  end
  return mentions(said, SBATCH_OBJECTS) and "rejected" or "unknown"
end

return M
