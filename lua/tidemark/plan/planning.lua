-- Plans what a user asks to run, be it a recipe or a suite.
local T = require "tidemark.recipe.types"
local nodes = require "tidemark.recipe.fields.nodes"
local origin = require "tidemark.recipe.lua.origin"
local plans = require "tidemark.plan"
local recipes = require "tidemark.recipe"
local repeats = require "tidemark.plan.repeats"
local schema = require "tidemark.recipe.schema"

local M = {}

---@param recipe Recipe|Suite
---@param options PlanOptions
---@param root string
---@param purpose Purpose
---@return Plan
function M.make(recipe, options, root, purpose)
  T.check(schema.options, options, origin.named("options"))
  T.check(nodes.overrides, options.resources or {}, origin.named("--resource"))
  local plan
  if recipes.is_suite(recipe) then
    plan = require("tidemark.plan.suite").make(recipe --[[@as Suite]], options, root, purpose)
  else
    plan = plans.of_recipe(recipe, options, root, purpose)
  end
  repeats.check_total(plans.parts(plan))
  return plan
end

---For a plan that is only looked at, and so gets no folder.
---@param recipe Recipe|Suite
---@param options PlanOptions
---@return Plan
function M.preview(recipe, options)
  local root = options.dir or (options.runs_dir or "tidemark-runs") .. "/RUN"
  return M.make(recipe, options, root, "view")
end

return M
