-- What the commands and a run's Lua methods do with a run: tidemark.run, joined with its results
-- and status.
local core = require "tidemark.core"
local folders = require "tidemark.run.store.folder"
local frozen = require "tidemark.run.measure.frozen"
local gc = require "tidemark.util.gc"
local hooks = require "tidemark.frontend.api.hooks"
local journal = require "tidemark.run.store.journal"
local problem = require "tidemark.util.problem"
local results = require "tidemark.results"
local run = require "tidemark.run"
local statuses = require "tidemark.results.status"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local wording = require "tidemark.report.wording"

local M = {}

---@param folder Folder
---@param state State
---@param notes? string[]
---@param driver? Holder
---@return Status
local function status_of(folder, state, notes, driver)
  local status, unblocked, preparing = statuses.of(folder, state, driver)
  if unblocked then
    status.notes[1] = wording.unblocked(unblocked, folders.command("resume --failed", folder.path))
  else
    status.notes[1] = wording.PREPARING[preparing]
  end
  for _, work in ipairs(driver and {} or statuses.background(state)) do
    table.insert(status.notes, wording.background(work, folders.command("resume", folder.path)))
  end
  if state.diagnosis then
    local diagnosis = require("tidemark.results.diagnosis").of(folder, state)
    status.diagnosis = require("tidemark.report.terminal.diagnosis").with_messages(diagnosis)
    status.ok = status.finished and diagnosis.ok
  end
  tables.extend(status.notes, notes)
  return status
end

---@param folder Folder
---@param state State
---@return boolean
local function has_acceptance(folder, state)
  return not state.diagnosis and frozen.has_acceptance(state.measure or folder.manifest.measure)
end

---The verdict on the nodes is added here, so that every way to read a run has the same `ok`.
---@param folder Folder
---@param state State  with details
---@param ... any  as for `status_of`
---@return Results, Status
local function collect(folder, state, ...)
  local status = status_of(folder, state, ...)
  local all = results.of(folder, state, status)
  if has_acceptance(folder, state) then
    all.acceptance = require("tidemark.results.acceptance").of(all, state)
    status.ok, status.acceptance = all.acceptance.ok, all.acceptance
  end
  return all, status
end

---The state is garbage by now, so its memory can serve whatever is made of the results.
---@param all Results
---@param status Status
---@return Results, Status
local function reclaimed(all, status)
  gc.reclaim(results.samples(all).size.trials)
  return all, status
end

---Reads what the journal has, and asks no backend.
---@param folder Folder
---@param state? State  as `run.read_for_results` gives it, if it is at hand
---@return Results, Status
function M.read_journal(folder, state)
  return reclaimed(collect(folder, state or run.read_for_results(folder)))
end

---@param folder Folder  of a run with `--against`
---@param all? Results  its whole results, if they are at hand
---@return Comparison comparison
---@return table<string, true> undecided  the ids of the points that more trials may decide
function M.compare_with_base(folder, all)
  local base = M.read_journal(require("tidemark.run.store.base").open(folder))
  return require("tidemark.results.gate").of(base, all or (M.read_journal(folder)))
end

---@param folder Folder
---@param all Results  which gain their `comparison`, if the run has `--against` and has ended
---@param status Status
---@return Results, Status
local function with_comparison(folder, all, status)
  if folder.manifest.against and status.finished then
    local comparison, failure = problem.attempt(M.compare_with_base, folder, all)
    all.comparison = comparison
    results.source(all, assert(all.run)).fails_gate = not (comparison and comparison.ok)
    status.notes[#status.notes + 1] = not comparison and failure.message or nil
  end
  return all, status
end

---@param folder Folder
---@param only? string|function|table
---@return Results, Status
function M.read(folder, only)
  local all, status =
    with_comparison(folder, reclaimed(collect(folder, run.refresh(folder, hooks, "results"))))
  return only and results.filter(all, only) or all, status
end

---@param all Results  which gain their `paired`, if one of their runs has pairs
function M.add_paired(all)
  all.paired = results.is_paired(all) and require("tidemark.results.paired").of(all) or nil
end

---Raises for a column that the run can never have. A mended recipe may bring new ones.
---@param folder Folder
---@param options { columns?: string|string[], reload?: boolean }
function M.check_columns(folder, options)
  local names = options.columns
  if names and not options.reload then
    local measure = journal.read(folder).measure or folder.manifest.measure
    require("tidemark.results.columns").check_planned(names, folder:plan().points, measure)
  end
end

---@param all Results
---@param names? string|string[]
---@param is_lenient? boolean  an unknown name gets a message, and does not raise
function M.choose_columns(all, names, is_lenient)
  if names then
    local complaint, is_error = require("tidemark.results.columns").choose(all, names)
    problem.check(is_lenient or not (complaint and is_error), complaint, "EUSAGE")
    terminal.say_all({ complaint })
  end
end

---@param options ResumeOptions
---@return Change?
function M.change_of(options)
  local is_planned = options.reload or next(options.params or {}) or next(options.resources or {})
  if options.site and not is_planned then
    problem.usage("--site is for planning the run again; add --reload to take that site's settings")
  elseif options.references and not options.reload then
    problem.usage("--references goes with --reload; or else use `results --references`")
  elseif is_planned or options.repeats then
    local change = { params = options.params, resources = options.resources, site = options.site }
    change.repeats, change.reload = options.repeats, options.reload
    change.references = options.references
    change.detach, change.quiet = options.detach, options.quiet
    return change
  end
end

---@param folder Folder
---@return table<integer, NodeCheck>? troubles  by the trials that show them
local function troubles_of_nodes(folder)
  local has_checks = frozen.has_acceptance(folder.manifest.measure)
  local acceptance = has_checks and M.status(folder).acceptance
  return acceptance and require("tidemark.results.acceptance").troubles(acceptance) or nil
end

---@return integer trials
---@return string? trouble, string? code
local function drive(folder, options, only)
  local state, trouble, code = run.drive(folder, {
    mode = options.detach and "detach" or nil,
    jobs = options.jobs,
    failed = options.failed,
    only = only,
    doubted = options.failed and troubles_of_nodes(folder) or nil,
    change = options.change,
    budget = options.budget,
    quiet = options.quiet,
  }, hooks)
  return #state.trials, trouble, code
end

---The driver keeps no measurements, so they are read back from its journal.
---@param folder Folder
---@param options table
---@param only? integer[]
---@return Results, Status, string? trouble, string? code
function M.drive_and_read(folder, options, only)
  local trials, trouble, code = drive(folder, options, only)
  gc.reclaim(trials)
  local all, status = with_comparison(folder, M.read_journal(folder))
  return all, status, trouble, code
end

---@param folder Folder
---@param only? string|function|table
---@return integer[]? ids  nil for all
function M.select(folder, only)
  if not only then
    return nil
  end
  local ids = tables.map(M.read(folder, only).trials, tables.field("id"))
  if #ids == 0 then
    problem.usage("--only matches no trial of %s", folder.manifest.run)
  end
  return ids
end

---@param folder Folder
---@param options { failed?: boolean, only?: string|function|table }
---@return integer[]? ids  of the trials to repeat if they failed; nil for all
function M.select_failures(folder, options)
  if options.only and not options.failed then
    problem.usage("--only chooses what --failed repeats; to leave trials out, use `cancel --only`")
  end
  return M.select(folder, options.only)
end

---A program that polls the status must not take a gate that failed for a run that passed.
---@param folder Folder
---@param status Status  which gains the gate's verdict, if the run has `--against` and has ended
---@param all? Results  its whole results, if they are at hand
---@return Status
local function with_verdict(folder, status, all)
  if folder.manifest.against and status.finished then
    local comparison, failure = problem.attempt(M.compare_with_base, folder, all)
    local headline = require("tidemark.report.terminal.comparison").headline
    status.ok = status.ok and comparison ~= nil and comparison.ok
    table.insert(status.notes, comparison and headline(comparison) or failure.message)
  end
  return status
end

---@param folder Folder
---@param only? string|function|table
---@param state State  with details, if `only` is given
---@param ... any  as for `status_of`
---@return Status status  of the trials that `only` keeps
---@return Results? all  if `only` is given
function M.describe(folder, only, state, ...)
  if not only then
    local status = status_of(folder, state, ...)
    if status.finished and has_acceptance(folder, state) then
      status.acceptance = M.read_journal(folder).acceptance
      status.ok = status.acceptance.ok
    end
    return with_verdict(folder, status)
  end
  local all, status = reclaimed(collect(folder, state, ...))
  statuses.narrow(with_verdict(folder, status, all), results.filter(all, only).trials)
  return status, all
end

---@param folder Folder
---@param only? string|function|table
---@return Status
function M.status(folder, only)
  if not only and frozen.has_acceptance(folder.manifest.measure) then
    local all, status = collect(folder, run.refresh(folder, hooks, "results"))
    return with_verdict(folder, status, all)
  end
  return (M.describe(folder, only, run.refresh(folder, hooks, only ~= nil)))
end

---@param folder Folder
---@param only? string|function|table
function M.cancel(folder, only)
  run.cancel(folder, M.select(folder, only), hooks)
end

---@param folder Folder
---@param recipe? Recipe|Suite
---@param references? string|string[]
---@return Results, Status
---@return string? unsaved  a note, also in the status, if the folder keeps its old verdicts
function M.reparse(folder, recipe, references)
  local state, unsaved = run.reparse(folder, recipe, hooks, references)
  local all, status = with_comparison(folder, reclaimed(collect(folder, state, { unsaved })))
  return all, status, unsaved
end

---Once the driver has cleaned up, a signal is raised again, as if Tidemark had not caught it.
---@param folder Folder
---@param options table
---@param only? integer[]
function M.drive(folder, options, only)
  local ok, failure = pcall(drive, folder, options, only)
  if ok then
    return
  end
  ---@cast failure any
  if problem.is(failure) and failure.signal then
    terminal.say(failure.message)
    core.signals.raise(failure.signal)
  end
  error(failure, 0)
end

return M
