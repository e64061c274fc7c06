-- Turns a recipe into points, each with its request and its job. Nothing is written or submitted,
-- so every mistake in a recipe shows before anything is spent.
local backends = require "tidemark.backend"
local clusters = require "tidemark.plan.cluster"
local curves = require "tidemark.plan.curves"
local fs = require "tidemark.util.fs"
local gc = require "tidemark.util.gc"
local matrix = require "tidemark.plan.matrix"
local plan_jobs = require "tidemark.plan.jobs"
local planners = require "tidemark.plan.planner"
local problem = require "tidemark.util.problem"
local recipes = require "tidemark.recipe"
local repeats = require "tidemark.plan.repeats"
local selections = require "tidemark.plan.selection"
local site_loader = require "tidemark.recipe.site_loader"
local sites = require "tidemark.recipe.site"
local warnings = require "tidemark.plan.warnings"
local work = require "tidemark.plan.work"

local M = {}

local PACK_SIZE = 100

---@alias Purpose
---| "run"
---| "scripts"  to be written and not run, so it needs no cluster
---| "view"  only to be shown, so it keeps no jobs either

---@class PlanOptions
---@field backend? string
---@field site? string|table
---@field params? table<string, any>
---@field resources? table<string, any>
---@field only? string|function
---@field repeats? integer
---@field jobs? integer
---@field dir? string
---@field runs_dir? string
---@field tags? table<string, string>
---@field budget? GivenBudget
---@field detach? boolean
---@field quiet? boolean
---@field is_member? boolean  set by a suite, never by a user
---@field site_file? string  likewise: where `site` came from

---@class Plan
---@field name string
---@field recipe Recipe
---@field site Site
---@field backend string
---@field root string  the folder that the scripts are meant for
---@field points PlannedPoint[]
---@field builds Build[]
---@field renderer Renderer
---@field setting ScriptSetting
---@field policy Policy
---@field scaling? Scaling
---@field notes string[]
---@field parts? MemberPlan[]  of a suite, which has no renderer of its own
---@field members? MemberRules[]  likewise

---@param options PlanOptions
---@param site Site
---@param blocks Block[]
---@param purpose Purpose
---@return Backend
function M.choose_backend(options, site, blocks, purpose)
  if site.backend and not options.backend then
    local ok, raised = pcall(backends.get, site.backend)
    if not ok and problem.is(raised) then
      sites.place(site):at("backend"):fail("%s", tostring(raised))
    end
  end
  return backends.choose(options.backend, site, blocks, purpose ~= "run")
end

local function policy_of(recipe, options, backend)
  local most, precision = repeats.of(recipe, options.repeats)
  local policy = {
    repeats = most,
    precision = precision,
    seed = math.tointeger(recipe.seed or 1),
    warmup = math.tointeger(recipe.warmup or 0),
    retries = math.tointeger(recipe.retries or 0),
    max_parallel = math.tointeger(recipe.max_parallel),
    jobs = math.tointeger(options.jobs),
  }
  local pack = recipe.pack == true and PACK_SIZE or recipe.pack
  if backend.on_slurm and pack and pack > 1 then
    policy.pack = math.tointeger(pack)
  end
  return policy
end

---@param recipe Recipe
---@param options PlanOptions
---@param root string
---@param purpose Purpose
---@return Plan plan  without points if it is a member's, and `--only` keeps none
function M.of_recipe(recipe, options, root, purpose)
  local _ <close> = gc.relaxed()
  local site = site_loader.find(options.site)
  local blocks, declared = matrix.blocks(recipe, site, options)
  local backend = M.choose_backend(options, site, blocks, purpose)
  local renderer = work.new(recipe, fs.absolute(root))
  local plan = {
    name = recipes.name(recipe),
    recipe = recipe,
    site = site,
    backend = backend.name,
    root = renderer.root,
    renderer = renderer,
    setting = { backend = backend, on_slurm = backend.on_slurm, commands = site.commands or {} },
    policy = policy_of(recipe, options, backend),
    notes = {},
  }

  local cluster = clusters.new(backend, site, purpose ~= "run")
  local selection = selections.new(recipe, options.only)
  local has_overrides = next(options.params or {}) ~= nil or next(options.resources or {}) ~= nil
  local merges_twins = has_overrides and #blocks > 1
  -- Twins are told by their jobs.
  local jobs = plan_jobs.new(plan, backend, purpose ~= "view" or merges_twins)
  local planner = planners.new(selection, jobs, merges_twins)
  local surroundings =
    { declared = declared, used = {}, cluster = cluster, builtins = jobs:builtins() }
  local searcher = recipe.search and require("tidemark.plan.search").new(recipe)
  for _, block in ipairs(blocks) do
    matrix.each_point(block, surroundings, function(point)
      local planned = planner:add(point)
      if searcher then
        searcher:add(point, planned)
      end
    end)
  end
  if #planner.points == 0 and not (options.is_member and selection.dropped_by_only > 0) then
    selection:fail_as_empty()
  end

  plan.points, plan.builds = planner.points, jobs.builds.list
  plan.notes[#plan.notes + 1] = cluster:note()
  plan.notes[#plan.notes + 1] = selection:note()
  warnings.add(plan, blocks, surroundings.used)
  if searcher then
    searcher:narrow(plan, options)
  end
  plan.scaling = curves.of(plan, blocks)
  return plan
end

---@param plan Plan
---@return Plan[] parts  one for each recipe: those of a suite, or else the plan itself
function M.parts(plan)
  return plan.parts or { plan }
end

return M
