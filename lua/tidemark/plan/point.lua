-- A point while it is being planned. Derived parameters and resources are worked out on demand,
-- in whatever order they need each other.
local T = require "tidemark.recipe.types"
local common_fields = require "tidemark.recipe.fields.common"
local problem = require "tidemark.util.problem"
local render = require "tidemark.recipe.render"
local resources = require "tidemark.plan.resources"
local scopes = require "tidemark.plan.scope"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Surroundings  what all points of a plan share
---@field declared table<string, true>  every parameter that any point has
---@field used table<string, true>  those that a template or function has read
---@field cluster Cluster
---@field builtins table<string, fun(point: Point): any>  further names for templates

---Whom a text is being rendered for; without one, the recipe's command.
---@class Viewer
---@field on_host? boolean
---@field in_container? boolean
---@field service? string

---@class Point: NodeSource
---@field surroundings Surroundings
---@field variant Variant
---@field given table<string, any>  parameters that are not derived
---@field derived table<string, Setting>
---@field pin? Pin
---@field scope table  `p`: what functions and templates see
---@field asking? Place  of the template or function being worked out
---@field was_asked boolean  a placeholder or function has been worked out since this was cleared
---@field build_dir? string
---@field is_build? boolean
---@field supply? Supply
---@field needs? table<string, true>  what its templates ask of the job: scratch, address or token
---@field named_dirs? table<string, true>  folders that its templates have named
---@field viewer? Viewer
---@field computed? table<string, any>  derived parameters
---@field resolved? table<string, any>  resources; false for those that are not set
---@field trail? string[]  what is being worked out, outermost first
local Point = {}
Point.__index = Point

---Guards against a value that depends on itself.
local function work_out(point, title, place, compute, name)
  point.trail = point.trail or {}
  for index, earlier in ipairs(point.trail) do
    if earlier == title then
      place:fail("depends on itself: %s -> %s", table.concat(point.trail, " -> ", index), title)
    end
  end
  table.insert(point.trail, title)
  local value = compute(point, name)
  table.remove(point.trail)
  return value
end

local function derive(point, name)
  local setting = point.derived[name]
  local value = point:evaluate(setting)
  if value == nil or type(value) == "function" then
    setting.place:fail("the function must return a value")
  end
  T.check(common_fields.derived, value, setting.place)
  return value
end

local function resource_title(name)
  return name .. " (the resource)"
end

local Wanted = {}

function Wanted.__index(wanted, name)
  local point = wanted[1]
  local setting = point.variant.resources[name]
  point.resolved = point.resolved or {}
  if point.resolved[name] == nil and setting then
    local title = resource_title(name)
    point.resolved[name] = work_out(point, title, setting.place, resources.resolve, name)
  end
  return point.resolved[name] or nil
end

local function pinned_resources(variant, hosts)
  local count = variant.pairs and 2 or 1
  if hosts then
    count = #hosts
  end
  return { nodelist = hosts or false, count = count, max_count = false, exclude = false }
end

---@param surroundings Surroundings
---@param variant Variant
---@param given table<string, any>
---@param derived table<string, Setting>
---@param pin? Pin
---@return Point
function M.new(surroundings, variant, given, derived, pin)
  local point = setmetatable({
    surroundings = surroundings,
    variant = variant,
    given = given,
    derived = derived,
    pin = pin,
    resolved = pin and pinned_resources(variant, pin.hosts),
  }, Point)
  point.scope = scopes.new(point)
  point.wanted = setmetatable({ point }, Wanted)
  return point
end

---The same point, with nothing worked out yet.
---@param pin? Pin
---@return Point
function Point:fresh(pin)
  return M.new(self.surroundings, self.variant, self.given, self.derived, pin)
end

---Calls `action`, which stops without a result if it needs a cluster that is out of reach.
---@param action function
---@param ... any
---@return any
function Point:as_far_as_known(action, ...)
  local ok, outcome = pcall(action, ...)
  if ok then
    return outcome
  elseif not problem.is(outcome) or outcome.code ~= "EUNKNOWN" then
    error(outcome, 0)
  end
  self.trail, self.asking, self.viewer = nil, nil, nil
end

---@generic T
---@param viewer Viewer?
---@param action fun(...): T
---@param ... any
---@return T
function Point:seen_by(viewer, action, ...)
  local outer = self.viewer
  self.viewer = viewer
  local result = action(...)
  self.viewer = outer
  return result
end

---@param name string
---@return boolean
function Point:has_param(name)
  return self.given[name] ~= nil or self.derived[name] ~= nil
end

---@param name string
---@return any value  nil if this point has no such parameter
function Point:param(name)
  local setting = self.derived[name]
  if not setting then
    return self.given[name]
  end
  self.computed = self.computed or {}
  if self.computed[name] == nil then
    self.computed[name] = work_out(self, name, setting.place, derive, name)
  end
  return self.computed[name]
end

---A shortcut past the scope, for a placeholder that holds only a name.
---@param name string
---@return any value  nil unless it is a parameter that is not derived; it must not be changed
function Point:read_given(name)
  local value = self.given[name]
  if value ~= nil then
    self.surroundings.used[name] = true
  end
  return value
end

---@return table<string, any> params  the derived ones too
function Point:params()
  if next(self.derived) == nil then
    return self.given
  end
  local params = tables.merge(self.given)
  for name in tables.sorted_pairs(self.derived) do
    params[name] = self:param(name)
  end
  return params
end

---@param setting Setting
---@return any value  with functions called and templates filled in
function Point:evaluate(setting)
  local value, place = setting.value, setting.place
  if type(value) == "function" then
    local outer = self.asking
    self.asking, self.was_asked = place, true
    value = place:call(value, self.scope)
    self.asking = outer
  elseif type(value) == "string" and render.varies(value) then
    return (render.template(value, "text", self, place))
  elseif type(value) == "table" then
    local items = {}
    for key, item in tables.sorted_pairs(value) do
      items[key] = self:evaluate({ value = item, place = place:at(key) })
    end
    return items
  end
  return value
end

---@return string?
function Point:label()
  local row, entry = self.variant.row_label, self.variant.label or self.variant.class
  if row and entry then
    return row .. "/" .. entry
  end
  return row or entry or self.wanted.partition
end

local SELECTORS =
  text.split("partition constraint nodelist exclude gres gpus gpus_per_node gpus_per_task", " ")

---A resource that is itself asking about the hardware cannot narrow it down.
---@return Node[]
function Point:candidates()
  local unfinished, selection = tables.set(self.trail or {}), {}
  for _, name in ipairs(SELECTORS) do
    if not unfinished[resource_title(name)] then
      selection[name] = self.wanted[name]
    end
  end
  return self.surroundings.cluster:candidates(selection)
end

---@return Request
function Point:request()
  local variant = self.variant
  if variant.varies or self.pin then
    return resources.request(self)
  end
  variant.request = variant.request or resources.request(self)
  return variant.request
end

return M
