-- A suite: several recipes with an order between them.
local RELATIONS = require "tidemark.recipe.suite.relations"
local T = require "tidemark.recipe.types"
local fields = require "tidemark.recipe.suite.fields"
local order = require "tidemark.recipe.suite.order"
local origin = require "tidemark.recipe.lua.origin"
local recipe_loader = require "tidemark.recipe.loader"
local recipes = require "tidemark.recipe"
local tables = require "tidemark.util.tables"

local M = {}

---@class SuiteMember: MemberRules
---@field id string
---@field recipe Recipe

---@class Suite: Recipe  its list part holds the members, as written
---@field [integer] SuiteMember
local Suite = { __name = "tm.suite" }

---@param name string
---@param place Place
---@return Recipe
local function load_beside(name, place)
  local path, is_circular = recipe_loader.find_beside(name, place:dir())
  if is_circular then
    place:fail("%s is a suite; a member is one recipe", name)
  elseif not path then
    place:fail("%s is no file beside the suite, and no bundled recipe", name)
  end
  return recipe_loader.load_all({ path })
end

---@param entry table
---@param place Place
---@return SuiteMember
local function member_of(entry, place)
  if type(entry) == "table" and getmetatable(entry) == recipes.methods then
    entry = { recipe = entry }
  end
  T.check(fields.member, entry, place)
  local given, at = entry.recipe, place:at("recipe")
  local recipe = type(given) == "string" and load_beside(given, at) or recipe_loader.coerce(given)
  if recipes.is_suite(recipe) then
    at:fail("this is a suite; a member is one recipe")
  elseif not entry.id and not recipe.name and not recipes.source(recipe) then
    place:fail("the member needs an id, as its recipe has no name")
  end
  local member = { id = entry.id or recipes.name(recipe), recipe = recipe }
  for _, relation in ipairs(RELATIONS) do
    local ids = entry[relation]
    member[relation] = type(ids) == "string" and { ids } or tables.extend({}, ids)
  end
  return member
end

---@param given table
---@param place? Place  by default the calling code
---@return Suite
function M.new(given, place)
  place = place or origin.here()
  place:refuse_repeated_keys()
  T.check(T.table, given, place)
  local suite = tables.merge(given)
  for index in ipairs(given) do
    suite[index] = nil
  end
  T.check(fields.suite, suite, place)
  if #given == 0 then
    place:fail('the suite has no members; list them as { id = "a", recipe = "a.lua" }')
  end
  for index, entry in ipairs(given) do
    suite[index] = member_of(entry, place:at(index))
  end
  order.sort(suite, place)
  return recipes.adopt(setmetatable(suite, Suite) --[[@as Suite]], place)
end

---@param suite Suite
---@return SuiteMember[] members  each after those that its start waits for
function M.members(suite)
  return order.sort(suite, recipes.place(suite))
end

return M
