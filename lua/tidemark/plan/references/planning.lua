-- Checks a recipe's `expect` and its references while its points are planned.
local coverages = require "tidemark.plan.references.coverage"
local dependence = require "tidemark.plan.references.dependence"
local names = require "tidemark.plan.references.names"
local point_table = require "tidemark.plan.point_table"
local recipes = require "tidemark.recipe"
local references = require "tidemark.plan.references"
local tables = require "tidemark.util.tables"
local telemetry = require "tidemark.recipe.telemetry"

local M = {}

---@param recipe Recipe
---@param site Site
---@param variants Variant[]
---@param options PlanOptions
---@return CoverageSubject
local function subject_of(recipe, site, variants, options)
  local params, is_added = {}, {}
  local function add(name, value)
    params[name], is_added[name] = params[name] or {}, is_added[name] or {}
    if not is_added[name][value] then
      is_added[name][value] = true
      table.insert(params[name], value)
    end
  end
  for _, variant in ipairs(variants) do
    for name, setting in pairs(variant.params) do
      add(name, setting.value)
    end
  end
  -- --set has replaced some of these in the variants.
  for _, level in ipairs(tables.extend({ recipe }, recipe.points)) do
    for name, value in pairs(level.params or {}) do
      add(name, value)
    end
  end
  return {
    site = site.name,
    metrics = not recipe.parse and telemetry.with_metrics(recipe) or nil,
    params = params,
    defined = { class = site.classes or {}, environment = site.environments or {} },
    flags = options,
    dependence = dependence.of(recipe, site, variants),
    place = recipes.place(recipe),
  }
end

---@param plan Plan  of one recipe
---@param variants Variant[]
---@param options PlanOptions
---@return Coverage coverage  to which the points are to be added
function M.start(plan, variants, options)
  local recipe, shared = plan.recipe, assert(options.shared_references)
  shared.of_run = shared.of_run or references.new(names.of(shared.recipe), options.references)
  local subject = subject_of(recipe, plan.site, variants, options)
  local sources = { references.of_recipe(recipe), references.of_site(plan.site) }
  local coverage = options.has_frozen_references and coverages.new(subject)
    or shared.of_run:choose(options.member or "", sources, subject)
  coverage:expect_own(recipe.expect, recipes.place(recipe))
  return coverage
end

---@class ReferenceCounts
---@field with integer  points
---@field without integer
---@field example? string  the first point without
---@field remarks string[]

---@param plan Plan  of a recipe or a suite, which gains its counts and warnings
---@param parts (Plan|MemberPlan)[]
---@param of_run RunReferences
function M.conclude(plan, parts, of_run)
  local counts, has_references = { with = 0, without = 0 }, next(of_run.files) ~= nil
  for _, part in ipairs(parts) do
    local own = part.coverage or { with = 0, without = 0 }
    if not part.coverage then
      own.without = #part.points - point_table.count(part.points, tables.field("skip"))
    end
    -- A member that only prepares or cleans up has nothing to hold to a reference.
    if part.recipe.metrics or part.recipe.parse then
      counts.with, counts.without = counts.with + own.with, counts.without + own.without
      local example = own.without > 0
        and table.concat(tables.extend({ part.member }, { own.example }), ", ")
      counts.example = counts.example or example or nil
    end
    has_references = has_references or tables.any(part.recipe.expect or {}, tables.field("value"))
    local is_unplanned = part.member and not part.coverage and part.points[1].failure ~= nil
    of_run.is_uncertain = of_run.is_uncertain or own.is_uncertain or is_unplanned
  end
  counts.remarks = of_run:conclude(plan.notes)
  plan.references, plan.reference_counts = of_run, has_references and counts or nil
end

return M
