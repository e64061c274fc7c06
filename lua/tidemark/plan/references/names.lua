-- Says which recipe of a run the `recipe` of an entry means. An id depends on the folder that was
-- run, so the end of a file's path counts too, and one file serves a library and each part of it.
local recipes = require "tidemark.recipe"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class RecipeIdentity
---@field id string  of its member, or ""
---@field path? string  of its file
---@field names table<string, true>

---@param id string
---@param name? string  that the recipe gives itself
---@param path? string  of its own file
---@param suite_path? string  of the file of the suite that has it
---@param inner_id? string  in that suite, if that is not `id`
---@return RecipeIdentity
function M.identity(id, name, path, suite_path, inner_id)
  local names = tables.set({ name })
  local in_suite = suite_path and suite_path:gsub("%.lua$", "") .. "/" .. (inner_id or id)
  for _, whole in ipairs({ id, path and path:gsub("%.lua$", "") or "", in_suite }) do
    local rest = whole
    while rest do
      names[rest] = rest ~= "" or nil
      rest = rest:match("/(.*)")
    end
  end
  return { id = id, path = path, names = names }
end

---@param recipe Recipe|Suite
---@return string? path
local function path_of(recipe)
  return (recipes.source(recipe) or {}).path
end

---@param loaded Recipe|Suite
---@return RecipeIdentity[]
function M.of(loaded)
  if not recipes.is_suite(loaded) then
    return { M.identity("", recipes.name(loaded), path_of(loaded)) }
  end
  return tables.map(loaded, function(member)
    local suite = member.suite or { recipe = loaded }
    local inner_id = suite.id and member.id:sub(#suite.id + 2)
    local recipe = member.recipe
    return M.identity(member.id, recipe.name, path_of(recipe), path_of(suite.recipe), inner_id)
  end)
end

---Each member of a library asks about each name, so the answers are kept.
---@type table<RecipeIdentity[], table<string, { meant: RecipeIdentity[], advice: string? }>>
local answers = setmetatable({}, { __mode = "k" })

---@param members RecipeIdentity[]
---@param name string
local function look_up(members, name)
  local meant, known = {}, {}
  for _, member in ipairs(members) do
    if member.id == name then
      return { meant = { member } }
    end
    meant[#meant + 1] = member.names[name] and member or nil
  end
  for _, member in ipairs(meant[1] and {} or members) do
    tables.extend(known, tables.keys(member.names))
  end
  return { meant = meant, advice = text.suggest(name, known):match("^did you mean.*") }
end

local function answer(members, name)
  answers[members] = answers[members] or {}
  answers[members][name] = answers[members][name] or look_up(members, name)
  return answers[members][name]
end

local function with_id(members, id)
  return tables.find(members, function(member)
    return member.id == id
  end)
end

---@param members RecipeIdentity[]
---@param name string
---@param id string
---@param place Place
---@return boolean is_meant
---@return boolean is_exact  the name is this recipe's id or file, and so can mean no other
function M.is_meant(members, name, id, place)
  local meant = answer(members, name).meant
  local own = with_id(meant, id)
  for _, other in ipairs(own and own.path and meant or {}) do
    if (other.path or own.path) ~= own.path then
      place:fail("'%s' could be '%s' or '%s'; write the whole id", name, id, other.id)
    end
  end
  local ending = "/" .. name .. ".lua"
  local is_file = own ~= nil and not meant[2] and (own.path or ""):sub(-#ending) == ending
  return own ~= nil, name == id or is_file
end

---@param members RecipeIdentity[]
---@param name string  that does not mean this member
---@param id string
---@return string? advice  if the name means no other either, and is nearly one of this member's
function M.near_miss(members, name, id)
  local advice = answer(members, name).advice
  return advice and with_id(answer(members, advice:match("'(.*)'")).meant, id) and advice
end

return M
