-- Cancels trials, whether or not a driver is at work on the run.
local backends = require "tidemark.backend"
local core = require "tidemark.core"
local drive = require "tidemark.run.drive"
local fs = require "tidemark.util.fs"
local journal = require "tidemark.run.store.journal"
local leases = require "tidemark.util.lease"
local problem = require "tidemark.util.problem"
local site_loader = require "tidemark.recipe.site_loader"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"

local M = {}

---A driver that takes longer than this to read a request may be suspended.
local DRIVER_PATIENCE = 3
local LONGEST_WAIT = 60

local function unsettled(state, ids)
  local chosen = ids and tables.set(ids)
  return tables.filter(state.trials, function(trial)
    local has_ended = trial.status ~= "pending" or trial.open and trial.open.is_unjudged
    return not has_ended and (not chosen or chosen[trial.id])
  end)
end

---Ends jobs without a word in the journal.
---@param folder Folder
---@param ids? integer[]
---@return string? trouble
local function cancel_jobs(folder, ids)
  local context = { folder = folder, site = site_loader.trusted(folder) }
  local session = backends.get(folder.manifest.backend).open(context)
  local trials = unsettled(journal.read(folder), ids)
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
---@param options DriveOptions
local function cancel_as_driver(folder, ids, options)
  local state, trouble = drive.run(folder, tables.merge(options, { mode = "cancel" }))
  local left = unsettled(state, ids)
  if #left > 0 then
    give_up(left, trouble)
  end
end

---@param folder Folder
---@param ids? integer[]
---@param holder Holder
local function cancel_past_driver(folder, ids, holder)
  local trouble = cancel_jobs(folder, ids)
  if trouble then
    give_up(unsettled(journal.read(folder), ids), trouble)
  end
  local note = "process %d on %s drives this run and does not answer; "
    .. "the jobs are cancelled, and the rest will be when it wakes"
  terminal.say(note:format(holder.pid, text.printable(holder.host)))
end

---@param folder Folder
---@param ids? integer[]  by default all
---@param options DriveOptions
function M.run(folder, ids, options)
  local wish = { cancel = ids and core.json.array(ids) or "all" }
  local _, message, code = problem.catch(folder.leave_request, folder, wish)
  if message then
    local jobs = cancel_jobs(folder, ids) or "the jobs are cancelled all the same"
    problem.raise(code, ("%s; %s"):format(message, jobs))
  end
  local began = core.system.monotonic()
  while true do
    local holder, waited = leases.holder(folder.path), core.system.monotonic() - began
    if not holder then
      return cancel_as_driver(folder, ids, options)
    end
    local left = unsettled(journal.read(folder), ids)
    local is_unread = #fs.list(folder.path .. "/requests") > 0
    if #left == 0 then
      return
    elseif waited > LONGEST_WAIT then
      return give_up(left)
    elseif waited > DRIVER_PATIENCE and is_unread and not holder.brief then
      return cancel_past_driver(folder, ids, holder)
    end
    core.process.wait({}, 0.1 + waited / 10)
  end
end

return M
