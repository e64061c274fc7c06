-- Decides which points stay in the matrix: first the recipe's `where`, then `--only`.
local identity = require "tidemark.plan.identity"
local origin = require "tidemark.recipe.lua.origin"
local recipes = require "tidemark.recipe"
local text = require "tidemark.util.text"

local M = {}

---@class Selection
---@field where? Setting
---@field only? fun(renderer: Renderer): any
---@field may_drop boolean
---@field dropped_by_where integer
---@field dropped_by_only integer
---@field unanswered integer  points for which `where` returned nothing at all
local Selection = {}
Selection.__index = Selection

---`--only` sees the names of templates and also `point`, the id, as it does among results.
local ONLY_NAMES = {}

function ONLY_NAMES.outer(renderer)
  return renderer:scope()
end

function ONLY_NAMES.own(renderer, name)
  if renderer.context.declared[name] then
    return renderer:scope()[name], true
  end
end

function ONLY_NAMES.builtin(renderer, name)
  if name == "point" then
    return identity.of(renderer), true
  end
end

---@param recipe Recipe
---@param only? string|function
---@return Selection
function M.new(recipe, only)
  local selection = { dropped_by_where = 0, dropped_by_only = 0, unanswered = 0 }
  if recipe.where then
    selection.where = { value = recipe.where, place = recipes.place(recipe):at("where") }
  end
  if only then
    selection.only = require("tidemark.recipe.expressions").compile(only, ONLY_NAMES)
  end
  selection.may_drop = selection.where ~= nil or selection.only ~= nil
  return setmetatable(selection, Selection)
end

---@param selection Selection
---@param ... any  what `where` has returned
---@return any keeps
local function counted(selection, ...)
  local keeps = ...
  if not keeps then
    selection.dropped_by_where = selection.dropped_by_where + 1
    selection.unanswered = selection.unanswered + (select("#", ...) == 0 and 1 or 0)
  end
  return keeps
end

---@param renderer Renderer
---@return boolean
function Selection:drops(renderer)
  local where = self.where
  if where and not counted(self, where.place:call(where.value, renderer:scope())) then
    return true
  end
  if self.only and not self.only(renderer) then
    self.dropped_by_only = self.dropped_by_only + 1
    return true
  end
  return false
end

---Fails with the reason why no point is left.
function Selection:fail_as_empty()
  if self.dropped_by_only > 0 then
    origin.named("--only"):fail("keeps none of the %s", text.plural(self.dropped_by_only, "point"))
  end
  local fix = self.unanswered > 0 and "; it must return true for a point to keep" or ""
  local dropped = text.plural(self.dropped_by_where, "point")
  self.where.place:fail("keeps none of the %s, so the matrix is empty%s", dropped, fix)
end

---@return string? note
function Selection:note()
  if self.unanswered > 0 then
    local note = "%s: where returned nothing for %s, which it drops; return false if that is meant"
    return note:format(self.where.place:position(), text.plural(self.unanswered, "point"))
  end
end

return M
