-- Which points stay in the matrix: `where`, then `--only`.
local identity = require "tidemark.plan.identity"
local origin = require "tidemark.recipe.lua.origin"
local recipes = require "tidemark.recipe"
local text = require "tidemark.util.text"

local M = {}

---@class Selection
---@field where? Setting
---@field only? fun(p: table): any
---@field may_drop boolean
---@field dropped_by_where integer
---@field dropped_by_only integer
---@field unanswered integer  points for which `where` returned nothing at all
local Selection = {}
Selection.__index = Selection

---@param recipe Recipe
---@param only? string|function
---@return Selection
function M.new(recipe, only)
  local selection = { dropped_by_where = 0, dropped_by_only = 0, unanswered = 0 }
  if recipe.where then
    selection.where = { value = recipe.where, place = recipes.place(recipe):at("where") }
  end
  if only then
    selection.only = require("tidemark.recipe.expressions").predicate(only)
  end
  selection.may_drop = selection.where ~= nil or selection.only ~= nil
  return setmetatable(selection, Selection)
end

---`--only` also knows `point`, the id, as it does among results.
---@param point Point
---@return table
local function with_id(point)
  return setmetatable({}, {
    __index = function(_, name)
      if name == "point" and not point.surroundings.declared.point then
        return (identity.of(point))
      end
      return point.scope[name]
    end,
    __pairs = function()
      return pairs(point.scope)
    end,
  })
end

---@param point Point
---@return boolean
function Selection:drops(point)
  if self.where then
    local answer = table.pack(self.where.place:call(self.where.value, point.scope))
    if answer.n == 0 then
      self.unanswered = self.unanswered + 1
    end
    if not answer[1] then
      self.dropped_by_where = self.dropped_by_where + 1
      return true
    end
  end
  if self.only and not self.only(with_id(point)) then
    self.dropped_by_only = self.dropped_by_only + 1
    return true
  end
  return false
end

---Says why no point is left.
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
