-- The fields that say on what a point runs.
local T = require "tidemark.recipe.types"
local common = require "tidemark.recipe.fields.common"
local inputs = require "tidemark.recipe.fields.inputs"
local markers = require "tidemark.recipe.markers"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"

local M = {}

---What `sbatch` must be once its functions have been called.
M.raw_flags = T.either(common.together(T.text, "a list of flags"), T.map(T.scalar))

local one_resource = T.either(T.scalar, T.func)

local function resource_list(field, may_be_axis)
  local item = field.kind.list and T.text or one_resource
  return T.refine(T.list(item), function(list, place)
    local is_axis = markers.kind(list) == "axis" or not field.kind.list
    if is_axis and not may_be_axis then
      local fix = ("nodes = { { %s = { ... } } }"):format(field.name)
      place:fail("a list of values is an axis, which belongs in a node entry: %s", fix)
    end
  end, "a list")
end

local function resource_rows(may_be_axes)
  local rows = {}
  for _, field in ipairs(request.fields) do
    local kind = T.either(one_resource, resource_list(field, may_be_axes))
    local flag = field.flag and (" (`%s`)"):format(field.flag) or ""
    rows[#rows + 1] = { field.name, kind, field.doc .. flag }
  end
  local flags = T.either(common.together(T.text, "a list of flags"), T.map(one_resource), T.func)
  local doc = 'Any other flags: `{ "--hint=nomultithread" }` or `{ hint = "nomultithread" }`.'
  rows[#rows + 1] = { "sbatch", flags, doc }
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

local entry_rows = {
  {
    "label",
    common.label,
    "Names this hardware in results; by default the class, else the partition.",
  },
  { "each", T.choice("node"), "A point for each node that fits the entry." },
  { "pairs", T.choice("all", "ring", "disjoint"), "A point for each such pair of those nodes." },
  { "env", common.env, "Variables on top of the recipe's." },
  { "modules", common.texts, "Modules to load after the recipe's." },
  { "log_names", common.log_names, "Names on top of the recipe's." },
  { "params", common.params, "Parameters on top of the recipe's." },
}
tables.extend(entry_rows, inputs.entry_rows)
tables.extend(entry_rows, resource_rows(true))

local entry_hints = tables.merge(RESOURCE_HINTS)
entry_hints.resources = "an entry holds its resources directly, as in { partition = ... }"

local function entry_type(name, class_row)
  return T.record(name, tables.extend({ class_row }, entry_rows), entry_hints)
end

local class_names = T.either(T.text, common.not_empty(T.list(T.text), "the axis has no values"))
local entry = entry_type("NodeEntry", { "class", class_names, "The site's class to start from." })
M.class = entry_type("NodeClass", { "class", T.text, "Another class to start from." })

local one_entry = T.either(T.integer(1), T.text, entry)
M.nodes = common.not_empty(
  T.either(T.list(one_entry, "a list of counts, classes or entries"), one_entry),
  "the matrix is empty; give a count, as in nodes = { 1, 2 }, or leave nodes out"
)

M.row = T.record("Row", {
  { "label", common.label, "Names the row in the results." },
  { "params", common.params, "Parameters on top of the recipe's." },
  { "nodes", M.nodes, "In place of the recipe's `nodes`." },
})

return M
