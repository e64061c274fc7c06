-- The way in to a run: create it, drive it, refresh its state, cancel it, or judge it again. Most
-- commands only look at a run, so everything that changes one is loaded when it is called.
local copies = require "tidemark.run.store.copy"
local core = require "tidemark.core"
local journal = require "tidemark.run.store.journal"
local leases = require "tidemark.util.lease"
local old_values = require "tidemark.run.old_values"
local problem = require "tidemark.util.problem"

local M = {}

---@alias NewCostTracker fun(folder: Folder, driver: Driver): CostTracker?

---@class RunHooks  what a run needs from the folders above it, which it may not load
---@field freeze_prices fun(plan: Plan, job_name: string): FrozenPrices?
---@field cost_tracker NewCostTracker
---@field undecided fun(folder: Folder): table<string, true>  ids of points, for `--against`
---@field progress fun(quiet?: boolean): Progress
---@field on_finish fun(folder: Folder, state: State)  does nothing unless the run has newly ended

---Raises if the plan could not run from here. It is cheap, so it comes before any download.
---@param plan Plan
---@param options PlanOptions
function M.check(plan, options)
  require("tidemark.run.create").check(plan, options)
end

---Freezes a plan into a new run folder at the plan's `root`.
---@param plan Plan
---@param options PlanOptions|{ budget?: Cost }
---@param hooks RunHooks
---@return Folder? folder  nil if that path is taken
function M.create(plan, options, hooks)
  return require("tidemark.run.create").folder(plan, options, hooks)
end

---Works on a run, whether it is new or was left unfinished.
---@param folder Folder
---@param options DriveOptions
---@param hooks RunHooks
---@return State state
---@return string? trouble  with the backend, if the driver left with trials pending
---@return string? code  "EFULL" if the trouble is only a limit on jobs
function M.drive(folder, options, hooks)
  copies.refuse(folder.path)
  local state, trouble, code = require("tidemark.run.drive").run(folder, options, hooks)
  hooks.on_finish(folder, state)
  return state, trouble, code
end

---@param folder Folder
---@param ids? integer[]  by default all trials
---@param hooks RunHooks
function M.cancel(folder, ids, hooks)
  copies.refuse(folder.path)
  if ids and folder.manifest.is_diagnosis then
    problem.usage("a diagnosis is cancelled as a whole; leave out --only")
  end
  require("tidemark.run.cancel").run(folder, ids, hooks)
  if folder.manifest.site.on_finish then
    M.refresh(folder, hooks)
  end
end

---Judges the stored output again by another recipe, or by other references.
---@param folder Folder
---@param recipe? Recipe|Suite
---@param hooks RunHooks
---@param references? string|string[]
---@return State state  with details
---@return string? unsaved  a note, if the folder keeps its old verdicts
function M.reparse(folder, recipe, hooks, references)
  copies.refuse(folder.path)
  if folder.manifest.is_diagnosis then
    problem.usage("a diagnosis chose its groups by its values, so it cannot be judged anew")
  end
  M.refresh(folder, hooks)
  return require("tidemark.run.reparse").run(folder, recipe, references)
end

---The results of a paired run and of a diagnosis look at each trial of the state. So do those of a
---run whose old bounds differ from point to point.
---@param folder Folder
---@param may_be_priced? boolean  Slurm is about to be asked for charges that are not final
---@return State state  with details, and if possible without its routine trials
function M.read_for_results(folder, may_be_priced)
  local manifest = folder.manifest
  local state = not (manifest.paired or manifest.is_diagnosis) and journal.read_settled(folder)
  if not state then
    return journal.read(folder, true)
  end
  local has_bounds_by_point = old_values.depend_on_point(folder, state)
  if has_bounds_by_point or may_be_priced and next(state.charges.provisional) then
    state.routine.reader:close()
    return journal.read(folder, true)
  end
  return state
end

M.OUT_OF_DATE = "this may be out of date: "

local SILENT = "process %d on %s drove this run, and is silent; `resume` takes its place"

local function submit_nothing()
  return { window = 0 }
end

---@param folder Folder
---@return boolean
function M.can_see_jobs(folder)
  local manifest = folder.manifest
  local is_elsewhere = manifest.backend == "local" and manifest.host ~= core.system.identity().host
  return folder:is_own() and not is_elsewhere
end

---Brings a run's state up to date without submitting or cancelling anything. Attempts that have
---ended are judged, and their verdicts are journalled unless a driver is there to do that.
---@param folder Folder
---@param hooks RunHooks
---@param with_details? boolean|"results"  also reads the measurements, as `read_for_results` may
---@param session? Session  of a caller that looks again and again
---@return State state
---@return string[] notes  on what could not be brought up to date
---@return Holder? driver  the other process that is at work on the run
function M.refresh(folder, hooks, with_details, session)
  local holder = leases.holder(folder.path)
  local is_online, taken = M.can_see_jobs(folder), nil
  if is_online and not holder then
    -- A folder that cannot be written is read all the same.
    taken = problem.catch(leases.take, folder.path, true)
  end
  local lease <close> = taken
  local notes = { copies.note(folder.path) }
  if holder and not holder.brief and leases.seems_dead(folder.path, holder) then
    notes[1], holder = SILENT:format(holder.pid, holder.host), nil
  end
  local state = with_details == "results" and M.read_for_results(folder, is_online)
    or journal.read(folder, with_details and true)
  -- Slurm is asked for charges only if they can be saved, or are about to be shown.
  local is_priced = is_online and folder.manifest.prices and (lease or with_details)
  if next(state.submissions) or is_priced and next(state.charges.provisional) then
    local driver = require("tidemark.run.driver_io").new_driver(folder, {
      state = state,
      lease = lease,
      offline = not is_online,
      session = session,
      is_brief = true,
      keeps_details = with_details and true,
      judge = require("tidemark.run.measure").lazy_judge(folder, state, notes),
    })
    local seen = driver:observe()
    notes[#notes + 1] = require("tidemark.run.leftovers").note_requeued(folder, seen)
    driver:advance(submit_nothing)
    if driver.trouble then
      table.insert(notes, M.OUT_OF_DATE .. driver.trouble)
    elseif lease then
      driver:collect_usage(true)
    end
    local tracker = is_priced and not driver.trouble and hooks.cost_tracker(folder, driver)
    if tracker then
      tracker:finish()
      if with_details and tracker.trouble then
        table.insert(notes, "not priced: " .. tracker.trouble)
      end
    end
  end
  if lease then
    lease:release()
    hooks.on_finish(folder, state)
  end
  return state, notes, holder and not holder.brief and holder or nil
end

return M
