-- A renderer fills in a recipe's templates and calls its functions, for one job of one point.
-- Derived parameters and resources are computed on demand, in whatever order they need each other.
--
-- A renderer never changes: `with` gives another one for a text that has another reader. What is
-- learnt is stored only once it is complete, so an evaluation that stops midway needs no undoing.
local T = require "tidemark.recipe.types"
local cluster = require "tidemark.plan.cluster"
local common = require "tidemark.recipe.fields.common"
local core = require "tidemark.core"
local nodes = require "tidemark.recipe.fields.nodes"
local problem = require "tidemark.util.problem"
local render = require "tidemark.recipe.render"
local request = require "tidemark.recipe.request"
local scope = require "tidemark.plan.scope"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local HOSTS = T.either(T.text, T.list(T.text))

local RESOURCES = tables.map(request.fields, tables.field("name"))

local SELECTORS =
  text.split("partition constraint nodelist exclude gres gpus gpus_per_node gpus_per_task", " ")

---@class Learnt  what rendering the texts of one job has found out
---@field params? table<string, any>  the derived ones
---@field resources? table<string, any>  false for those that are not set
---@field needs? table<string, true>  what the job must set up: scratch, address or token
---@field dirs? table<string, true>  folders that the texts name, and that a container must mount
---@field has_environment? boolean  a text has read `environment`
---@field inputs? Inputs  once a text names a dataset, a service, a port or the container

---@class Computation  of one value
---@field kind string
---@field title string
---@field outer? Computation  the one that needs it

---@class Renderer: TemplateNames
---@field context PlanContext
---@field point Point
---@field learnt Learnt  shared by the renderers of one job
---@field is_build? boolean  the job is the point's build
---@field build_dir? string
---@field in_container? boolean  where the text runs; absent if that is where `run` does
---@field service? string  the service that the text belongs to
---@field computing? Computation  the innermost of the values that wait for this text
local Renderer = {}
Renderer.__index = Renderer

---Starts a job of the point, with nothing learnt yet.
---@param context PlanContext
---@param point Point
---@return Renderer
function M.new(context, point)
  local learnt = {}
  if point.pin then
    -- A pin sets these resources in place of the recipe's.
    local hosts, size = point.pin.hosts, math.tointeger(point.pin.groups)
    local count = hosts and #hosts or size or point.variant.each and 1 or 2
    learnt.resources =
      { nodelist = hosts or false, count = count, max_count = false, exclude = false }
  end
  return setmetatable({ context = context, point = point, learnt = learnt }, Renderer)
end

local function refuse_point()
  problem.raise("EUNKNOWN", "this differs from point to point")
end

---A renderer that has a variant but no point, and raises EUNKNOWN as soon as anything asks for one.
---Whatever it does render is therefore the same for all points of the variant.
---@param context PlanContext
---@param variant Variant  that pins no hosts
---@return Renderer
function M.without_point(context, variant)
  local point = setmetatable({ variant = variant, pin = false }, { __index = refuse_point })
  -- A function is not even called, since it may give another answer each time.
  return M.new(context, point):with({ scope = refuse_point })
end

---@param changes table  fields of a Renderer
---@return Renderer other  for the same job
function Renderer:with(changes)
  return setmetatable(core.json.filled(changes, self), Renderer)
end

---@param renderer Renderer
---@param kind string
---@param title string
---@return Computation? computation  of that value, if it is waiting for the renderer
local function waiting(renderer, kind, title)
  local computation = renderer.computing
  while computation and not (computation.title == title and computation.kind == kind) do
    computation = computation.outer
  end
  return computation
end

---@param kind "parameter"|"resource"|"input"  values of different kinds may have the same title
---@param title string  of a value, as a message names it
---@param place Place
---@return Renderer inner  for computing that value; it fails if the value depends on itself
function Renderer:inside(kind, title, place)
  local first = waiting(self, kind, title)
  if first then
    local circle, computation = { title }, self.computing
    while computation and computation ~= first.outer do
      table.insert(circle, 1, computation.title)
      computation = computation.outer
    end
    place:fail("depends on itself: %s", table.concat(circle, " -> "))
  end
  return self:with({ computing = { kind = kind, title = title, outer = self.computing } })
end

Renderer.scope = scope.new

---Most computed values are one of these, which saves checking them against a type.
---@param value any
---@return boolean
local function is_plain(value)
  return math.type(value) == "integer" or type(value) == "string"
end

---@param name string
---@return boolean
function Renderer:has_param(name)
  return self.point.given[name] ~= nil or self.point.variant.derived[name] ~= nil
end

---@param name string
---@return any value  nil unless it is a parameter that is not derived; it must not be changed
function Renderer:read_given(name)
  local value = self.point.given[name]
  if value ~= nil then
    self.context.used[name] = true
  end
  return value
end

---@param name string
---@return any value  nil if the point has no such parameter
function Renderer:param(name)
  local setting, learnt = self.point.variant.derived[name], self.learnt
  if not setting then
    return self.point.given[name]
  end
  learnt.params = learnt.params or {}
  if learnt.params[name] == nil then
    local value =
      self:inside("parameter", name, setting.place):evaluate(setting.value, setting.place)
    if value == nil or type(value) == "function" then
      setting.place:fail("the function must return a value")
    end
    if not is_plain(value) then
      T.check(common.derived, value, setting.place)
    end
    learnt.params[name] = value
  end
  return learnt.params[name]
end

---@return table<string, any> params  with the derived ones
function Renderer:params()
  local given, derived = self.point.given, self.point.variant.derived
  if next(derived) == nil then
    return given
  end
  local names = self.point.variant.derived_names
  for index = 1, #names do
    self:param(names[index])
  end
  return core.json.filled(self.learnt.params, given)
end

---@param source string
---@param mode core.TemplateMode
---@param place Place
---@return string rendered
---@return boolean is_late  it holds a value that only the job knows
function Renderer:template(source, mode, place)
  local rendered, job_values = render.template(source, mode, self, place)
  if not job_values then
    return rendered, false
  end
  for _, value in ipairs(job_values) do
    if value.needs then
      self.learnt.needs = tables.merge(self.learnt.needs, { [value.needs] = true })
    end
  end
  return rendered, true
end

---@param words (string|number)[]
---@param place Place
---@return string code  the words, quoted for bash
function Renderer:words(words, place)
  local rendered = {}
  for index, word in ipairs(words) do
    local code = self:template(text.scalar(word), "words", place:at(index))
    rendered[#rendered + 1] = code ~= "" and code or nil
  end
  return table.concat(rendered, " ")
end

---@param command string|(string|number)[]  a script or an argv
---@param place Place
---@return Command
function Renderer:command(command, place)
  if type(command) == "string" then
    return { script = (self:template(command, "script", place)) }
  end
  local words = self:words(command, place)
  if words == "" then
    place:fail("the command is empty")
  end
  return { script = "exec -- " .. words, words = words }
end

---`p` and views such as `p.nodes` raise an error for each name that they lack, so they cannot be
---checked or written out as other tables are. A user's own table with `__pairs` is no such view.
---@param value table
---@return boolean
local function is_view(value)
  local list = rawget(debug.getmetatable(value) or {}, "__pairs")
  return type(list) == "function" and problem.is_own_code(debug.getinfo(list, "S").source)
end

---@param value any
---@param place Place
---@return any value  with its functions called and its templates filled in
function Renderer:evaluate(value, place)
  if type(value) == "function" then
    local result = place:call(value, self:scope(place))
    if type(result) == "table" and is_view(result) then
      place:fail(
        "the function returns p, or a part of it such as p.nodes; return one of its fields"
      )
    end
    return result
  elseif type(value) == "string" and render.varies(value) then
    return (self:template(value, "text", place))
  elseif type(value) == "table" then
    local items = {}
    for key, item in tables.sorted_pairs(value) do
      items[key] = self:evaluate(item, place:at(key))
    end
    return items
  end
  return value
end

local function title_of(name)
  return name .. " (the resource)"
end

---@param name string  of a resource
---@param value any  with nothing left to compute
---@param place Place
---@return any value  in normal form; false if it asks for nothing
local function parse(name, value, place)
  if not value then
    return false
  end
  local kind = request.by_name[name].kind
  if kind.list or not is_plain(value) then
    T.check(kind.list and HOSTS or T.scalar, value, place)
  end
  return place:check(kind.parse(value))
end

---@param renderer Renderer
---@param name string
---@return any value  in normal form; nil if it is not set
local function resource(renderer, name)
  local setting, learnt = renderer.point.variant.resources[name], renderer.learnt
  learnt.resources = learnt.resources or {}
  if learnt.resources[name] == nil and setting then
    local value, place = setting.parsed, setting.place
    if value == nil and render.varies(setting.value) then
      local inner = renderer:inside("resource", title_of(name), place)
      value = parse(name, inner:evaluate(setting.value, place), place)
    elseif value == nil then
      value = parse(name, renderer:evaluate(setting.value, place), place)
      setting.parsed = value
    end
    learnt.resources[name] = value
  end
  return learnt.resources[name] or nil
end

---A resource that is itself asking about the hardware cannot narrow the nodes down.
---@return Request selectors  the resources that say which nodes the point may get
function Renderer:selectors()
  local selectors = {}
  for _, name in ipairs(SELECTORS) do
    if not waiting(self, "resource", title_of(name)) then
      selectors[name] = resource(self, name)
    end
  end
  return selectors
end

---@return core.Node[] nodes  that Slurm could give the point
function Renderer:candidates()
  return self.context.cluster:candidates(self:selectors())
end

local function spell_flag(key, value)
  if type(key) == "number" then
    return value
  end
  local name = "--" .. key:gsub("^%-%-", ""):gsub("_", "-")
  return type(value) == "boolean" and name or name .. "=" .. text.scalar(value)
end

---@return table<string, string|false> flags  by name; false takes back that of a lower level
local function flags_of_level(renderer, setting)
  local given = renderer:evaluate(setting.value, setting.place) or {}
  T.check(nodes.raw_flags, given, setting.place)
  local flags = {}
  for key, value in tables.sorted_pairs(given) do
    local place, flag = setting.place:at(key), spell_flag(key, value)
    local name = place:check(request.check_flag(flag))
    if flags[name] ~= nil then
      place:fail("%s is given twice, and Slurm would keep only the last", name)
    end
    flags[name] = value and flag
  end
  return flags
end

local function raw_flags(renderer)
  local by_name, flags = {}, {}
  for _, setting in ipairs(renderer.point.variant.flags) do
    by_name = tables.merge(by_name, flags_of_level(renderer, setting))
  end
  for _, flag in tables.sorted_pairs(by_name) do
    flags[#flags + 1] = flag or nil
  end
  return flags[1] and flags
end

---A flag may itself name the number of tasks, so flags are read only if one decides that number.
local function flags_that_count_tasks(renderer)
  local has_one = tables.any(renderer.point.variant.flags, function(setting)
    return type(setting.value) ~= "function" and text.canonical(setting.value):find("ntasks.per.g")
  end)
  local place = has_one and renderer.point.variant.place
  return place and raw_flags(renderer:inside("resource", title_of("sbatch"), place)) or nil
end

local Wanted = {}

function Wanted.__index(wanted, name)
  if name == "sbatch" then
    return flags_that_count_tasks(wanted[1])
  end
  return resource(wanted[1], name)
end

---@return Request wanted  whose fields are computed as they are read
function Renderer:wanted()
  return setmetatable({ self }, Wanted)
end

---Lists are interned first, since a request is compared with others only one level deep.
---@param seen table
---@param whole Request
---@return Request
local function intern_request(seen, whole)
  for name, value in pairs(whole) do
    if type(value) == "table" then
      whole[name] = core.columns.intern(seen, value)
    end
  end
  return core.columns.intern(seen, whole)
end

---@return Request request  one table for all unpinned points of a variant that ask for the same
function Renderer:request()
  local variant = self.point.variant
  local is_shared = not variant.varies and not self.point.pin
  if is_shared and variant.request then
    return variant.request
  end
  variant.resource_names = variant.resource_names
    or tables.filter(RESOURCES, function(name)
      return variant.resources[name]
    end)
  local whole = { sbatch = variant.flags[1] and raw_flags(self) }
  local names = self.point.pin and RESOURCES or variant.resource_names --[=[@as string[]]=]
  for _, name in ipairs(names) do
    whole[name] = resource(self, name)
  end
  local name, message = request.contradiction(whole)
  if name then
    (variant.resources[name] or variant).place:fail("%s", message)
  elseif is_shared then
    variant.request = whole
  elseif not self.point.pin then
    variant.requests = variant.requests or {}
    return intern_request(variant.requests, whole)
  end
  return whole
end

---@return core.Node[]? candidates  nil where no cluster is in reach
function Renderer:known_candidates()
  return cluster.if_known(self.candidates, self)
end

---@return string?
function Renderer:label()
  local variant = self.point.variant
  local row, entry = variant.row_label, variant.label or variant.class
  if row and entry then
    return row .. "/" .. entry
  end
  return row or entry or self:wanted().partition
end

return M
