-- Turns a recipe or a suite into points, each with its request and its job. Nothing is written or
-- submitted, so every mistake in a recipe shows before anything is spent.
local T = require "tidemark.recipe.types"
local backends = require "tidemark.backend"
local batch_scripts = require "tidemark.plan.batch_script"
local cluster = require "tidemark.plan.cluster"
local contexts = require "tidemark.plan.context"
local fs = require "tidemark.util.fs"
local gc = require "tidemark.util.gc"
local loader = require "tidemark.recipe.loader"
local matrix = require "tidemark.plan.matrix"
local nodes = require "tidemark.recipe.fields.nodes"
local origin = require "tidemark.recipe.lua.origin"
local planned_points = require "tidemark.plan.points"
local point_table = require "tidemark.plan.point_table"
local problem = require "tidemark.util.problem"
local recipes = require "tidemark.recipe"
local repeats = require "tidemark.plan.repeats"
local schema = require "tidemark.recipe.schema"
local selections = require "tidemark.plan.selection"
local sites = require "tidemark.recipe.site"
local tables = require "tidemark.util.tables"
local variants = require "tidemark.plan.variants"
local warnings = require "tidemark.plan.warnings"

local M = {}

local PACK_SIZE = 100

---@alias Purpose
---| "run"
---| "scripts"  they are written and not run, so the plan needs no cluster
---| "fetch"  only the points' inputs are wanted, so it keeps no jobs either
---| "view"  the plan is only shown, so its points may be a point table

---@class PlanOptions: tm.RunOptions
---@field budget? GivenBudget
---@field added? Addition[]  set by a revision, never by a user
---@field diagnose? DiagnosisAim  set by `diagnose`, never by a user
---@field member_dirs? table<string, string>  likewise: those that a suite's members have already
---@field has_private_builds? boolean  likewise: each member keeps its own builds, as in 0.1.0
---@field is_member? boolean  set by a suite, never by a user
---@field in_library? boolean  likewise
---@field cluster? Cluster  likewise: all members share one, so that Slurm is asked once
---@field sharing? BuildSharing  likewise
---@field site_file? string  likewise: where `site` came from
---@field member? string  likewise: its id
---@field shared_references? SharedReferences
---@field has_frozen_references? boolean  set by a revision: no references file is read again

---@class SharedReferences  the first member that has any makes those of the run
---@field recipe Recipe|Suite  before --select
---@field of_run? RunReferences

---@class Plan
---@field name string
---@field recipe Recipe
---@field site Site
---@field backend string
---@field cluster Cluster
---@field root string  the folder that the scripts are meant for
---@field points PlannedPoint[]
---@field builds Build[]
---@field stored table<string, { content: string, executable: boolean }>  for `files/`, by name
---@field copied? string[]  the paths that the recipe's `files` names
---@field secrets table<string, Place>  where each is asked for
---@field setting ScriptSetting
---@field policy Policy
---@field scaling? Scaling
---@field diagnosis? DiagnosisSettings
---@field notes string[]
---@field coverage? Coverage  of a recipe that has `expect` or references
---@field references? RunReferences  of the whole run
---@field reference_counts? ReferenceCounts  likewise
---@field parts? MemberPlan[]  of a suite; they, and not the suite, have the files and secrets
---@field members? MemberRules[]  of a suite

---@param recipe Recipe|Suite
---@param site Site
---@param all_variants Variant[]
---@param options PlanOptions
---@param root string
---@param purpose Purpose
---@return Plan plan  with its backend chosen, and as yet no points or policy
function M.new(recipe, site, all_variants, options, root, purpose)
  if site.backend and not options.backend then
    local found, raised = problem.attempt(backends.get, site.backend)
    if not found then
      sites.place(site):at("backend"):fail("%s", tostring(raised))
    end
  end
  local backend = backends.choose(options.backend, site, all_variants, purpose ~= "run")
  -- A search and `--paired` change points after all are made, which a point table does not allow.
  local is_compact = purpose == "view" and not (recipe.search or options.paired)
  return {
    name = recipes.name(recipe),
    recipe = recipe,
    site = site,
    backend = backend.name,
    cluster = options.cluster or cluster.new(backend, site, purpose ~= "run"),
    setting = { backend = backend, commands = site.commands or {} },
    root = fs.absolute(root),
    points = is_compact and point_table.new() or {},
    builds = {},
    stored = {},
    secrets = {},
    notes = {},
  }
end

local function policy_of(recipe, options, backend, all_variants)
  local most, precision = repeats.of(recipe, options)
  -- Groups are packed unless the recipe says otherwise, since they then run at the same time.
  local given = recipe.pack == nil and tables.any(all_variants, tables.field("groups"))
    or recipe.pack
  local pack = given == true and PACK_SIZE or given
  return {
    repeats = most,
    precision = precision,
    seed = math.tointeger(recipe.seed or 1),
    warmup = math.tointeger(recipe.warmup or 0),
    retries = math.tointeger(recipe.retries or 0),
    max_parallel = math.tointeger(recipe.max_parallel),
    jobs = math.tointeger(options.jobs),
    is_acceptance = recipe.acceptance and true or nil,
    pack = backend.can.pack and pack and pack > 1 and math.tointeger(pack) or nil,
  }
end

---@param recipe Recipe
---@param options PlanOptions
---@param root string
---@param purpose Purpose
---@return Plan plan  without points if it is a member's, and `--only` keeps none
function M.of_recipe(recipe, options, root, purpose)
  -- A point table is small, so collecting often costs little and keeps it so.
  local _ <close> = purpose ~= "view" and gc.relaxed() or nil
  local site = loader.site(options.site)
  local all_variants, declared, batch_script = variants.of(recipe, site, options)
  local plan = M.new(recipe, site, all_variants, options, root, purpose)
  local of_workload = {}
  local _ <close> = origin.collect_warnings(of_workload)
  plan.policy = policy_of(recipe, options, plan.setting.backend, all_variants)
  local diagnosis = options.diagnose and require "tidemark.plan.diagnosis"
  if diagnosis then
    diagnosis.prepare(plan)
  end
  if batch_script then
    batch_scripts.add_to(plan, batch_script)
  end
  -- A flag can give points of different entries one id.
  local has_flags = next(options.params or {}) or next(options.resources or {}) or options.added
  local merges = #all_variants > 1 and has_flags
  local keeps_jobs = purpose == "run" or purpose == "scripts"
  local context = contexts.new(plan, declared, keeps_jobs, batch_script)
  context.sharing, context.merges = options.sharing, merges and true
  if tables.any(all_variants, tables.field("each_partition")) then
    all_variants = require("tidemark.plan.fit").over_partitions(context, all_variants)
  end
  context.pairing = options.paired and require("tidemark.plan.pairing").new(options.paired)
  local selection = selections.new(recipe, options.only)
  if diagnosis then
    all_variants = diagnosis.narrow(plan, context, all_variants, selection, options.diagnose)
    selection = selections.new(recipe)
  end
  local is_search = recipe.search and not diagnosis
  local search = is_search and require("tidemark.plan.search").new(recipe) or nil
  local unpinned = matrix.check_total(context, all_variants)
  if not (selection.may_drop or search or merges) then
    repeats.check_points(plan, unpinned)
  end

  if recipe.expect or recipe.references or site.references or options.references then
    plan.coverage = require("tidemark.plan.references.planning").start(plan, all_variants, options)
    context.coverage = plan.coverage
  end

  local points = plan.points
  local out_of_service = planned_points.add_all(points, context, all_variants, selection, search)
  if #points == 0 and not (options.is_member and selection.dropped_by_only > 0) then
    selection:fail_as_empty()
  end

  tables.extend(plan.notes, tables.keys(context.notes))
  plan.notes[#plan.notes + 1] = context.cluster:note()
  tables.extend(plan.notes, context.cluster:limit_notes(points))
  plan.notes[#plan.notes + 1] = selection:note()
  tables.extend(plan.notes, plan.coverage and plan.coverage:finish())
  warnings.add(plan, all_variants, context.used)
  tables.extend(plan.notes, of_workload)
  if search then
    search:narrow(plan, options)
  elseif purpose == "run" and out_of_service[1] and context.backend.can.choose_nodes then
    require("tidemark.plan.standby").add_jobs(context, out_of_service)
  end
  if context.pairing then
    context.pairing:apply(plan, options)
  end
  if diagnosis then
    diagnosis.complete(plan)
  elseif recipe.scaling then
    plan.scaling = require("tidemark.plan.curves").of(plan, all_variants)
  end
  return plan
end

---@param part Plan  of one recipe
function M.check_secrets(part)
  for name, place in tables.sorted_pairs(part.secrets) do
    if not os.getenv(name) then
      place:fail("the secret %s is not set; export it in this shell", name)
    end
  end
end

---@param plan Plan
---@return Plan[] parts  one for each recipe: those of a suite, or else the plan itself
function M.parts(plan)
  return plan.parts or { plan }
end

---@param recipe Recipe|Suite
---@param options PlanOptions
---@param root string  the folder that the scripts are meant for
---@param purpose Purpose
---@param internal? PlanOptions  those that a user cannot give
---@return Plan
function M.make(recipe, options, root, purpose, internal)
  T.check(schema.options, options, origin.named("options"))
  if options.on then
    origin
      .named("options")
      :at("on")
      :fail("only tm.run takes it; `tidemark --on HOST -e` runs any Lua")
  end
  T.check(nodes.overrides, options.resources or {}, origin.named("--resource"))
  options = tables.merge(options, internal)
  for _, added in ipairs(options.added or {}) do
    local is_param = added.field == "params"
    local kind = is_param and schema.options.by_name.params.type or nodes.overrides
    T.check(
      kind,
      { [added.name] = added.value },
      origin.named(is_param and "--set" or "--resource")
    )
  end
  local shared, notes = { recipe = recipe }, nil
  options.shared_references = shared
  if options.select then
    recipe, notes = require("tidemark.recipe.suite.select").apply(recipe, options.select)
  end
  local make = recipes.is_suite(recipe) and require("tidemark.plan.suite").make or M.of_recipe
  local plan = make(recipe --[[@as any]], options, root, purpose)
  tables.extend(plan.notes, notes)
  if options.paired then
    require("tidemark.plan.pairing").check(plan, M.parts(plan), options)
  end
  if shared.of_run then
    require("tidemark.plan.references.planning").conclude(plan, M.parts(plan), shared.of_run)
  end
  repeats.check_total(M.parts(plan))
  return plan
end

---Makes a plan that is only shown, and so gets no folder.
---@param recipe Recipe|Suite
---@param options PlanOptions
---@param purpose? "view"|"fetch"
---@return Plan
function M.preview(recipe, options, purpose)
  local root = options.dir or (options.runs_dir or "tidemark-runs") .. "/RUN"
  return M.make(recipe, options, root, purpose or "view")
end

return M
