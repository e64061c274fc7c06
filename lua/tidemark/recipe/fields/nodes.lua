-- These fields say which nodes and resources a point runs on.
local T = require "tidemark.recipe.types"
local common = require "tidemark.recipe.fields.common"
local inputs = require "tidemark.recipe.fields.inputs"
local markers = require "tidemark.recipe.markers"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"

local M = {}

---The field `sbatch` must have this type once its functions have been called.
M.raw_flags = T.either(common.together(T.text, "a list of flags"), T.map(T.scalar))

local one_resource = T.either(T.scalar, T.func)

local function resource_list(resource, may_be_axis)
  local item = resource.kind.list and T.text or one_resource
  return T.refine(T.list(item), function(list, place)
    local is_axis = markers.kind(list) == "axis" or not resource.kind.list
    if is_axis and not may_be_axis then
      local fix = ("nodes = { { %s = { ... } } }"):format(resource.name)
      place:fail("a list of values is an axis, which belongs in a node entry: %s", fix)
    end
  end, "a list")
end

local function resource_rows(may_be_axes)
  local rows = {}
  for _, resource in ipairs(request.fields) do
    local kind = T.either(one_resource, resource_list(resource, may_be_axes))
    rows[#rows + 1] = T.field(resource.name, kind)(resource.doc)
  end
  local flags = T.either(common.together(T.text, "a list of flags"), T.map(one_resource), T.func)
  rows[#rows + 1] = T.field("sbatch", flags) [[
    These flags, which have no field of their own, are passed to sbatch. Write
    `{ "--hint=nomultithread" }` or `{ hint = "nomultithread" }`.]]
  return rows
end

local RESOURCE_HINTS = {
  mem = "did you mean 'memory'?",
  mem_per_cpu = "did you mean 'memory_per_cpu'?",
  nodes = "did you mean 'count'?",
  ntasks = "did you mean 'tasks'?",
  cpus = "did you mean 'cpus_per_task'?",
  time_limit = "did you mean 'time'?",
}

M.resources = T.record("Resources", resource_rows(false), RESOURCE_HINTS)
M.overrides = T.record("ResourceOverrides", resource_rows(true), RESOURCE_HINTS)

local kind_of_each = T.choice("node", "partition", "class")

local one_size = T.either(T.integer(2), T.choice("all"))
local sizes = common.not_empty(T.list(one_size, "a list of those"), "the axis has no values")

local entry_rows = {
  T.field("label", common.label) [[
    Results show this name for the entry. The default is its class, or else its partition.]],
  T.field("each", T.either(kind_of_each, T.list(kind_of_each, "a list of those"))) [[
    The entry gives one point for each node that fits it, for each partition, or for each class of
    the site. A partition or class where it does not fit is skipped. `{ "partition", "node" }` gives
    every node of every partition.]],
  T.field("pairs", T.choice("all", "ring", "disjoint")) [[
    The entry gives one point for each pair of the nodes that fit it: all pairs, each node with the
    next (`"ring"`), or each node in only one pair (`"disjoint"`).]],
  T.field("groups", T.either(one_size, sizes)) [[
    The entry gives one point for each group of this many nodes, or with `"all"` a single group. The
    nodes that are left over get a group that overlaps another. A list gives groups of each size.]],
  T.field("within", T.choice("switch")) [[
    The nodes of each group or pair are under one leaf switch.]],
  T.field("across", T.choice("switch")) [[
    The nodes of each group or pair are spread over leaf switches.]],
  T.field("env", common.env) "These environment variables override the recipe's.",
  T.field("modules", common.texts) "These environment modules are loaded after the recipe's.",
  T.field("log_names", common.log_names) "These names override those in the recipe's `log_names`.",
  T.field("params", common.params) "These parameters override the recipe's.",
}
tables.extend(entry_rows, inputs.entry_rows)
tables.extend(entry_rows, resource_rows(true))

local entry_hints = tables.merge(RESOURCE_HINTS)
entry_hints.resources = "an entry holds its resources directly, as in { partition = ... }"

local class_names = T.either(T.text, common.not_empty(T.list(T.text), "the axis has no values"))
local entry_class = T.field("class", class_names) "The entry starts from this class of the site."
local entry = T.record("NodeEntry", tables.extend({ entry_class }, entry_rows), entry_hints)

local base_class = T.field("class", T.text) "The class starts from this other class."
local class_fields = T.record("NodeClass", tables.extend({ base_class }, entry_rows), entry_hints)
M.class = T.refine(class_fields, function(class, place)
  if tables.set(tables.listed(class.each)).class then
    place:at("each"):fail('a class cannot stand for all classes; say each = "class" in the recipe')
  end
end)

local one_entry = T.either(T.integer(1), T.text, entry)
M.nodes = common.not_empty(
  T.either(T.list(one_entry, "a list of counts, classes or entries"), one_entry),
  "the matrix is empty; give a count, as in nodes = { 1, 2 }, or leave nodes out"
)

M.row = T.record("Row", {
  T.field("label", common.label) "Results show this name for the row.",
  T.field("params", common.params) "These parameters override the recipe's.",
  T.field("nodes", M.nodes) "The row runs on these nodes in place of the recipe's.",
})

return M
