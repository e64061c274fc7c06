-- A point's resources, from what the recipe wrote to the request that Slurm gets.
local T = require "tidemark.recipe.types"
local nodes = require "tidemark.recipe.fields.nodes"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local HOSTS = T.either(T.text, T.list(T.text))

---@param point Point
---@param name string
---@return any value  in normal form; false if it is not set
function M.resolve(point, name)
  local setting, kind = point.variant.resources[name], request.by_name[name].kind
  local value = point:evaluate(setting)
  if not value then
    return false
  end
  T.check(kind.list and HOSTS or T.scalar, value, setting.place)
  return setting.place:check(kind.parse(value))
end

local function spell_flag(key, value)
  if type(key) == "number" then
    return value
  end
  local name = "--" .. key:gsub("^%-%-", ""):gsub("_", "-")
  if type(value) == "boolean" then
    return name
  end
  return name .. "=" .. text.scalar(value)
end

---@return table<string, string|false> flags  by name; false takes back that of a lower level
local function flags_of_level(point, setting)
  local given = point:evaluate(setting) or {}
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

local function raw_flags(point)
  local by_name = {}
  for _, setting in ipairs(point.variant.flags) do
    by_name = tables.merge(by_name, flags_of_level(point, setting))
  end
  local flags = {}
  for _, flag in tables.sorted_pairs(by_name) do
    if flag then
      flags[#flags + 1] = flag
    end
  end
  return flags[1] and flags
end

---@param point Point
---@return Request
function M.request(point)
  local whole = { sbatch = raw_flags(point) }
  for _, field in ipairs(request.fields) do
    whole[field.name] = point.wanted[field.name]
  end
  local name, message = request.contradiction(whole)
  if name then
    local setting = point.variant.resources[name] or point.variant
    setting.place:fail("%s", message)
  end
  return whole
end

return M
