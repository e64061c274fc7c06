-- Flags that several commands share.
local problem = require "tidemark.util.problem"
local terminal = require "tidemark.util.terminal"

local M = {}

---@param word string
---@return integer? number, string? message
function M.positive(word)
  local number = math.tointeger(tonumber(word))
  if not number or number < 1 then
    return nil, ("'%s' is not a whole number from 1 up"):format(word)
  end
  return number
end

---@param ... string  the first is the default
---@return CliFlag
function M.format(...)
  return { "--format", "How to print it.", choices = { ... }, default = (...) }
end

---A second --only replaces the first, since scripts for 0.1.0 may rely on that.
local function take_only(arguments, target, expression)
  if arguments[target] then
    terminal.say("tidemark: only the last --only counts; join them with `and` or `or`")
  end
  arguments[target] = expression
end

---@param what string
---@return CliFlag
function M.only(what)
  local help = ("Only the %s for which this Lua expression is true."):format(what)
  return { "--only EXPR", help, action = take_only }
end

M.RUN = { "folder RUN", "A run folder; by default the newest in ./tidemark-runs.", args = "?" }
M.RUNS = { "folders RUN", "Run folders; by default the newest in ./tidemark-runs.", args = "*" }
M.SITE = { "--site FILE", "A site file." }
M.REFERENCES = {
  "--references FILE",
  "Hold the values to the references in this YAML file too.",
  action = function(arguments, target, path)
    arguments[target] = arguments[target] or {}
    table.insert(arguments[target], path)
  end,
}
M.SELECT = {
  "--select EXPR",
  "Only the recipes with these tags or ids, as in 'net/* and not slow'.",
  overwrite = false,
}

M.COLUMNS = {
  "--columns A,B",
  "The table's columns: parameters, metrics, member, nodes, status, time and others.",
  action = function(arguments, target, names)
    arguments[target] = arguments[target] and arguments[target] .. "," .. names or names
  end,
}

---These say how the table of results is printed.
M.RESULTS = {
  M.COLUMNS,
  { "--per-cost", "Add each point's price, and its performance for that, to the table." },
  M.format("table", "csv", "json", "markdown", "prometheus"),
}

M.FINDING_RUNS = {
  { "home DIR", "Where to look; by default ./tidemark-runs.", args = "?" },
  { "--name NAME", "Only runs of the recipe with this name." },
  { "--tag K[=V]", "Only runs with this tag.", count = "*" },
  { "--before DATE|RUN", "Only runs made before this date, or this run." },
}

---@param words string[]
---@return table<string, string>
local function tags_of(words)
  local tags = {}
  for _, word in ipairs(words) do
    local name, value = word:match("^([^=]+)=(.+)$")
    name = name or word:match("^[^=]+$") or problem.usage("--tag %s: write K=V, or K alone", word)
    if tags[name] then
      problem.usage("--tag %s is given twice; a run has one value for it", name)
    end
    tags[name] = value or ""
  end
  return tags
end

---@param arguments table
---@return tm.RunFilter
function M.run_filter(arguments)
  return { name = arguments.name, tags = tags_of(arguments.tag), before = arguments.before }
end

M.THRESHOLD = { "--threshold PERCENT", "The least change that matters; by default 5%." }

---These say how one run is compared with another.
M.COMPARING = {
  M.THRESHOLD,
  { "--ignore NAME", "A parameter that need not agree, or a metric to leave out.", count = "*" },
}

M.DRIVING = {
  {
    "-j N",
    "Run this many trials at once; locally the default is 1.",
    convert = M.positive,
    target = "jobs",
  },
  { "--budget N[UNIT]", "The most that the whole run may cost; once for each unit.", count = "*" },
  { "--detach", "Hand the work to Slurm and return." },
  { "-q --quiet", "Show no progress." },
}

M.PLANNING = {
  {
    "recipe RECIPE",
    "Files or folders of recipes, the name of what is bundled, or the files that `import` takes.",
    args = "+",
  },
  { "--backend NAME", "local or slurm; by default Slurm where there is one." },
  M.SITE,
  M.REFERENCES,
  { "--dir DIR", "The run folder; by default tidemark-runs/NAME-TIME." },
  { "--runs-dir DIR", "Make the run folder here, not in tidemark-runs." },
  { "--set K=A,B", "Set a parameter; several values make an axis.", count = "*" },
  { "--value K=TEXT", "Set a parameter to exactly this text.", count = "*" },
  { "--resource K=V", "Set a resource, such as time=1h or count=1,2,4.", count = "*" },
  { "--tag K=V", "Keep a note with the run.", count = "*" },
  M.SELECT,
  M.only("points"),
  { "--repeats N", "Trials of each point.", convert = M.positive },
  {
    "--paired NAME",
    "Let the values of this axis take turns on the same nodes; print their ratio.",
  },
  { "--against RUN", "Repeat until each point is decided against that run; exit with 1 if worse." },
  M.COMPARING,
  M.DRIVING,
}

---@param arguments table
---@return Recipe recipe, PlanOptions options
function M.recipe_and_options(arguments)
  -- Loaded late, since most commands take no recipe.
  local overrides = require "tidemark.plan.overrides"
  local recipe_loader = require "tidemark.recipe.loader"
  local recipes = require "tidemark.recipe"
  local tags = {}
  for _, assignment in ipairs(arguments.tag) do
    local advice = "--tag takes NAME=VALUE, a note for the run; --select chooses recipes by tag"
    problem.check(assignment:find("="), advice, "EUSAGE")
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
  if recipe.is_library and not recipe_loader.site_path(arguments.site) then
    require("tidemark.recipe.library").warn_of_unused_site(recipe --[[@as Suite]])
  end
  local options = {
    backend = arguments.backend,
    site = arguments.site,
    references = arguments.references,
    dir = arguments.dir,
    runs_dir = arguments.runs_dir,
    params = overrides.parse_params(arguments.set, arguments.value),
    resources = overrides.parse_resources(arguments.resource),
    tags = tags,
    select = arguments.select,
    only = arguments.only,
    repeats = arguments.repeats,
    paired = arguments.paired,
    against = arguments.against,
    threshold = arguments.threshold,
    ignore = arguments.ignore[1] and arguments.ignore,
    jobs = arguments.jobs,
    budget = arguments.budget[1] and arguments.budget,
    detach = arguments.detach,
    quiet = arguments.quiet,
    columns = arguments.columns,
  }
  return recipe, recipes.options(recipe, options)
end

---Says what is wrong with each recipe of a library that cannot run.
---@param items { failure?: string }[]  its members, or its points
---@return integer code
function M.report_failures(items)
  local code, is_said = problem.EXIT.FINE, {}
  for _, item in ipairs(items) do
    -- A mistake in a helper is the same for all the recipes that require it.
    if item.failure and not is_said[item.failure] then
      is_said[item.failure] = true
      terminal.say("tidemark: " .. item.failure)
      code = problem.EXIT.FAILED
    end
  end
  return code
end

return M
