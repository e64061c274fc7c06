-- Makes a run from a recipe, having checked all that can be checked for nothing.
local backends = require "tidemark.backend"
local connections = require "tidemark.backend.slurm.connection"
local core = require "tidemark.core"
local cost = require "tidemark.cost"
local create = require "tidemark.run.create"
local fetch = require "tidemark.job.cache.fetch"
local fs = require "tidemark.util.fs"
local judging = require "tidemark.run.measure.judging"
local members = require "tidemark.run.measure.members"
local planning = require "tidemark.plan.planning"
local plans = require "tidemark.plan"
local problem = require "tidemark.util.problem"
local recipes = require "tidemark.recipe"
local resume = require "tidemark.run.resume"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local terminal_plan = require "tidemark.report.terminal.plan"

local M = {}

local function check(plan, options)
  backends.get(plan.backend).check(plan.site, plan.root)
  for _, part in ipairs(plans.parts(plan)) do
    for name, place in tables.sorted_pairs(part.renderer.secrets) do
      if not os.getenv(name) then
        place:fail("the secret %s is not set; export it in this shell", name)
      end
    end
  end
  if options.detach then
    resume.check_detachable(plan.backend, (members.freeze(plan.recipe, "")))
  end
  local is_chosen = options.backend or plan.site.backend
  local can_run = tables.any(plan.points, tables.field("job"))
  if plan.backend == "local" and not is_chosen and not can_run then
    local place = recipes.place(plan.recipe):at("nodes")
    place:fail("every point %s; sbatch was not found", plan.points[1].skip)
  end
end

local function announce(plan)
  terminal.say(terminal_plan.summary(plan))
  local ignored = tables.filter(tables.keys(core.system.environment()), function(name)
    return name:find("^SBATCH_") and connections.is_foreign(name)
  end)
  if plan.setting.on_slurm and #ignored > 0 then
    local names = table.concat(ignored, ", ")
    terminal.say(
      ("ignoring %s: resources come from the recipe, the site and --resource"):format(names)
    )
  end
end

local function refuse_taken(path)
  local advice = "choose another --dir"
  if fs.kind(path .. "/run.json") then
    advice = advice .. ", or finish that run with `tidemark resume`"
  end
  problem.usage("%s exists already, and is never overwritten; %s", path, advice)
end

---Another run can take a default name first; scripts hold the path, so the plan is then made anew.
---@param recipe Recipe
---@param options PlanOptions
---@return Folder
function M.create(recipe, options)
  while true do
    local path = options.dir or create.default_path(recipes.name(recipe), options.runs_dir)
    local plan = planning.make(recipe, options, path, "run")
    check(plan, options)
    local budget = options.budget and require("tidemark.cost.estimate").budget(plan, options.budget)
    fetch.fetch(fetch.of(plan), options.quiet)
    if create.claim(path) then
      local folder = create.freeze(plan, cost.freeze, options.tags, budget)
      judging.keep(folder, folder.manifest.measure, recipe)
      if not options.quiet then
        announce(plan)
      end
      -- Even when quiet: a bound for a misspelt label would pass every trial in silence.
      for _, note in ipairs(plan.notes) do
        terminal.say(note)
      end
      folder.has_fresh_inputs = true
      return folder
    elseif options.dir then
      refuse_taken(path)
    end
  end
end

return M
