-- Plans each member of a suite, and joins the plans into one.
local RELATIONS = require "tidemark.recipe.suite.relations"
local backends = require "tidemark.backend"
local builds = require "tidemark.plan.suite.builds"
local core = require "tidemark.core"
local flags = require "tidemark.plan.suite.flags"
local guard = require "tidemark.recipe.guard"
local loader = require "tidemark.recipe.loader"
local origin = require "tidemark.recipe.lua.origin"
local plans = require "tidemark.plan"
local point_table = require "tidemark.plan.point_table"
local problem = require "tidemark.util.problem"
local request = require "tidemark.recipe.request"
local sites = require "tidemark.recipe.site"
local suites = require "tidemark.recipe.suite"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class MemberPlan: Plan
---@field member string  its id
---@field dir string  inside the run folder, for its recipe and files

---@class Policy
---@field is_checked? boolean  of a member: it has `check`, `expect` or `expected_failure`

local qualified = flags.qualified

---@param member MemberToPlan
---@return Plan
local function plan_recipe(member, root, purpose)
  local part, failure =
    problem.attempt(plans.of_recipe, member.recipe, member.options, root, purpose)
  if failure and failure.code == "EUSAGE" and not member.path then
    local id = text.printable(member.id)
    failure.message = ("%s\n  in the member '%s'"):format(failure.message, id)
  end
  if failure then
    error(failure, 0)
  elseif member.options.in_library and purpose == "run" then
    plans.check_secrets(part)
  end
  return part
end

---A member of a library that has no plan gets one point without a job, which says why.
---@param member MemberToPlan
---@return Plan
local function plan_without_jobs(member, root, purpose)
  local options = member.options
  local part = plans.new(member.recipe, options.site --[[@as Site]], {}, options, root, purpose)
  part.policy = { repeats = 1, warmup = 0, retries = 0 }
  if not options.only or options.only() then
    local point = { id = ("0"):rep(core.matrix.ID_LENGTH), params = {}, nodes = {}, request = {} }
    point.failure, point.skip = member.failure, member.failure or member.unfit
    part.points[1] = point
  end
  return part
end

---@param member MemberToPlan
---@return MemberPlan? part  nil if --only keeps none of it
local function plan_member(member, root, dir, purpose)
  root = root .. "/" .. dir
  local part = flags.attempt(member, plan_recipe, member, root, purpose)
    or plan_without_jobs(member, root, purpose)
  if #part.points > 0 then
    part.member, part.dir = member.id, dir
    return part
  end
end

---Where there is no sbatch, a library runs on this machine what needs no cluster. If the site or
---a flag asks for one, Slurm's module is probably not loaded, and nothing must run here.
---@param members MemberToPlan[]
---@param site Site
---@param options PlanOptions
---@param purpose Purpose
local function skip_without_cluster(members, site, options, purpose)
  local general = require("tidemark.plan.variants").without_recipe(site, options)
  general.class, general.place = next(site.classes or {}), sites.place(site):at("classes")
  if backends.choose(nil, site, { general }, purpose ~= "run").name ~= "local" then
    return
  end
  for _, member in ipairs(members) do
    local _, failure = problem.attempt(backends.choose, nil, site, member.variants)
    if failure then
      member.unfit, member.variants = failure.message, {}
    end
  end
end

---@param scaling Scaling
---@param member string
local function qualify_curves(scaling, member)
  scaling.member = member
  for _, curve in ipairs(scaling.curves) do
    local at = {}
    for id, position in pairs(curve.at) do
      at[qualified(member, id)] = position
    end
    curve.at, curve.title = at, curve.title == "" and member or member .. ", " .. curve.title
  end
end

---@param plan Plan
---@param part MemberPlan
---@param build_numbers table<string, integer>  by id
local function join(plan, part, build_numbers)
  local renumbered = builds.join(plan, part, build_numbers)
  for _, point in ipairs(part.points) do
    point.id, point.member = qualified(part.member, point.id), part.member
    point.build = renumbered[point.build]
    table.insert(plan.points, point)
  end
  if part.scaling then
    qualify_curves(part.scaling, part.member)
  end
  tables.extend(plan.notes, part.notes)
end

---@param plan Plan
---@param member SuiteMember
---@param parts table<string, MemberPlan>
---@return MemberRules
local function rules_of(plan, member, parts)
  local rules = { id = member.id, policy = parts[member.id].policy }
  local coverage = parts[member.id].coverage
  local has_entries = member.recipe.expect or coverage and coverage.with > 0
  if member.recipe.check or has_entries or member.recipe.expected_failure then
    rules.policy = tables.merge(rules.policy, { is_checked = true })
  end
  local suite = member.suite and member.suite.recipe or plan.recipe
  rules.fail_fast = suite.fail_fast and not member.after_end[1] or nil
  rules.suite = member.suite
    and { id = member.suite.id, max_parallel = math.tointeger(suite.max_parallel) }
  for _, relation in ipairs(RELATIONS) do
    local kept = core.json.array({})
    for _, id in ipairs(member[relation]) do
      local note = "--only leaves out '%s', so '%s' runs without its %s"
      if parts[id] then
        table.insert(kept, id)
      else
        table.insert(plan.notes, text.printable(note:format(id, member.id, relation)))
      end
    end
    rules[relation] = kept
  end
  return rules
end

---Without this, the overview could have two columns for the default partition. A submit plugin, a
---reservation or another cluster may take a job elsewhere.
---@param plan Plan
local function note_default_partition(plan)
  local kinds = point_table.kinds(plan.points)
  local names_one = tables.any(kinds, function(point)
    return point.request and point.request.partition
  end)
  local limits = names_one and plan.cluster:limits()
  local facts = limits and limits.facts() or {}
  local default = tables.find(facts.partitions or {}, tables.field("is_default"))
  if not default or facts.has_submit_plugin then
    return
  end
  for _, point in ipairs(kinds) do
    local wanted = point.request or {}
    local is_elsewhere = wanted.reservation or request.flag_value(wanted, "--clusters")
    if not (point.failure or wanted.partition or is_elsewhere) then
      point.default_partition = default.name
    end
  end
end

---@param suite Suite
---@param options PlanOptions
---@param root string
---@param purpose Purpose
---@return Plan
function M.make(suite, options, root, purpose)
  local site = loader.site(options.site)
  local _ <close> = suite.is_library and guard.new(true)
  options = tables.merge(options, { in_library = suite.is_library })
  local members = flags.apply(suites.members(suite), site, options)
  if suite.is_library and not (options.backend or site.backend) then
    skip_without_cluster(members, site, options, purpose)
  end
  local variants = tables.flat_map(members, tables.field("variants"))
  local plan = plans.new(suite, site, variants, options, root, purpose)
  plan.parts, plan.policy = {}, { repeats = 1, warmup = 0, retries = 0 }
  plan.policy.jobs = math.tointeger(options.jobs)
  plan.policy.max_parallel = math.tointeger(suite.max_parallel)
  local by_id, build_numbers = {}, {}
  local dirs = options.member_dirs or {}
  local last_dir = 0
  for _, dir in pairs(dirs) do
    last_dir = math.max(last_dir, math.tointeger(tonumber(dir:match("%d+$"))) or 0)
  end
  for index, member in ipairs(members) do
    member.options.backend, member.options.cluster = plan.backend, plan.cluster
    local shares = member.recipe.build and not options.has_private_builds
    member.options.sharing = shares and builds.sharing(member, plan.root) or nil
    local dir = dirs[member.id] or ("members/%d"):format(last_dir + index)
    local part = plan_member(member, plan.root, dir, purpose)
    for _, build in ipairs(part and not shares and part.builds or {}) do
      build.id = qualified(member.id, build.id)
    end
    if part then
      join(plan, part, build_numbers)
      plan.parts[#plan.parts + 1], by_id[part.member] = part, part
    end
  end
  plan.notes = tables.map(tables.group(plan.notes, tostring), tables.field(1))
  if #plan.parts == 0 then
    origin.named("--only"):fail("keeps no point of any member")
  end
  note_default_partition(plan)
  plan.members = tables.map(members, function(member)
    return by_id[member.id] and rules_of(plan, member, by_id)
  end)
  return plan
end

return M
