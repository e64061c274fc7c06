-- Sorts the table given to a workload into settings, which become parameters, and recipe fields.
local T = require "tidemark.recipe.types"
local core = require "tidemark.core"
local markers = require "tidemark.recipe.markers"
local parse_entries = require "tidemark.recipe.parse_entries"
local recipes = require "tidemark.recipe"
local schema = require "tidemark.recipe.schema"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local writer = require "tidemark.recipe.lua.writer"

local M = {}

---A workload adds to these fields before the recipe checks them, so their type is checked here.
local TABLES = { "params", "env", "resources", "ports", "datasets", "files", "metrics" }

---@param given table
---@param is_setting table<string, true>
---@param extra_types table<string, Type>  of the workload's fields that are no parameters
---@param place Place
---@return table fields  of a recipe, with the settings among its params
---@return table extras
function M.divide(given, is_setting, extra_types, place)
  T.check(T.table, given, place)
  for _, name in ipairs(TABLES) do
    T.check(T.table, given[name] or {}, place:at(name))
  end
  if given.check ~= nil then
    T.check(T.func, given.check, place:at("check"))
  end
  local fields, extras = { params = tables.merge(given.params) }, {}
  for name, value in tables.sorted_pairs(given) do
    if is_setting[name] and fields.params[name] ~= nil then
      place:at(name):fail("it is in params too; keep one")
    elseif is_setting[name] then
      fields.params[name] = value
    elseif extra_types[name] then
      T.check(extra_types[name], value, place:at(name))
      extras[name] = value
    elseif name == "run" then
      place:at(name):fail("the workload sets this itself")
    elseif not schema.recipe.by_name[name] then
      local known = tables.keys(tables.merge(is_setting, extra_types, schema.recipe.by_name))
      local advice = text.suggest(name, known):match("^did you mean.*")
      place:at(name):fail("unknown field; %s", advice or "further flags belong in flags = {...}")
    elseif name ~= "params" then
      fields[name] = value
    end
  end
  if type(fields.params.flags) == "table" and not fields.params.flags[1] then
    fields.params.flags = tables.merge(fields.params.flags)
    for name, value in pairs(fields.params.flags) do
      fields.params.flags[name] = tables.is_list(value) and markers.axis(value) or value
    end
  end
  return fields, extras
end

---@param p table  a point
---@param is_setting table<string, true>
---@return table<string, any> settings  without those that are false or empty, which are not sent
function M.settings_of(p, is_setting)
  local settings = {}
  for name, value in pairs(p) do
    settings[name] = is_setting[name] and value ~= "" and value or nil
  end
  return settings
end

---Results are labelled with the settings, so a flag must not send something else.
---@param name string  of a setting
---@param set any  its value, if it has one
---@param sent any  by a further flag
---@param place Place  of that flag
function M.refuse_other_value(name, set, sent, place)
  if set ~= nil and text.scalar(set) ~= text.scalar(sent) then
    local clash = "this sends %s, but the results would say %s = %s; change the setting instead"
    place:fail(clash, text.scalar(sent), name, text.scalar(set))
  end
end

---@param value string|number
---@return string template  of a shell word that is exactly this text
function M.word(value)
  return writer.literal(core.template.quote(text.scalar(value)))
end

---@param own function  a recipe's `check`
---@param further? function
---@return function check  that passes only if both do
local function both(own, further)
  return function(m, p, trial)
    local holds, objection = own(m, p, trial)
    if holds and further then
      return further(m, p, trial)
    end
    return holds, objection
  end
end

---Makes the recipe. The workload's fields replace the user's, except that the user's parsers and
---check are applied after the workload's.
---@param given table  the user's fields, from `divide`
---@param own table  the workload's fields, with one entry as `parse`
---@return Recipe
function M.recipe(given, own)
  return recipes.new(tables.merge(given, own, {
    parse = tables.extend({ own.parse }, parse_entries.list(given.parse)),
    check = own.check and both(own.check, given.check),
  }))
end

return M
