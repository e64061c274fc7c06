-- A point's id is the same in every run. Results are compared by id, so no id may ever change.
local cluster = require "tidemark.plan.cluster"
local core = require "tidemark.core"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

M.ID_LENGTH = core.matrix.ID_LENGTH

---These axes show as `count` and `hosts` anyway.
local ALWAYS_SHOWN = { count = true, nodelist = true }

---The value is spelled as in a recipe, whether it was written out, computed or typed as a flag.
local function axis_value(renderer, name)
  local setting = renderer.point.variant.resources[name]
  local value = renderer:evaluate(setting.value, setting.place)
  if type(value) == "string" and request.by_name[name].kind.numeric then
    return math.tointeger(tonumber(value)) or value
  end
  return value or false
end

local function describe_nodes(renderer, nodes)
  local wanted = renderer:wanted()
  nodes.label = renderer:label()
  for name in tables.sorted_pairs(renderer.point.variant.axes) do
    if not ALWAYS_SHOWN[name] then
      nodes[name] = axis_value(renderer, name)
    end
  end
  local variant, pin = renderer.point.variant, renderer.point.pin
  if pin then
    -- A node that is left out has a point for each way of dividing the nodes.
    nodes.within, nodes.across, nodes.groups = variant.within, variant.across, pin.groups
  end
  nodes.hosts = wanted.nodelist and tables.merge(wanted.nodelist)
  nodes.count = request.node_count(wanted)
end

---@param given table<string, any>
---@return string[] names  in the order in which `text.canonical` spells them
local function order_of(given)
  local names = tables.keys(given)
  table.sort(names, function(a, b)
    return text.canonical(a) < text.canonical(b)
  end)
  return names
end

---@param renderer Renderer
---@param attempt? function  calls what describes the nodes, and says which errors are passed over
---@return string id
---@return table nodes  label, environment, count, hosts and the axes of the node entry
function M.of(renderer, attempt)
  local point, context = renderer.point, renderer.context
  local variant = point.variant
  local is_shared = not variant.varies and not point.pin
  local nodes = is_shared and variant.nodes
  if not nodes then
    nodes = { environment = variant.environment and variant.environment.name }
    attempt = attempt or cluster.if_known
    attempt(describe_nodes, renderer, nodes)
    nodes = point.pin and nodes or core.columns.intern(context.descriptions, nodes)
  end
  if is_shared then
    variant.nodes = nodes
  end
  variant.id_order = variant.id_order or order_of(point.given)
  local spelled = context.spelled
  return core.matrix.id(point.given, variant.id_order, spelled, spelled[nodes]), nodes
end

return M
