-- The object that `tm.run` and `tm.open` return, and its methods.
local T = require "tidemark.recipe.types"
local cost_fields = require "tidemark.recipe.fields.cost"
local origin = require "tidemark.recipe.lua.origin"
local printable = require "tidemark.frontend.api.printable"
local problem = require "tidemark.util.problem"
local runs = require "tidemark.frontend.api.run"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local wording = require "tidemark.report.wording"

local M = {}

local COLUMNS =
  T.field("columns", T.either(T.text, T.list(T.text))) "The printed table has these columns."

local WAIT_ROWS = {
  T.field("failed", T.boolean) "If true, failed and cancelled trials are repeated too.",
  T.field("only", T.either(T.text, T.func, T.table)) "Only these of them are repeated.",
  T.field("jobs", T.integer(1)) "At most this many jobs run at once.",
  T.field("budget", cost_fields.budget) "This becomes the budget of the whole run.",
  T.field("detach", T.boolean) "If true, the call returns once the jobs are submitted.",
  T.field("quiet", T.boolean) "If true, no progress is shown.",
  COLUMNS,
}
local WAIT_OPTIONS = T.record("WaitOptions", WAIT_ROWS)

---The types are loaded late, since most commands only read a run.
local function resume_options()
  local of_run = assert(require("tidemark.recipe.schema").options.by_name)
  return T.record(
    "ResumeOptions",
    tables.extend({
      of_run.params,
      T.field("resources", require("tidemark.recipe.fields.nodes").overrides) "These are changed.",
      of_run.repeats,
      of_run.site,
      of_run.references,
      T.field("reload", T.boolean) "If true, the recipe's files are taken as they are now.",
    }, WAIT_ROWS)
  )
end

local RESULTS_OPTIONS = T.record("ResultsOptions", {
  T.field("reparse", T.either(T.text, T.table)) "This recipe judges the stored output anew.",
  T.field("references", T.either(T.text, T.list(T.text))) "These references judge it anew.",
  COLUMNS,
})

local ONLY = T.field("only", T.either(T.text, T.func, T.table)) "Only these trials count."

local STATUS_OPTIONS = T.record("StatusOptions", {
  ONLY,
  T.field("watch", T.either(T.boolean, T.func)) "Each change is shown, or given to this function.",
})

local LOGS_OPTIONS = T.record("LogsOptions", {
  ONLY,
  T.field("file", T.text) "Only this file of each trial is printed.",
  T.field("rank", T.integer(0)) "Only what this rank printed is printed.",
  T.field("tail", T.integer(1)) "Only this many of the last lines are printed.",
  T.field("follow", T.boolean) "If true, what is added is printed too, until the trials end.",
})

local SHELL_OPTIONS = T.record("ShellOptions", {
  ONLY,
  T.field("time", T.either(T.text, T.number)) "This replaces the time limit of the point.",
  T.field("no_container", T.boolean) "If true, the shell stays outside the container.",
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

---@type table<Folder, string|string[]>
local columns_of = setmetatable({}, { __mode = "k" })

---@param folder Folder
---@param columns? string|string[]  of its table
---@return Run
function M.new(folder, columns)
  local manifest = folder.manifest
  local object = {
    id = manifest.run,
    name = manifest.name,
    dir = folder.path,
    backend = manifest.backend,
    created = manifest.created,
    tags = manifest.tags,
  }
  folder_of[object], columns_of[folder] = folder, columns
  return setmetatable(object, Run)
end

---@param folder Folder
---@param name "wait"|"resume"|"cancel"|"status"|"watch"|"logs"|"results"
---@param options table
---@return boolean is_copy  so the method was carried out on the run's own machine
local function pass_on(folder, name, options)
  return require("tidemark.run.store.copy").read(folder.path) ~= nil
    and require("tidemark.frontend.remote.api").call(folder, name, options)
end

---Makes a method whose action gets the run's folder. If the action returns nothing, the method
---returns the run.
local function method(name, action)
  return problem.public(function(self, ...)
    if not folder_of[self] then
      problem.usage("call it on a run, with a colon: run:%s()", name)
    end
    return action(folder_of[self], ...) or self
  end)
end

local function checked(kind, options, name)
  options = options or {}
  T.check(kind, options, origin.named(name))
  return options
end

---@param folder Folder
---@param options ResumeOptions|WaitOptions
local function keep_columns(folder, options)
  runs.check_columns(folder, options)
  columns_of[folder] = options.columns or columns_of[folder]
end

---@class WaitOptions
---@field failed? boolean
---@field only? string|function|table
---@field jobs? integer
---@field budget? GivenBudget
---@field detach? boolean
---@field quiet? boolean
---@field columns? string|string[]

---@type fun(run: Run, options?: WaitOptions): Run?, string?, string?
Run.wait = method("wait", function(folder, options)
  options = checked(WAIT_OPTIONS, options, "run:wait")
  keep_columns(folder, options)
  if pass_on(folder, "wait", options) then
    return
  end
  runs.drive(folder, options, runs.select_failures(folder, options))
end)

---@class ResumeOptions: WaitOptions
---@field params? table<string, any>  values to add
---@field resources? table<string, any>
---@field repeats? integer
---@field reload? boolean
---@field site? string|table
---@field references? string|string[]

---@type fun(run: Run, options?: ResumeOptions): Run?, string?, string?
Run.resume = method("resume", function(folder, options)
  options = checked(resume_options(), options, "run:resume")
  if pass_on(folder, "resume", options) then
    return
  end
  keep_columns(folder, options)
  options = tables.merge(options, { change = runs.change_of(options) })
  runs.drive(folder, options, runs.select_failures(folder, options))
end)

---@class StatusOptions
---@field only? string|function|table
---@field watch? boolean|fun(status: Status)

---@type fun(run: Run, options?: StatusOptions): Status?, string?, string?
Run.status = method("status", function(folder, options)
  options = checked(STATUS_OPTIONS, options, "run:status")
  local only, watch = options.only, options.watch
  if not watch or pass_on(folder, "watch", options) then
    pass_on(folder, "status", {})
    return printable(runs.status(folder, only), "status")
  end
  local watching = require "tidemark.frontend.api.watch"
  local status, advice = (watch == true and watching.show or watching.changes)(folder, only, watch)
  terminal.say_all({ advice })
  return printable(status, "status")
end)

---@type fun(run: Run, options?: LogsOptions): Run?, string?, string?
Run.logs = method("logs", function(folder, options)
  options = checked(LOGS_OPTIONS, options, "run:logs")
  if not pass_on(folder, "logs", options) then
    require("tidemark.frontend.api.logs").show(folder, options)
  end
end)

---@type fun(run: Run, options?: ShellOptions): integer?, string?, string?
Run.shell = method("shell", function(folder, options)
  options = checked(SHELL_OPTIONS, options, "run:shell")
  return require("tidemark.frontend.api.point_shell").open(folder, options)
end)

---The methods are loaded late, since commands need only the plain data.
local function with_methods(data)
  return require("tidemark.frontend.api.results").with_methods(data)
end

---@class ResultsOptions
---@field reparse? Recipe|table|string
---@field references? string|string[]
---@field columns? string|string[]

---@type fun(run: Run, options?: ResultsOptions): Results?, string?, string?
Run.results = method("results", function(folder, options)
  options = checked(RESULTS_OPTIONS, options, "run:results")
  local all, _, unsaved
  if not pass_on(folder, "results", options) and (options.reparse or options.references) then
    local recipe = options.reparse and require("tidemark.recipe.loader").coerce(options.reparse)
    all, _, unsaved = runs.reparse(folder, recipe, options.references)
  else
    all = runs.read(folder)
  end
  runs.choose_columns(all, options.columns or columns_of[folder], not options.columns)
  runs.add_paired(all)
  -- A script may take the values and never print the table.
  terminal.say_all(tables.extend({ unsaved }, wording.warnings(all)))
  return with_methods(all)
end)

---@type fun(run: Run, only?: string|function|table): Run?, string?, string?
Run.cancel = method("cancel", function(folder, only)
  if not pass_on(folder, "cancel", { only = only }) then
    runs.cancel(folder, only)
  end
end)

function Run:__tostring()
  local all, status = problem.catch(runs.read, folder_of[self])
  if not all then
    return ("%s: %s"):format(self.dir, status)
  end
  runs.choose_columns(all, columns_of[folder_of[self]], true)
  runs.add_paired(all)
  local lines = tables.extend({ tostring(with_methods(all)) }, wording.warnings(all))
  return ("%s\n%s"):format(table.concat(lines, "\n"), printable(status, "status"))
end

return M
