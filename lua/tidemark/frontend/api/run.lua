-- A run, as Lua programs and the commands see it. What changes a run is loaded late, since most
-- callers only look.
local T = require "tidemark.recipe.types"
local core = require "tidemark.core"
local cost = require "tidemark.cost"
local cost_fields = require "tidemark.recipe.fields.cost"
local gc = require "tidemark.util.gc"
local journal = require "tidemark.run.store.journal"
local origin = require "tidemark.recipe.lua.origin"
local printable = require "tidemark.frontend.api.printable"
local problem = require "tidemark.util.problem"
local refresh = require "tidemark.run.refresh"
local results_of = require "tidemark.results"
local statuses = require "tidemark.results.status"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"

local M = {}

local WAIT_OPTIONS = T.record("WaitOptions", {
  { "failed", T.boolean, "Also repeat trials that failed or were cancelled." },
  { "only", T.either(T.text, T.func, T.table), "Which of those." },
  { "jobs", T.integer(1), "The most jobs that run at once." },
  { "budget", cost_fields.budget, "A new budget for the whole run." },
  { "detach", T.boolean, "Submit and return." },
  { "quiet", T.boolean, "Show no progress." },
})

local RESULTS_OPTIONS = T.record("ResultsOptions", {
  { "reparse", T.either(T.text, T.table), "A recipe to judge the stored output by." },
})

---@class Run
---@field id string  the name of its folder when it was made
---@field name string  of its recipe
---@field dir string
---@field backend string
---@field created number
---@field tags table<string, string>
local Run = { __name = "tm.run" }
Run.__index = Run
M.methods = Run

---@type table<Run, Folder>
local folder_of = setmetatable({}, { __mode = "k" })

---@param folder Folder
---@return Run
function M.new(folder)
  local manifest = folder.manifest
  local run = {
    id = manifest.run,
    name = manifest.name,
    dir = folder.path,
    backend = manifest.backend,
    created = manifest.created,
    tags = manifest.tags,
  }
  folder_of[run] = folder
  return setmetatable(run, Run)
end

---@param folder Folder
---@param state State
---@param extras? table
---@return Draft draft, Status status
local function take_stock(folder, state, extras)
  return results_of.draft(folder, state), statuses.of(folder, state, extras)
end

---The state is out of reach by now, and the points' statistics can have its memory.
---@param draft Draft
---@param status Status
---@return Results results, Status status
local function complete(draft, status)
  gc.reclaim(#draft.trials)
  return results_of.complete(draft), status
end

---@param folder Folder
---@param only? string|function|table
---@return Results results, Status status
function M.read(folder, only)
  local results, status = complete(take_stock(folder, refresh.state(folder, cost.tracker, true)))
  return only and results_of.filter(results, only) or results, status
end

---For those who work from the trials alone: the points lack their `metrics` and costs.
---@param folder Folder
---@return Results results, Status status
function M.read_unsummarized(folder)
  local draft, status = take_stock(folder, refresh.state(folder, cost.tracker, true))
  draft.source.is_unsummarized = true
  return complete(draft, status)
end

---@param quiet? boolean
---@return DriveOptions
local function drive_options(quiet)
  local progress = require("tidemark.report.terminal.progress").new(quiet)
  return { progress = progress, new_tracker = cost.tracker, quiet = quiet }
end

---@return integer trials
---@return string? trouble, string? code
local function go_on(folder, options, only)
  local wanted = tables.merge(drive_options(options.quiet), {
    mode = options.detach and "detach" or nil,
    jobs = options.jobs,
    failed = options.failed,
    only = only,
    budget = options.budget,
  })
  local state, trouble, code = require("tidemark.run.resume").run(folder, wanted)
  return #state.trials, trouble, code
end

---The driver keeps no measurements, so they are read back from its journal.
---@param folder Folder
---@param options table
---@param only? integer[]
---@return Results results, Status status, string? trouble, string? code
function M.drive_and_read(folder, options, only)
  local trials, trouble, code = go_on(folder, options, only)
  gc.reclaim(trials)
  local results, status = complete(take_stock(folder, journal.read(folder, true)))
  return results, status, trouble, code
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

---@param folder Folder
---@return Status
function M.status(folder)
  return statuses.of(folder, refresh.state(folder, cost.tracker))
end

---@param folder Folder
---@param only? string|function|table
function M.cancel(folder, only)
  require("tidemark.run.cancel").run(folder, M.select(folder, only), drive_options(true))
end

---@param folder Folder
---@param recipe Recipe|Suite
---@return State state
---@return string? unsaved  a note, if the folder keeps its old verdicts
function M.reparse(folder, recipe)
  refresh.state(folder, cost.tracker)
  return require("tidemark.run.reparse").run(folder, recipe)
end

---After its own cleaning up, a program hears of the signal as if Tidemark had not caught it.
---@param folder Folder
---@param options table
---@param only? integer[]
function M.drive(folder, options, only)
  local ok, failure = pcall(go_on, folder, options, only)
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

---A method that is given the run's folder in place of the run. With no answer, it gives the run.
local function method(name, action)
  return problem.public(function(run, ...)
    if not folder_of[run] then
      problem.usage("call it on a run, with a colon: run:%s()", name)
    end
    return action(folder_of[run], ...) or run
  end)
end

local function checked(kind, options, name)
  options = options or {}
  T.check(kind, options, origin.named(name))
  return options
end

---@class WaitOptions
---@field failed? boolean
---@field only? string|function|table
---@field jobs? integer
---@field budget? GivenBudget
---@field detach? boolean
---@field quiet? boolean

---@type fun(run: Run, options?: WaitOptions): Run?, string?, string?
Run.wait = method("wait", function(folder, options)
  options = checked(WAIT_OPTIONS, options, "run:wait")
  M.drive(folder, options, M.select_failures(folder, options))
end)

---@type fun(run: Run): Status?, string?, string?
Run.status = method("status", function(folder)
  return printable(M.status(folder), "status")
end)

---Loaded late, since commands need only the plain data.
local function with_methods(results)
  return require("tidemark.frontend.api.results").with_methods(results)
end

---@type fun(run: Run, options?: { reparse?: Recipe|table|string }): Results?, string?, string?
Run.results = method("results", function(folder, options)
  options = checked(RESULTS_OPTIONS, options, "run:results")
  if not options.reparse then
    return with_methods(M.read(folder))
  end
  local recipe = require("tidemark.recipe.loader").coerce(options.reparse)
  local state, unsaved = M.reparse(folder, recipe)
  if unsaved then
    terminal.say(unsaved)
  end
  return with_methods(results_of.of(folder, state))
end)

---@type fun(run: Run, only?: string|function|table): Run?, string?, string?
Run.cancel = method("cancel", M.cancel)

function Run:__tostring()
  local results, status = problem.catch(M.read, folder_of[self])
  if not results then
    return ("%s: %s"):format(self.dir, status)
  end
  return ("%s\n%s"):format(with_methods(results), printable(status, "status"))
end

return M
