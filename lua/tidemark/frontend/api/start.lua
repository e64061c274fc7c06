-- Plans a recipe, fetches its inputs and makes its run folder.
local backends = require "tidemark.backend"
local comparing = require "tidemark.frontend.api.comparing"
local fetch = require "tidemark.job.cache.fetch"
local folders = require "tidemark.run.store.folder"
local fs = require "tidemark.util.fs"
local hooks = require "tidemark.frontend.api.hooks"
local origin = require "tidemark.recipe.lua.origin"
local plans = require "tidemark.plan"
local problem = require "tidemark.util.problem"
local recipes = require "tidemark.recipe"
local run = require "tidemark.run"
local source = require "tidemark.recipe.lua.source"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local terminal_plan = require "tidemark.report.terminal.plan"

local M = {}

local function announce(plan)
  local summary = plan.diagnosis and require("tidemark.report.terminal.diagnosis").summary
  terminal.say((summary or terminal_plan.summary)(plan))
  local backend = backends.get(plan.backend)
  local warning = backend.warning and backend.warning()
  if warning then
    terminal.say(warning)
  end
end

local function refuse_taken(path)
  local advice = "choose another --dir"
  if fs.kind(path .. "/run.json") then
    advice = advice .. ", or finish that run with `tidemark resume`"
  end
  problem.usage("%s exists already, and is never overwritten; %s", path, advice)
end

---Another run can take the default name first. Scripts hold the path, so the plan is then made
---anew.
---@param recipe Recipe
---@param options PlanOptions
---@param internal? PlanOptions  those that a user cannot give
---@return Folder
function M.create(recipe, options, internal)
  if source.library_root() then
    problem.usage(
      "%s: a library's file must not start a run; start the name of such a file with _",
      origin.here():position()
    )
  end
  while true do
    local path = options.dir or folders.default_path(recipes.name(recipe), options.runs_dir)
    local plan = plans.make(recipe, options, path, "run", internal)
    run.check(plan, options)
    local compared = comparing.check(plan, options)
    if options.columns then
      local measure = require("tidemark.run.measure.frozen").freeze(plan.recipe, "")
      require("tidemark.results.columns").check_planned(options.columns, plan.points, measure)
    end
    local budget = options.budget and require("tidemark.cost.estimate").budget(plan, options.budget)
    local _, failures = fetch.for_plan(plan, options.quiet)
    if next(failures) then
      recipe = require("tidemark.recipe.library").with_failures(recipe --[[@as Suite]], failures)
      return M.create(recipe, options)
    end
    local settled = tables.merge(options, { budget = budget, comparing = compared })
    local folder = run.create(plan, settled, hooks)
    if folder then
      if not options.quiet then
        announce(plan)
      end
      -- These are shown even when quiet, since a bound for a misspelt label would pass every trial.
      terminal.say_all(plan.notes)
      return folder
    elseif options.dir then
      refuse_taken(path)
    end
  end
end

return M
