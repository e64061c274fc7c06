-- Cancels trials, whether or not a driver is at work on the run.
local backends = require "tidemark.backend"
local core = require "tidemark.core"
local drive = require "tidemark.run.drive"
local fs = require "tidemark.util.fs"
local journal = require "tidemark.run.store.journal"
local leases = require "tidemark.util.lease"
local loader = require "tidemark.recipe.loader"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"

local M = {}

---A driver that takes more seconds than this to read a request may be suspended.
local DRIVER_TIMEOUT = 3
local LONGEST_WAIT = 60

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

---Cancels the jobs directly, and writes nothing to the journal.
---@param folder Folder
---@param ids? integer[]
---@return string? trouble
local function cancel_jobs(folder, ids)
  local context = { folder = folder, site = loader.trusted_site(folder) }
  local session = backends.get(folder.manifest.backend).open(context)
  local trials = unfinished(journal.read(folder), ids)
  return session:cancel(tables.map(trials, tables.field("open")))
end

---@param left Trial[]
---@param trouble string?
local function fail_if_any(left, trouble)
  if #left > 0 then
    local message = "%s marked to be cancelled, but %s; run cancel again to be sure"
    local why = trouble or "they have not stopped yet"
    problem.raise("ESLURM", message:format(text.plural(#left, "trial"), why))
  end
end

---@param folder Folder
---@param ids? integer[]  by default all
---@param hooks RunHooks
function M.run(folder, ids, hooks)
  local request = { cancel = ids and core.json.array(ids) or "all" }
  local _, message, code = problem.catch(folder.leave_request, folder, request)
  if message then
    local jobs = cancel_jobs(folder, ids) or "the jobs are cancelled all the same"
    problem.raise(code, ("%s; %s"):format(message, jobs))
  end
  local began = core.system.monotonic()
  while true do
    local holder, waited = leases.holder(folder.path), core.system.monotonic() - began
    if not holder then
      local state, trouble = drive.run(folder, { mode = "cancel", quiet = true }, hooks)
      return fail_if_any(unfinished(state, ids), trouble)
    end
    local left = unfinished(journal.read(folder), ids)
    local is_unread = #fs.list(folder.path .. "/requests") > 0
    if #left == 0 or waited > LONGEST_WAIT then
      return fail_if_any(left)
    elseif waited > DRIVER_TIMEOUT and is_unread and not holder.brief then
      local trouble = cancel_jobs(folder, ids)
      fail_if_any(trouble and left or {}, trouble)
      return terminal.say(SUSPENDED:format(holder.pid, text.printable(holder.host)))
    end
    core.process.wait({}, 0.1 + waited / 10)
  end
end

return M
