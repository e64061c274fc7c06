-- The context holds what all points of a plan share while it is made.
local metric_settings = require "tidemark.recipe.metric_settings"
local recipes = require "tidemark.recipe"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local work = require "tidemark.plan.work"

local M = {}

---@class PlanContext
---@field recipe Recipe
---@field place Place  of the recipe
---@field run_place Place  of its command
---@field batch_script? BatchScript  if that command is one
---@field notes table<string, true>  that points have given rise to
---@field site Site
---@field root string
---@field backend Backend
---@field setting ScriptSetting
---@field cluster Cluster
---@field launcher Launcher  without its arguments, which may depend on the point
---@field files SourceFile[]
---@field metric_settings MeasureSettings
---@field policy Policy
---@field keeps_jobs boolean  otherwise jobs are rendered only for their mistakes to show
---@field merges? boolean  two points with one id are one point if their jobs are equal
---@field declared table<string, true>  every parameter that any point has
---@field coverage? Coverage  which is told of each point
---@field used table<string, true>  the parameters that a template or function has read
---@field secrets table<string, Place>
---@field builds Build[]
---@field build_numbers table<string, integer>  by key
---@field pairing? Pairing
---@field sharing? BuildSharing  of a suite's member
---@field assets table<string, Asset>  describing one reads files, so it is done once
---@field templates table<Request, Job|false>  no two variants share a request
---@field descriptions table  the `nodes` of the points so far, for `core.columns.intern`
---@field spelled table<any, string>  values and nodes, as ids hash them
---@field examined_variant? Variant  the last whose command was followed into its scripts
---@field is_plain table<Request, true>  the requests whose jobs may come from a template

---@param plan Plan  of one recipe, with its policy
---@param declared table<string, true>
---@param keeps_jobs boolean
---@param batch_script? BatchScript
---@return PlanContext
function M.new(plan, declared, keeps_jobs, batch_script)
  local place = recipes.place(plan.recipe)
  local given = plan.recipe.launcher or batch_script and "none"
  local launcher = type(given) == "table" and given or { given or "srun" }
  return {
    recipe = plan.recipe,
    place = place,
    run_place = place:at("run"),
    batch_script = batch_script,
    notes = {},
    site = plan.site,
    root = plan.root,
    backend = plan.setting.backend,
    setting = plan.setting,
    cluster = plan.cluster,
    launcher = {
      name = launcher[1],
      mpi = launcher.mpi or plan.site.mpi,
      needs_mpi = launcher.mpi ~= nil,
    },
    files = work.read_files(plan, place),
    metric_settings = metric_settings.of(plan.recipe),
    policy = plan.policy,
    keeps_jobs = keeps_jobs,
    declared = declared,
    used = {},
    secrets = plan.secrets,
    builds = plan.builds,
    build_numbers = {},
    assets = {},
    templates = {},
    is_plain = {},
    descriptions = {},
    spelled = tables.memo(text.canonical, tables.FEW),
  }
end

return M
