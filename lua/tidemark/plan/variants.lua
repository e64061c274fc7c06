-- Merges the site, the recipe, a class, a node entry and the flags into variants, each level over
-- the one before. An entry whose resources are lists gives a variant for each combination.
local batch_scripts = require "tidemark.plan.batch_script"
local entries = require "tidemark.plan.entries"
local markers = require "tidemark.recipe.markers"
local matrix = require "tidemark.plan.matrix"
local origin = require "tidemark.recipe.lua.origin"
local overrides = require "tidemark.plan.overrides"
local recipes = require "tidemark.recipe"
local render = require "tidemark.recipe.render"
local request = require "tidemark.recipe.request"
local sites = require "tidemark.recipe.site"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class ResourceSetting: Setting
---@field parsed? any  its normal form, once that is known to be the same for all points

---@class Variant: ContainerFields  points that differ only in their parameters and hosts
---@field place Place  of its node entry
---@field listed_at Place  of its row, or else of its node entry
---@field row_label? string
---@field resources table<string, ResourceSetting>
---@field flags Setting[]  each level's `sbatch`
---@field env table<string, Setting>
---@field env_names string[]  sorted
---@field log_names? table<string, Setting>
---@field modules Setting[]
---@field module_path? Setting  the MODULEPATH of its environment
---@field params table<string, Setting>
---@field derived table<string, Setting>  the parameters that are functions
---@field derived_names string[]  sorted
---@field warnings string[]  about the flags that changed its parameters
---@field axes table<string, any>  the values that this variant took from lists
---@field addition? integer  numbers the combination of added values that gave it
---@field label? string
---@field class? string
---@field classes table<string, true>  that class, and those that it starts from
---@field environment? table<string, any>  its name and values
---@field skip? string  why the site cannot run any of its points
---@field each? boolean  it has a point for each node
---@field each_partition? "all"|"given"  it stands for all partitions, or for those that it names
---@field must_fit? boolean  its points are skipped where they do not fit, as those of a library are
---@field is_left_out? boolean  `--resource partition` does not choose its class
---@field may_skip boolean  if not, its points need not be looked at for a reason to skip them
---@field misfit? Misfit|false  why they do not fit, once that is known for all of them
---@field is_provisional? boolean  it stands for partitions that only Slurm could name
---@field pairs? "all"|"ring"|"disjoint"
---@field groups? integer|"all"|(integer|"all")[]
---@field within? "switch"
---@field across? "switch"
---@field in_library? boolean
---@field varies boolean  whether its request depends on the point
---@field request? Request  kept if it does not
---@field requests? table  otherwise, those of its points so far, for `core.columns.intern`
---@field resource_names? string[]  of those that it sets
---@field nodes? PointNodes  kept if its request does not vary
---@field id_order? string[]  its given parameters, in the order in which ids hash them

local function merge_resources(variant, fields, place)
  if fields.memory or fields.memory_per_cpu then
    variant.resources.memory, variant.resources.memory_per_cpu = nil, nil
  end
  local range = variant.resources.max_count
  if fields.count and range and range.place.label then
    -- A count replaces the whole of a batch script's --nodes=MIN-MAX.
    variant.resources.max_count = nil
  end
  for name, value in pairs(fields) do
    if request.by_name[name] then
      variant.resources[name] = { value = value, place = place:at(name) }
    end
  end
  if fields.sbatch then
    table.insert(variant.flags, { value = fields.sbatch, place = place:at("sbatch") })
  end
end

local function merge_software(variant, fields, place)
  origin.overlay(variant.env, fields.env, place:at("env"))
  origin.overlay(variant.params, fields.params, place:at("params"))
  if fields.log_names then
    variant.log_names =
      origin.overlay(variant.log_names or {}, fields.log_names, place:at("log_names"))
  end
  if fields.modules then
    local names = type(fields.modules) == "string" and { fields.modules } or fields.modules
    table.insert(variant.modules, { value = names, place = place:at("modules") })
  end
end

local function merge_container(variant, fields, place)
  if fields.container ~= nil then
    require("tidemark.job.containers").overlay(variant, fields.container, place:at("container"))
  end
end

local merge_entry

local function merge_class(variant, name, place, site, depth)
  local classes = site.classes or {}
  local names = tables.keys(classes)
  if not classes[name] then
    local advice = names[1] and text.suggest(name, names)
      or "classes are defined in a site file (--site)"
    local lack = ("the site has no class '%s'; %s"):format(text.printable(name), advice)
    if not variant.in_library or depth > 0 then
      place:fail("%s", lack)
    end
    variant.label, variant.skip = name, lack
    return
  elseif depth > #names then
    place:fail("the class '%s' starts from itself", name)
  end
  local class = classes[name]
  merge_entry(variant, class, sites.place(site):at("classes"):at(name), site, depth + 1)
  -- The label of a class that this one starts from names other hardware.
  variant.class, variant.label = name, class.label and text.scalar(class.label)
  variant.classes[name] = true
end

function merge_entry(variant, entry, place, site, depth)
  if entry.class then
    merge_class(variant, entry.class, place:at("class"), site, depth)
  end
  merge_resources(variant, entry, place)
  merge_software(variant, entry, place)
  merge_container(variant, entry, place)
  if entry.mounts then
    table.insert(variant.mounts, { value = entry.mounts, place = place:at("mounts") })
  end
  if entry.label then
    variant.label = text.scalar(entry.label)
  end
  local each = tables.set(tables.listed(entry.each))
  variant.each = each.node or variant.each
  variant.each_partition = each.partition and "all" or variant.each_partition
  variant.must_fit = each.partition or each.class or variant.must_fit
  if each.class and entry.class and entry.label then
    variant.label = variant.label .. "/" .. entry.class
  end
  variant.pairs = entry.pairs or variant.pairs
  if variant.each and variant.pairs then
    place:fail('give each or pairs, not both, since each = "node" gives single nodes')
  end
  for _, name in ipairs({ "groups", "within", "across" }) do
    variant[name] = entry[name] or variant[name]
  end
  if variant.groups and (variant.each or variant.pairs) then
    place:fail("give groups or %s, not both", variant.pairs and "pairs" or 'each = "node"')
  elseif variant.within and variant.across then
    place:fail("give within or across, not both; to run both, write two entries")
  elseif variant.across and (variant.pairs or "all") ~= "all" then
    place:fail('of pairs, only "all" goes with across; for each node once, say groups = 2')
  elseif depth == 0 and not (variant.groups or variant.pairs) then
    local field = variant.within and "within" or variant.across and "across"
    if field and not variant.skip then
      place:at(field):fail("it says where groups lie, so add groups = N or pairs")
    end
  end
end

local function is_axis(name, value)
  if request.by_name[name].kind.list then
    return markers.kind(value) == "axis"
  end
  return type(value) == "table"
end

---A single value that replaces an axis becomes an axis of one, so that the point keeps its id.
local function merge_resource_flags(variant, resources)
  local fields = tables.merge(resources)
  for name, value in pairs(resources) do
    local old = variant.resources[name]
    if old and is_axis(name, old.value) and not is_axis(name, value) then
      fields[name] = markers.axis({ value })
    end
  end
  merge_resources(variant, fields, origin.named("--resource"))
end

local function any_varies(settings)
  for _, setting in pairs(settings) do
    if render.varies(setting.value) then
      return true
    end
  end
  return false
end

---@return table<string, Setting> lists  the resources that are axes
local function resource_axes(base)
  local lists = {}
  for name, setting in pairs(base.resources) do
    if is_axis(name, setting.value) then
      lists[name] = setting
    end
  end
  return lists
end

local function expand(base)
  local lists, variants = resource_axes(base), {}
  matrix.each(lists, base.place, function(chosen)
    local variant = tables.merge(base, { axes = chosen, resources = tables.merge(base.resources) })
    for name, value in pairs(chosen) do
      variant.resources[name] = { value = value, place = lists[name].place }
    end
    variant.varies = any_varies(variant.flags) or any_varies(variant.resources)
    variants[#variants + 1] = variant
  end)
  return variants
end

local function merge_defaults(variant, fields, place)
  merge_resources(variant, fields.resources or {}, place:at("resources"))
  merge_software(variant, fields, place)
end

---@param variant Variant  with all its levels merged
---@param environment Environment
---@param place Place  of the recipe
local function set_environment(variant, environment, place)
  if variant.params.environment then
    local cause = "the parameter 'environment' would hide {{environment.name}}"
    place:at("environments"):fail("%s; give the parameter another name", cause)
  end
  local module_path = variant.modules[1] and variant.env.MODULEPATH
  if module_path and module_path.value == (environment.fields.env or {}).MODULEPATH then
    -- Other variables are set after the modules are loaded, which is too late for this one.
    variant.module_path, variant.env.MODULEPATH = module_path, nil
  end
  variant.environment = environment.values
  variant.skip = variant.skip
    or require("tidemark.plan.environments").why_absent(environment, variant.classes)
end

---@param recipe Recipe
---@param site Site
---@param options PlanOptions
---@param batch_script? BatchScript  whose #SBATCH lines are a level between the site and the recipe
---@return Variant[] variants  row by row
---@return table<string, true> declared  the names of all parameters
local function variants_of(recipe, site, options, batch_script)
  local place, bases, declared = recipes.place(recipe), {}, {}
  local function add_base(row, row_place, entry, environment)
    local base = { resources = {}, flags = {}, env = {}, modules = {}, params = {}, classes = {} }
    base.place, base.mounts, base.in_library = entry.place, {}, options.in_library
    base.listed_at = recipe.points and row_place or entry.place
    base.row_label = row.label and text.scalar(row.label)
    merge_defaults(base, site, sites.place(site))
    if environment then
      merge_software(base, environment.fields, environment.place)
      merge_resources(base, environment.fields, environment.place)
    end
    for _, level in ipairs(batch_script and batch_script.levels or {}) do
      merge_resources(base, level.fields, level.place)
    end
    merge_defaults(base, recipe, place)
    merge_container(base, recipe, place)
    local default_partition = base.resources.partition
    merge_entry(base, entry.value, entry.place, site, 0)
    origin.overlay(base.params, row.params, row_place:at("params"))
    local flags =
      entries.resource_flags(base, entry.value, default_partition, options.resources or {})
    if not flags then
      base.skip, base.is_left_out = "its class is not on the partition that --resource names", true
    end
    merge_resource_flags(base, flags or {})
    if base.each_partition and base.resources.partition ~= default_partition then
      base.each_partition = "given"
    end
    if environment then
      set_environment(base, environment, place)
    end
    base.may_skip = (base.skip or base.must_fit or base.in_library or recipe.skip_if) ~= nil
    base.env_names = tables.keys(base.env)
    table.insert(bases, base)
    for name in pairs(base.params) do
      declared[name] = true
    end
  end
  local environments = recipe.environments
      and require("tidemark.plan.environments").of(recipe, site, options.in_library)
    or { false }
  for index, row in ipairs(recipe.points or { {} }) do
    local row_place = place:at("points"):at(index)
    local nodes_place = (row.nodes and row_place or place):at("nodes")
    for _, entry in ipairs(entries.of(row.nodes or recipe.nodes, nodes_place, site)) do
      for _, environment in ipairs(environments) do
        add_base(row, row_place, entry, environment)
      end
    end
  end
  local chosen = tables.filter(bases, function(base)
    return not base.is_left_out
  end)
  if not chosen[1] and not options.in_library then
    origin.named("--resource"):at("partition"):fail("none of the classes is on this partition")
  end
  bases = chosen[1] and chosen or bases
  local changes, size = options.params or {}, 0
  overrides.declare(changes, recipe, declared)
  for _, base in ipairs(bases) do
    base.warnings, base.derived = overrides.apply(base.params, changes, declared), {}
    for name, setting in pairs(base.params) do
      base.derived[name] = type(setting.value) == "function" and setting or nil
    end
    base.derived_names = tables.keys(base.derived)
    size = size + matrix.count(resource_axes(base)) * matrix.count(base.params)
    matrix.check_size(size, base.place)
  end
  return tables.flat_map(bases, expand), declared
end

---@param site Site
---@param options PlanOptions
---@return Variant variant  with only the resources that the site and the flags give every job
function M.without_recipe(site, options)
  local variant = { resources = {}, flags = {} }
  merge_resources(variant, site.resources or {}, sites.place(site):at("resources"))
  merge_resources(variant, options.resources or {}, origin.named("--resource"))
  return variant
end

---@class Addition  values that `resume` has added to a run
---@field field "params"|"resources"
---@field name string
---@field value any  as in that option

---Each addition is tried in the place of what its name had, with every value of the other names.
---@param recipe Recipe
---@param site Site
---@param options PlanOptions
---@param batch_script? BatchScript
---@return Variant[] variants, table<string, true> declared
local function with_additions(recipe, site, options, batch_script)
  local variants, declared = variants_of(recipe, site, options, batch_script)
  local tried = { options }
  for _, alike in ipairs(tables.group(options.added or {}, tables.field("name"))) do
    for _, before in ipairs(tables.merge(tried)) do
      for _, added in ipairs(alike) do
        local other = tables.merge(before)
        other[added.field] = tables.merge(before[added.field], { [added.name] = added.value })
        local more, names = variants_of(recipe, site, other, batch_script)
        tried[#tried + 1], declared = other, tables.merge(declared, names)
        for _, variant in ipairs(more) do
          variant.addition = #tried
        end
        matrix.check_size(#tables.extend(variants, more), recipes.place(recipe))
      end
    end
  end
  return variants, declared
end

---@param recipe Recipe
---@param site Site
---@param options PlanOptions
---@return Variant[] variants  row by row
---@return table<string, true> declared  the names of all parameters
---@return BatchScript? batch_script  if the recipe's command is one
function M.of(recipe, site, options)
  local variants, declared = with_additions(recipe, site, options)
  local batch_script = batch_scripts.of(recipe, variants)
  if batch_script then
    variants = with_additions(recipe, site, options, batch_script)
  end
  return variants, declared, batch_script
end

return M
