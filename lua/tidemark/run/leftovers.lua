-- Deals with the jobs that are left when a driver ends, for whatever reason. Each is cancelled, or
-- the user is shown its id.
local backends = require "tidemark.backend"
local folders = require "tidemark.run.store.folder"
local fs = require "tidemark.util.fs"
local lfs = require "lfs"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class QueuedJob  a job or an array
---@field name string  of its submission
---@field id? string  absent if sbatch gave no answer, and the job has not been found
---@field cluster? string
---@field is_here? boolean  it works in this folder, and not in one that this is a copy of

---With more ids than this, a run of consecutive ones is shown as a range.
local MOST_LISTED = 50

local NEVER_ANSWERED = "sbatch gave no answer for the job %s; "
  .. "if it still arrives it runs nothing, and `%s` removes it"

---@param ids string[]  rising
---@return string[]
local function as_ranges(ids)
  local ranges, first = {}, 1
  for index, id in ipairs(ids) do
    if tonumber(ids[index + 1]) ~= (tonumber(id) or math.huge) + 1 then
      ranges[#ranges + 1], first = first == index and id or ids[first] .. "-" .. id, index + 1
    end
  end
  return ranges
end

---@param queued QueuedJob[]
---@return string[] ids  each once, rising
local function ids_of(queued)
  local ids = tables.keys(tables.set(tables.map(queued, tables.field("id"))))
  table.sort(ids, function(a, b)
    return text.natural_key(a) < text.natural_key(b)
  end)
  return ids
end

---@param queued QueuedJob[]
---@return string words  such as "812, 813"
function M.words(queued)
  local ids = ids_of(queued)
  local words = #ids > MOST_LISTED and as_ranges(ids) or ids
  for _, job in ipairs(queued) do
    words[#words + 1] = not job.id and "perhaps one named " .. job.name or nil
  end
  return text.printable(table.concat(words, ", "))
end

---@param attempts Attempt[]
---@return QueuedJob[] queued  those that are not known to have ended
function M.of(attempts)
  local live = tables.filter(attempts, function(attempt)
    return not attempt.job_state or attempt.job_state.phase ~= "ended"
  end)
  return tables.map(tables.group(live, tables.field("submission")), function(alike)
    local submission, job_state = alike[1].submission, alike[1].job_state or {}
    local id = submission.id or job_state.found and job_state.found.id
    return { name = submission.name, id = id, cluster = submission.cluster }
  end)
end

---The driver's own session is no use here, since it gives up on a signal or a lost lease.
---@param folder Folder
---@param site table
---@return Session
local function new_session(folder, site)
  local context = { folder = folder, site = site, is_brief = true }
  return backends.get(folder.manifest.backend).open(context)
end

---@param session Session
---@param known QueuedJob[]
---@return QueuedJob[] queued  those that are known, with the ids that they lacked, and any others
---@return table<string, true>? listed  the names of those that the backend has, if it answered
local function complete(session, known)
  local listed = session.list_jobs and session:list_jobs()
  local by_name = {}
  for _, job in ipairs(known) do
    by_name[job.name] = job
  end
  for _, job in ipairs(listed or {}) do
    by_name[job.name] = (job.is_here or by_name[job.name]) and job or nil
  end
  local queued = tables.map(tables.keys(by_name), function(name)
    return by_name[name]
  end)
  return queued, listed and tables.set(tables.map(listed, tables.field("name")))
end

---@param session Session
---@param queued QueuedJob[]
---@return string? failure  with the command that cancels them
local function cancel(session, queued)
  local trouble = session:cancel_jobs(queued)
  local message = "the jobs %s could not be cancelled (%s)\n  to stop them: scancel %s"
  local ids = text.printable(table.concat(ids_of(queued), " "))
  return trouble and message:format(M.words(queued), trouble, ids)
end

---@param driver Driver
---@return QueuedJob[]
local function unsettled(driver)
  local queued = {}
  for submission in pairs(driver.unsettled) do
    if submission.open == 0 then
      table.insert(queued, { name = submission.name, id = submission.id })
    end
  end
  return queued
end

---Cancels the jobs that no attempt waits for, such as one that arrived after it was given up.
---@param folder Folder
---@param site table
---@param state State
---@param driver? Driver  that has done its work
---@return string[] notes  on the jobs that may still be there
function M.cancel_strays(folder, site, state, driver)
  local session, notes, strays = new_session(folder, site), {}, {}
  local queued, listed = complete(session, driver and unsettled(driver) or {})
  for _, job in ipairs(queued) do
    if not job.id then
      local command = folders.command("cancel", folder.path)
      table.insert(notes, NEVER_ANSWERED:format(text.printable(job.name), command))
    elseif not state.submissions[job.name] and (not listed or listed[job.name]) then
      table.insert(strays, job)
    end
  end
  notes[#notes + 1] = strays[1] and cancel(session, strays)
  return notes
end

---A command that only looks at a run cancels nothing, not even a job that it has found useless.
---@param folder Folder
---@param seen Attempt[]  that were open before the look
---@return string? note
function M.note_requeued(folder, seen)
  local useless = M.of(tables.filter(seen, function(attempt)
    return (attempt.job_state.restarts or 0) > 0 and attempt.submission.open == 0
  end))
  local note = "Slurm has requeued jobs that will run nothing: %s; `%s` removes them"
  return useless[1] and note:format(M.words(useless), folders.command("cancel", folder.path))
end

---Cancels all jobs of a run whose folder or journal is of no use any more.
---@param folder Folder
---@param site table
---@param known QueuedJob[]
---@return string? outcome  nil if there was no job
function M.cancel_all(folder, site, known)
  local session = new_session(folder, site)
  local queued, listed = complete(session, known)
  local found = tables.filter(queued, tables.field("id"))
  local cancelled = "its jobs were cancelled: " .. M.words(found)
  local said = { found[1] and (cancel(session, found) or cancelled) }
  if #found < #queued then
    table.insert(said, "not found: " .. M.words(tables.without(queued, found)))
  elseif not listed and #known == 0 then
    table.insert(said, "Slurm did not say whether it has jobs named " .. folder.manifest.job_name)
  end
  return said[1] and table.concat(said, "\n  ")
end

---A folder also vanishes when its file system is unmounted, and then it may come back.
---@param path string
---@param device integer  that it was on
---@return boolean
local function is_still_mounted(path, device)
  while not fs.kind(path) and fs.dirname(path) ~= path do
    path = fs.dirname(path)
  end
  return lfs.attributes(path, "dev") == device
end

---@class Failure  of a driver
---@field folder Folder
---@field site table
---@field driver Driver
---@field device? integer  that the folder was on, if it has been deleted or moved

---Jobs stay with Slurm, so that the run can go on, unless they have lost their folder.
---@param failure Failure
---@return string? words  on the jobs, and on what the user can do now
function M.after_failure(failure)
  local folder, driver, device = failure.folder, failure.driver, failure.device
  local session, resume = driver.session, "to go on: " .. folders.command("resume", folder.path)
  local known = tables.extend(M.of(driver.state:open_attempts()), unsettled(driver))
  if not session.durable or #known == 0 then
    return not device and resume or nil
  elseif device and session.cancel_jobs and is_still_mounted(folder.path, device) then
    return M.cancel_all(folder, failure.site, known)
  elseif not tables.all(known, tables.field("id")) then
    known = complete(new_session(folder, failure.site), known)
  end
  local stop = device and "scancel " .. table.concat(ids_of(known), " ")
    or folders.command("cancel", folder.path)
  return ("its jobs stay with Slurm: %s\n  %s\n  to stop:  %s"):format(M.words(known), resume, stop)
end

return M
