-- Plans a run again: from its frozen recipe or from today's files, and with what `resume` adds.
local core = require "tidemark.core"
local create = require "tidemark.run.create"
local fetch = require "tidemark.job.cache.fetch"
local fs = require "tidemark.util.fs"
local invocations = require "tidemark.run.invocation"
local job_digests = require "tidemark.run.job_digest"
local loader = require "tidemark.recipe.loader"
local markers = require "tidemark.recipe.markers"
local measures = require "tidemark.run.measure"
local origin = require "tidemark.recipe.lua.origin"
local originals = require "tidemark.run.originals"
local plans = require "tidemark.plan"
local problem = require "tidemark.util.problem"
local recipes = require "tidemark.recipe"
local request = require "tidemark.recipe.request"
local sites = require "tidemark.recipe.site"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local NO_FILE = "this run's recipe came from no file, so it cannot be planned again; "
  .. "only --repeats and --failed work on it"

---@param folder Folder
---@param state State
---@return Recipe|Suite
local function load_frozen(folder, state)
  local measure = folder.manifest.measure
  if not (measure.source or measure.members) then
    problem.usage(NO_FILE)
  end
  local recipe, failure = problem.attempt(measures.reload_all, folder, state, measure)
  if failure then
    local cause = failure.message:gsub("; restore it, or start a new run.*", "")
    problem.usage("%s; --reload takes the files as they are now", cause)
  end
  return recipe
end

---@param folder Folder
---@param site? string|table
---@return Recipe|Suite
local function load_current(folder, site)
  local manifest = folder.manifest
  local measure = manifest.measure
  local source = measure.source
  local paths = measure.paths or source and (source.imported or { source.path })
  local names = tables.map(problem.check(paths, NO_FILE, "EUSAGE"), function(path)
    return path:find("^/") and fs.relative(path) or path
  end)
  local flags = { site = type(site) == "string" and site or nil, backend = manifest.backend }
  local loaded = loader.load_all(names, flags)
  if recipes.is_suite(loaded) ~= (measure.members ~= nil) then
    problem.usage("--reload cannot turn a recipe into a suite, or the other way; start a new run")
  end
  return loaded
end

---@param invocation Invocation
---@param is_current? boolean
---@return string|table site  for the option of that name
local function site_of(invocation, is_current)
  local site = invocation.site
  if not site then
    return {}
  end
  return is_current and site.file or sites.from_text(site.text, site.path)
end

---These always show in a point's id.
local IN_EVERY_ID = tables.set({ "count", "nodelist" })

---@param points FrozenPoint[]
---@param name string  of a resource
---@param value any
---@return any value  to add; nil if the resource is not part of the points' ids
local function value_to_add(points, name, value)
  local field = request.by_name[name]
  local is_list = type(value) == "table" and not (field and field.kind.list)
  local with_axis = tables.filter(points, function(point)
    return point.nodes[name] ~= nil
  end)
  local names_label = name == "partition"
    and tables.all(points, function(point)
      return point.nodes.label == point.request.partition
    end)
  if not field then
    return nil
  elseif IN_EVERY_ID[name] or is_list or names_label then
    return value
  elseif with_axis[1] and #with_axis < #points and job_digests.LIMITS[name] then
    local cause = "only some points of this run have it as an axis, and in their ids"
    origin.named("--resource"):at(name):fail("%s; edit the recipe, and use --reload", cause)
  end
  return with_axis[1] and markers.axis({ value }) or nil
end

---@param resources table<string, any>  changed in place
---@param name string
---@param value any
local function override(resources, name, value)
  if name == "memory" or name == "memory_per_cpu" then
    resources.memory, resources.memory_per_cpu = nil, nil
  elseif name == "sbatch" and tables.is_list(value) and tables.is_list(resources.sbatch) then
    local function name_of(flag)
      return flag:match("^[^=]*")
    end
    local is_given = tables.set(tables.map(value, name_of))
    local kept = tables.filter(resources.sbatch, function(flag)
      return not is_given[name_of(flag)]
    end)
    value = tables.extend(kept, value)
  end
  resources[name] = value
end

---A value that was added stays in the run, so a typing mistake must not get that far.
---@param points FrozenPoint[]
---@param given string  a parameter's name, perhaps after that of a member
---@param value any
local function refuse_words_for_numbers(points, given, value)
  local member, name = given:match("^(.*):(.*)$")
  local types = tables.set(tables.map(points, function(point)
    local had = (not member or point.member == member) and point.params[name or given] or nil
    return had and type(had)
  end))
  local is_typed = type(value) == "table" and (getmetatable(value) or {}).__name == "tm.typed"
  for _, word in ipairs(is_typed and types.number and not types.string and value or {}) do
    if not core.scan.number(word) then
      local message = "'%s' is no number, unlike the run's values; to add it as text, use --value"
      origin.named("--set"):at(given):fail(message, word)
    end
  end
end

---@param options PlanOptions  changed in place
---@param change Change
---@param points FrozenPoint[]  that the run has
---@return boolean adds  the change names values to add
---@return string[] overridden  the resources that it sets for all points
local function apply(options, change, points)
  local added, overridden = {}, {}
  options.resources = tables.merge(options.resources)
  for name, value in tables.sorted_pairs(change.params or {}) do
    refuse_words_for_numbers(points, name, value)
    table.insert(added, { field = "params", name = name, value = value })
  end
  for name, value in tables.sorted_pairs(change.resources or {}) do
    local new = value_to_add(points, name, value)
    if new ~= nil then
      table.insert(added, { field = "resources", name = name, value = new })
    else
      override(options.resources, name, value)
      table.insert(overridden, name)
    end
  end
  local all = tables.extend(tables.extend({}, options.added), added)
  options.added = all[1] and tables.map(tables.group(all, text.canonical), tables.field(1))
  return #added > 0, overridden
end

---@param folder Folder
---@param invocation? Invocation
---@param references? string|string[]  to read with the recipe's and the site's; nil to read none
---@return fun(recipe: Recipe|Suite, options: PlanOptions, purpose: Purpose): Plan
local function planner(folder, invocation, references)
  local root = invocation and invocation.root
  root = root and core.system.realpath(root) == folder.path and root or folder.path
  return function(recipe, options, purpose)
    local own = { added = options.added, has_private_builds = options.has_private_builds }
    own.has_frozen_references, own.references =
      not references, next(tables.listed(references)) and references
    own.member_dirs = invocation and invocation.dirs
    local given = tables.merge(options, { backend = folder.manifest.backend })
    given.added, given.has_private_builds = nil, nil
    return plans.make(recipe, given, root, purpose, own)
  end
end

---@param make fun(recipe: Recipe|Suite, options: PlanOptions, purpose: Purpose): Plan
---@param recipe Recipe|Suite
---@param options PlanOptions
---@param change Change
---@return Plan
local function plan_and_fetch(make, recipe, options, change)
  local plan = make(recipe, options, "run")
  create.check(plan, { backend = plan.backend, detach = change.detach })
  local _, failures = fetch.for_plan(plan, change.quiet)
  if next(failures) then
    recipe = require("tidemark.recipe.library").with_failures(recipe --[[@as Suite]], failures)
    return plan_and_fetch(make, recipe, options, change)
  end
  return plan
end

---@class Replanned
---@field plan Plan
---@field options PlanOptions  that gave it
---@field earlier Invocation  as it was recorded, or inferred
---@field digests table<string, string>  by id, of the jobs for which the folder has none
---@field adds boolean  values were named
---@field overridden string[]  resources

---@param folder Folder
---@param state State
---@param change Change
---@return Replanned
function M.run(folder, state, change)
  local points = tables.filter(folder:plan().points, function(point)
    return not point.replaced
  end)
  local invocation, digests = folder:invocation(), {}
  local options, remembered = invocations.recall(folder, invocation)
  local function recipe_as_it_was()
    local measure = folder.manifest.measure
    return not (measure.source or measure.paths) and remembered or load_frozen(folder, state)
  end
  if not options then
    local infer = require "tidemark.run.revise.infer"
    local make = planner(folder, invocation)
    options, invocation, digests = infer.run(folder, change, points, recipe_as_it_was(), make)
  end
  ---@cast invocation -nil
  options = tables.merge(options)
  options.site = change.site or options.site or site_of(invocation, change.reload)
  local adds, overridden = apply(options, change, points)
  if adds and invocation.left_out then
    local cause = "this run was made with an --only that it did not record"
    problem.usage("%s, so it is not known which new points it would keep; start a new run", cause)
  end

  local recipe
  if change.reload then
    recipe = load_current(folder, options.site)
  else
    local changed = originals.changed(folder.manifest.measure, invocation.files)
    originals.refuse(tables.filter(changed, function(path)
      -- Planning reads these in their places, a batch script for its #SBATCH lines.
      return (invocation.files[path] or {}).users
    end))
    recipe = recipe_as_it_was()
  end
  local selecting = tables.merge(options)
  -- The frozen suite has only the members that were selected.
  selecting.select = change.reload and options.select or nil
  local given = change.references or (state.measure or folder.manifest.measure).given_references
  local make = planner(folder, invocation, change.reload and (given or {}) or nil)
  local plan = plan_and_fetch(make, recipe, selecting, change)
  return {
    plan = plan,
    options = options,
    earlier = invocation,
    digests = digests,
    adds = adds,
    overridden = overridden,
  }
end

return M
