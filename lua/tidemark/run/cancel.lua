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

local function unfinished(state, ids)
  local chosen = ids and tables.set(ids)
  return tables.filter(state.trials, function(trial)
    local has_ended = trial.status ~= "pending" or trial.open and trial.open.is_unjudged
    return not has_ended and (not chosen or chosen[trial.id])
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
local function give_up(left, trouble)
  local marked = text.plural(#left, "trial")
  local why = trouble or "they have not stopped yet"
  local message = "%s marked to be cancelled, but %s; run cancel again to be sure"
  problem.raise("ESLURM", message:format(marked, why))
end

---@param folder Folder
---@param ids? integer[]
---@param hooks RunHooks
local function cancel_as_driver(folder, ids, hooks)
  local state, trouble = drive.run(folder, { mode = "cancel", quiet = true }, hooks)
  local left = unfinished(state, ids)
  if #left > 0 then
    give_up(left, trouble)
  end
end

---@param folder Folder
---@param ids? integer[]
---@param holder Holder
local function cancel_without_driver(folder, ids, holder)
  local trouble = cancel_jobs(folder, ids)
  if trouble then
    give_up(unfinished(journal.read(folder), ids), trouble)
  end
  local note = "process %d on %s drives this run and does not answer; "
    .. "the jobs are cancelled, and the rest will be when it wakes"
  terminal.say(note:format(holder.pid, text.printable(holder.host)))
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
      return cancel_as_driver(folder, ids, hooks)
    end
    local left = unfinished(journal.read(folder), ids)
    local is_unread = #fs.list(folder.path .. "/requests") > 0
    if #left == 0 then
      return
    elseif waited > LONGEST_WAIT then
      return give_up(left)
    elseif waited > DRIVER_TIMEOUT and is_unread and not holder.brief then
      return cancel_without_driver(folder, ids, holder)
    end
    core.process.wait({}, 0.1 + waited / 10)
  end
end

return M
