-- Hands one batch to the backend. The intent is journalled first, under a name that the backend
-- can be asked for, so a job that outlives its driver is found again.
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

---Submissions that keep vanishing while the backend answers questions will go on vanishing.
local MOST_VANISHED = 5

local function ids_of(trials)
  return tables.map(trials, tables.field("id"))
end

---@param state State
---@param batch Batch
---@param names table<Batch, string>
---@return string[]? ids  nil while one of them is unconfirmed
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

---@param driver Driver
---@param submission Submission
---@param refusal Refusal?
---@param message string?
local function refused(driver, submission, refusal, message)
  if refusal == "unknown" then
    driver.vanished = driver.vanished + 1
    if driver.vanished > MOST_VANISHED then
      problem.raise("ESLURM", ("submissions keep failing; the last time, %s"):format(message))
    end
    return
  end
  driver:record({ event = "withdraw", name = submission.name })
  if refusal == "rejected" then
    local trials = tables.map(submission.attempts, tables.field("trial"))
    driver:stop(trials, { status = "failed", reason = "rejected", message = message })
  end
end

---@param driver Driver
---@param batch Batch
---@param names table<Batch, string>  of the batches of its decision that were accepted
---@return boolean accepted
function M.batch(driver, batch, names)
  local state, session = driver.state, driver.session
  local after = awaited_ids(state, batch, names)
  if not after then
    return false
  end
  local name = ("%s-%d"):format(driver.name, state.submitted + 1)
  local intent =
    { event = "submit", name = name, time = driver.now(), jobs = tables.map(batch.jobs, ids_of) }
  intent.awaits, intent.follows = batch.awaits, batch.follows
  driver:record(intent, session.durable)
  local submission = state.submissions[name]
  local receipt, message, refusal = session:submit(submission, batch, after)
  driver.trouble = refusal ~= "rejected" and message or nil
  driver.trouble_code = refusal == "full" and "EFULL" or nil
  if not receipt then
    refused(driver, submission, refusal, message)
    return false
  end
  names[batch] = name
  driver:accept(submission, receipt)
  for _, notice in ipairs(receipt.notices) do
    driver.tell(notice)
  end
  return true
end

return M
