-- Lets the job of a member with `until_done` end without a driver. The driver writes the ids of the
-- jobs that it runs beside into a file, and the job cancels itself when those have left the queue.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local runtime = require "tidemark.job.runtime"
local tables = require "tidemark.util.tables"

local M = {}

---The trial is not skipped at once, since it is needed again if a partner is retried.
M.ENDED = { status = "pending", message = "it ended with the members that it ran beside" }

---@param folder Folder
---@param submission Submission
---@return string
local function path_of(folder, submission)
  return ("%s/logs/%s.until"):format(folder.path, submission.name)
end

---@param submission Submission
---@return boolean
local function has_partners(submission)
  return submission.attempts[1].trial.member.until_done[1] ~= nil
end

---@param folder Folder
---@param connection Connection
---@param submission Submission
---@return string code  for the start of its batch script
function M.code(folder, connection, submission)
  if not has_partners(submission) then
    return ""
  end
  local words = tables.map(
    { path_of(folder, submission), connection:path_of("squeue"), connection:path_of("scancel") },
    core.template.quote
  )
  return ("%stm_until_done %s </dev/null &\n"):format(runtime.until_done, table.concat(words, " "))
end

---@param submission Submission
---@param partners Submission[]  all with their ids
---@return string? lines  nil if the job could not see one of them, which is on another cluster
function M.ids(submission, partners)
  local is_in_sight = tables.all(partners, function(partner)
    return partner.cluster == submission.cluster
  end)
  local ids = partners[1] and tables.map(partners, tables.field("id")) or { "none" }
  return is_in_sight and table.concat(ids, "\n") .. "\n" or nil
end

---@param folder Folder
---@param submission Submission
---@return boolean has_ended  its job has decided to cancel itself
function M.has_ended(folder, submission)
  if not has_partners(submission) then
    return false
  end
  fs.refresh(folder.path .. "/logs")
  return fs.kind(path_of(folder, submission) .. ".ended") ~= nil
end

---The job renames the file before it cancels itself. So a driver that removes the file either keeps
---the job running, or learns that it is too late.
---@param folder Folder
---@param submission Submission
---@param ids? string  nil while more jobs of the partners may follow
---@return boolean goes_on
function M.set(folder, submission, ids)
  if ids then
    problem.check(fs.replace(path_of(folder, submission), ids))
  else
    os.remove(path_of(folder, submission))
  end
  return not M.has_ended(folder, submission)
end

return M
