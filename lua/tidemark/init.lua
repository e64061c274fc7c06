-- Tidemark's public interface. Misuse raises an error, and any other failure, such as one of Slurm
-- or of a disk, returns `nil, message, code`. Each part is loaded when it is first used, so that a
-- command starts quickly.
require "tidemark.util.aliases"

local core = require "tidemark.core"
local markers = require "tidemark.recipe.markers"
local problem = require "tidemark.util.problem"
local recipes = require "tidemark.recipe"
local tables = require "tidemark.util.tables"

local public = problem.public

local tm = { version = require "tidemark.util.version" }

---@type fun(fields: tm.RecipeFields): Recipe
tm.recipe = public(recipes.new)

---@type fun(fields: tm.SuiteFields|(tm.MemberFields|Recipe)[]): Suite
tm.suite = public(function(fields)
  return require("tidemark.recipe.suite").new(fields)
end)

---@type fun(fields: tm.SiteFields): Site
tm.site = public(function(fields)
  return require("tidemark.recipe.site").new(fields)
end)

---@type fun(name: string, ...: string): Recipe
tm.load = public(function(...)
  return require("tidemark.recipe.loader").load(...)
end)

tm.axis = public(markers.axis)
tm.value = public(markers.value)
tm.secret = public(markers.secret)
tm.range = public(markers.range)
tm.doubling = public(markers.doubling)

---@param options? table
---@param kind? Type  by default the options of a run
local function checked(options, kind)
  local origin = require "tidemark.recipe.lua.origin"
  kind = kind or require("tidemark.recipe.schema").options
  require("tidemark.recipe.types").check(kind, options or {}, origin.here())
  return options or {}
end

---@param options? tm.RunOptions
---@return tm.RunOptions options  in which the base is the path of its folder
local function run_options(options)
  local base = checked(options).against
  if type(base) == "table" and type(base.dir) ~= "string" then
    problem.usage("`against` takes a run, or the path of its folder")
  end
  return tables.merge(options, { against = type(base) == "table" and base.dir or nil })
end

---@alias AnyRecipe Recipe|tm.RecipeFields|string

---@type fun(recipe: AnyRecipe, options?: tm.RunOptions): PlanView
tm.plan = public(function(recipe, options)
  recipe = require("tidemark.recipe.loader").coerce(recipe)
  options = recipes.options(recipe, run_options(options) --[[@as PlanOptions]])
  local plan = require("tidemark.plan").preview(recipe, options)
  require("tidemark.frontend.api.comparing").check(plan, options)
  return require("tidemark.report.terminal.plan").preview(plan, options.budget):data()
end)

local function start(recipe, options)
  local runs = require "tidemark.frontend.api.run"
  options = recipes.options(recipe, options)
  local folder = require("tidemark.frontend.api.start").create(recipe, options)
  runs.drive(folder, options)
  return folder
end

---@type fun(recipe: AnyRecipe, options?: tm.RunOptions): Run?, string?, string?
tm.run = public(function(recipe, options)
  if type(options) == "table" and options.on then
    local copy = require("tidemark.frontend.remote.api").run(recipe, run_options(options))
    return require("tidemark.frontend.api.run_object").new(copy, options.columns)
  end
  recipe = require("tidemark.recipe.loader").coerce(recipe)
  options = run_options(options)
  return require("tidemark.frontend.api.run_object").new(start(recipe, options), options.columns)
end)

---@type fun(recipe?: AnyRecipe, options?: tm.DiagnoseOptions): Diagnosis?, string?, string?
tm.diagnose = public(function(recipe, options)
  local diagnose, runs =
    require "tidemark.frontend.api.diagnose", require "tidemark.frontend.api.run"
  diagnose.refuse_others(type(options) == "table" and options or {})
  options = checked(options, diagnose.options)
  local folder
  if options.on then
    folder = require("tidemark.frontend.remote.api").run(recipe, options, "diagnose")
  else
    local loaded = require("tidemark.recipe.loader").coerce(recipe or diagnose.DEFAULT_RECIPE)
    local own = recipes.options(loaded, options) --[[@as tm.DiagnoseOptions]]
    folder = diagnose.create(loaded, own, not recipe)
    runs.drive(folder, { quiet = options.quiet })
  end
  local _, status = runs.read_journal(folder)
  return require("tidemark.frontend.api.printable")(status.diagnosis, "diagnosis")
end)

---@param command string|string[]
---@param resources? tm.Resources
---@param options? tm.RunOptions
---@return ShellResult
local function sh(command, resources, options)
  if command == nil then
    problem.usage('tm.sh: give a command in quotes, as in tm.sh "hostname"')
  end
  local recipe = recipes.new({ name = "sh", run = command, resources = resources })
  local quietly = not require("tidemark.util.terminal").width()
  return require("tidemark.frontend.api.shell").result(
    start(recipe, tables.merge({ quiet = quietly }, run_options(options)))
  )
end
tm.sh = public(sh)

---@type fun(dir?: string): Run
tm.open = public(function(dir)
  return require("tidemark.frontend.api.run_object").new(
    require("tidemark.run.store.folder").open(dir)
  )
end)

---@type fun(home?: string, filter?: tm.RunFilter): Run[]
tm.runs = public(function(home, filter)
  local lookup = require "tidemark.run.store.lookup"
  if home ~= nil and type(home) ~= "string" then
    problem.usage("tm.runs: the folder comes first, as in tm.runs(nil, { name = ... })")
  end
  local folders = lookup.runs(home, checked(filter, lookup.filter))
  return setmetatable(tables.map(folders, require("tidemark.frontend.api.run_object").new), {
    __tostring = function()
      local terminal_runs = require "tidemark.report.terminal.runs"
      return terminal_runs.table(terminal_runs.rows(folders))
    end,
  })
end)

---@type fun(runs?: string|(Run|string)[], filter?: tm.RunFilter): Results?, string?, string?
tm.results = public(function(runs, filter)
  filter = checked(filter, require("tidemark.run.store.lookup").filter)
  local results = require("tidemark.frontend.api.many_runs").read(runs, filter)
  return require("tidemark.frontend.api.results").with_methods(results)
end)

---@alias AnyResults Run|Results|string

---@param given any
---@param name? string  of the function that was called, by default tm.compare
---@return Results
local function results_of(given, name)
  local runs = require "tidemark.frontend.api.run"
  if type(given) == "string" then
    return (runs.read(require("tidemark.run.store.folder").open(given)))
  elseif getmetatable(given) == require("tidemark.frontend.api.run_object").methods then
    return problem.check(given:results())
  elseif getmetatable(given) ~= require("tidemark.frontend.api.results").methods then
    local message = "%s: give a run, its results or its folder, not %s"
    problem.usage(message, name or "tm.compare", type(given))
  end
  return given
end

---@type fun(base: AnyResults, new: AnyResults, options?: tm.CompareOptions): Comparison?, string?
tm.compare = public(function(base, new, options)
  local compare = require "tidemark.results.compare"
  options = checked(options, compare.options)
  local comparison = compare.results(results_of(base), results_of(new), options)
  return require("tidemark.frontend.api.printable")(comparison, "comparison")
end)

---@type fun(home?: string, options?: tm.HistoryOptions): History?, string?, string?
tm.history = public(function(home, options)
  local history = require "tidemark.frontend.api.history"
  if home ~= nil and type(home) ~= "string" then
    problem.usage("tm.history: the folder comes first, as in tm.history(nil, { name = ... })")
  end
  local found = history.of(home, checked(options, history.options))
  return require("tidemark.frontend.api.printable")(found, "history")
end)

---@param runs AnyResults|(Run|string)[]
---@param name string  of the function that was called
---@return Results
local function results_of_any(runs, name)
  local is_list = type(runs) == "table" and rawget(runs, 1) ~= nil
  problem.check(is_list or type(runs) ~= "table" or next(runs), "there are no runs", "ENOENT")
  return is_list and require("tidemark.frontend.api.many_runs").read(runs, {})
    or results_of(runs, name)
end

---@type fun(runs: AnyResults|(Run|string)[], options?: tm.ReportOptions): string?, string?, string?
tm.report = public(function(runs, options)
  local reports = require "tidemark.frontend.api.report"
  options = checked(options, reports.options)
  local base = options.base and results_of(options.base, "tm.report")
  return reports.write(results_of_any(runs, "tm.report"), base, options)
end)

---@type fun(runs: AnyResults|(Run|string)[], file?: string): BaselineView?, string?, string?
tm.baseline = public(function(runs, file)
  if file ~= nil and type(file) ~= "string" then
    problem.usage('tm.baseline: name the file to write, as in tm.baseline(runs, "references.yaml")')
  end
  return require("tidemark.frontend.api.baseline").write(results_of_any(runs, "tm.baseline"), file)
end)

---@type fun(format: string, files: string|string[], options?: ParseOptions): Parsed?, string?
tm.parse = public(function(format, files, options)
  return require("tidemark.parsers").public(format, files, options)
end)

---@type fun(options?: table): SlurmClient
tm.slurm = public(function(options)
  return require("tidemark.backend.slurm.client").new(options)
end)

---@type fun(options?: { site?: string|table }): Prices
tm.cost = public(function(options)
  return require("tidemark.frontend.api.cost").new(options)
end)

---@type table<string, fun(fields: table): Recipe>
tm.workloads = setmetatable({}, {
  __index = public(function(found, name)
    found[name] = require("tidemark.workloads").maker(name)
    return found[name]
  end),
})

tm.services = {}

---@type fun(options?: tm.EtcdOptions): tm.Service
tm.services.etcd = public(function(options)
  return require("tidemark.recipe.services").make("etcd", options)
end)

---@type fun(options?: tm.RayOptions): tm.Service
tm.services.ray = public(function(options)
  return require("tidemark.recipe.services").make("ray", options)
end)

tm.hostlist = { expand = core.slurm.expand_hosts, compress = core.slurm.compress_hosts }

tm.json = { encode = core.json.encode, null = core.json.null, array = core.json.array }

---@param text string
---@return any value, string? message
function tm.json.decode(text)
  return core.json.decode(text)
end

tm.yaml = {}

---@param text string
---@return any value, string? message
function tm.yaml.decode(text)
  return require("tidemark.util.formats.yaml").decode(text)
end

tm.toml = {}

---@param text string
---@return table? document, string? message
function tm.toml.decode(text)
  local document, message = core.toml.decode(text)
  if not document then
    return nil, message
  end
  return document
end

tm.csv = {}

---@param text string
---@return table<string, string>[]? rows, string? message
function tm.csv.decode(text)
  return require("tidemark.util.formats.csv").decode(text)
end

return tm
