-- A point's resources, from what the recipe wrote to the request that Slurm gets.
local T = require "tidemark.recipe.types"
local nodes = require "tidemark.recipe.fields.nodes"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local HOSTS = T.either(T.text, T.list(T.text))

local SELECTORS =
  text.split("partition constraint nodelist exclude gres gpus gpus_per_node gpus_per_task", " ")

local function title_of(name)
  return name .. " (the resource)"
end

---@param renderer Renderer
---@param name string
---@return any value  in normal form; nil if it is not set
local function resource(renderer, name)
  local setting, learnt = renderer.point.variant.resources[name], renderer.learnt
  learnt.resources = learnt.resources or {}
  if learnt.resources[name] == nil and setting then
    local value, place, kind = setting.value, setting.place, request.by_name[name].kind
    if type(value) ~= "number" then
      value = renderer:inside(title_of(name), place):evaluate(value, place) or false
    end
    if value then
      T.check(kind.list and HOSTS or T.scalar, value, place)
      value = place:check(kind.parse(value))
    end
    learnt.resources[name] = value
  end
  return learnt.resources[name] or nil
end

local Wanted = {}

function Wanted.__index(wanted, name)
  return resource(wanted[1], name)
end

---@param renderer Renderer
---@return Request wanted  whose fields are computed as they are read
function M.wanted(renderer)
  return setmetatable({ renderer }, Wanted)
end

---@param point Point  that has a pin
---@return table<string, any> resources  that the pin sets, in place of the recipe's
function M.pinned(point)
  local hosts = point.pin.hosts
  local count = hosts and #hosts or point.variant.pairs and 2 or 1
  return { nodelist = hosts or false, count = count, max_count = false, exclude = false }
end

---A resource that is itself asking about the hardware cannot narrow the nodes down.
---@param renderer Renderer
---@return core.Node[] nodes  that Slurm could give the point
function M.candidates(renderer)
  local is_computing, selectors = tables.set(renderer.computing or {}), {}
  for _, name in ipairs(SELECTORS) do
    if not is_computing[title_of(name)] then
      selectors[name] = resource(renderer, name)
    end
  end
  return renderer.context.cluster:candidates(selectors)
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

---@param renderer Renderer
---@return Request request  one table for all points of a variant, where it cannot differ among them
function M.request(renderer)
  local variant = renderer.point.variant
  local is_shared = not variant.varies and not renderer.point.pin
  if is_shared and variant.request then
    return variant.request
  end
  local whole = { sbatch = raw_flags(renderer) }
  for _, field in ipairs(request.fields) do
    whole[field.name] = resource(renderer, field.name)
  end
  local name, message = request.contradiction(whole)
  if name then
    (variant.resources[name] or variant).place:fail("%s", message)
  elseif is_shared then
    variant.request = whole
  end
  return whole
end

return M
