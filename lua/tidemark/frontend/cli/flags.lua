-- Flags that several commands share.
local problem = require "tidemark.util.problem"

local M = {}

local function positive(word)
  local number = math.tointeger(tonumber(word))
  if not number or number < 1 then
    return nil, ("'%s' is not a whole number from 1 up"):format(word)
  end
  return number
end

---@param parser any
---@param name string
---@param help string
---@return any option
function M.count(parser, name, help)
  return parser:option(name, help):argname("N"):convert(positive)
end

---@param parser any
---@param choices string[]  the first is the default
function M.format(parser, choices)
  parser:option("--format", "How to print it."):choices(choices):default(choices[1])
end

---@param parser any
function M.run_folder(parser)
  parser
    :argument("folder", "A run folder; by default the newest in ./tidemark-runs.")
    :argname("RUN")
    :args("?")
end

---@param parser any
function M.run_folders(parser)
  parser
    :argument("folders", "Run folders; by default the newest in ./tidemark-runs.")
    :argname("RUN")
    :args("*")
end

---How one run is set against another.
---@param parser any
function M.comparing(parser)
  parser:option("--threshold", "The least change that matters; by default 5%."):argname("PERCENT")
  parser
    :option("--ignore", "A parameter that need not agree, or a metric to leave out.")
    :argname("NAME")
    :count("*")
end

---@param parser any
---@param what string
function M.only(parser, what)
  parser
    :option("--only", ("Only the %s for which this Lua expression is true."):format(what))
    :argname("EXPR")
end

---@param parser any
function M.per_cost(parser)
  parser:flag("--per-cost", "Add each point's price, and its performance for that, to the table.")
end

---@param arguments table
---@return string[]? budget
function M.budget(arguments)
  return arguments.budget[1] and arguments.budget
end

---Flags of a command that drives a run.
---@param parser any
function M.driving(parser)
  M.count(parser, "-j", "Run this many trials at once; locally the default is 1."):target("jobs")
  parser
    :option("--budget", "The most that the whole run may cost; once for each unit.")
    :argname("N[UNIT]")
    :count("*")
  parser:flag("--detach", "Hand the work to Slurm and return.")
  parser:flag("-q --quiet", "Show no progress.")
end

---The recipe, and the flags that shape its plan.
---@param parser any
function M.planning(parser)
  local function repeatable(name, argname, help)
    parser:option(name, help):argname(argname):count("*")
  end
  parser
    :argument("recipe", "A file, the name of a bundled recipe, or the files that `import` takes.")
    :argname("RECIPE")
    :args("+")
  parser:option("--backend", "local or slurm; by default Slurm where there is one."):argname("NAME")
  parser:option("--site", "A site file."):argname("FILE")
  parser:option("--dir", "The run folder; by default tidemark-runs/NAME-TIME."):argname("DIR")
  parser:option("--runs-dir", "Make the run folder here, not in tidemark-runs."):argname("DIR")
  repeatable("--set", "K=A,B", "Set a parameter; several values make an axis.")
  repeatable("--value", "K=TEXT", "Set a parameter to exactly this text.")
  repeatable("--resource", "K=V", "Set a resource, such as time=1h or count=1,2,4.")
  repeatable("--tag", "K=V", "Keep a note with the run.")
  M.only(parser, "points")
  M.count(parser, "--repeats", "Trials of each point.")
  M.driving(parser)
end

---@param arguments table
---@return Recipe recipe, PlanOptions options
function M.recipe_and_options(arguments)
  -- Loaded late, since most commands take no recipe.
  local overrides = require "tidemark.plan.overrides"
  local recipe_loader = require "tidemark.recipe.loader"
  local recipes = require "tidemark.recipe"
  local tags = {}
  for _, assignment in ipairs(arguments.tag) do
    local name, value = overrides.split(assignment, "--tag")
    tags[name] = value
  end
  if arguments.dir == "" then
    problem.usage("--dir is empty")
  elseif arguments.runs_dir == "" then
    problem.usage("--runs-dir is empty")
  end
  local recipe =
    recipe_loader.load_all(arguments.recipe, { site = arguments.site, backend = arguments.backend })
  local options = {
    backend = arguments.backend,
    site = arguments.site,
    dir = arguments.dir,
    runs_dir = arguments.runs_dir,
    params = overrides.parse_params(arguments.set, arguments.value),
    resources = overrides.parse_resources(arguments.resource),
    tags = tags,
    only = arguments.only,
    repeats = arguments.repeats,
    jobs = arguments.jobs,
    budget = M.budget(arguments),
    detach = arguments.detach,
    quiet = arguments.quiet,
  }
  return recipe, recipes.options(recipe, options)
end

return M
