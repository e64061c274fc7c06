-- The trials of a suite are each judged by the recipe of their member. A run of a plain recipe
-- never loads this module.
local problem = require "tidemark.util.problem"
local recipes = require "tidemark.recipe"
local suite = require "tidemark.recipe.suite"
local tables = require "tidemark.util.tables"

local M = {}

---@alias FreezeRecipe fun(recipe: Recipe|Suite, file: string): Measure

---A member that has a file of its own gets its own copy, so that editing that file changes no run.
---@param loaded Suite
---@param file string  where in the run folder the suite's text is kept
---@param freeze FreezeRecipe
---@return Measure
function M.freeze(loaded, file, freeze)
  local measure = freeze(loaded, file)
  measure.members = {}
  for index, member in ipairs(suite.members(loaded)) do
    local own_file = ("%smembers/%d/recipe.lua"):format(file:match("^(.-)[^/]*$"), index)
    local part = freeze(member.recipe, own_file)
    if measure.source and not part.source then
      local digest = recipes.digest(member.recipe)
      part.source = tables.merge(measure.source, { member = member.id, digest = digest })
    end
    part.member, measure.members[member.id] = member.id, part
    measure.metrics = tables.merge(measure.metrics, part.metrics)
  end
  return measure
end

---@param loaded Suite
---@return table<string, Recipe> recipes  by member
function M.recipes(loaded)
  local by_member = {}
  for _, member in ipairs(suite.members(loaded)) do
    by_member[member.id] = member.recipe
  end
  return by_member
end

---@param members table<string, Measure>
---@param judge_of fun(measure: Measure): Judge?, string?
---@return Judge? judge  which passes each trial on to the judge of its member
---@return string? why_not
function M.judge(members, judge_of)
  local judges = {}
  for id, part in tables.sorted_pairs(members) do
    local judge, why_not = judge_of(part)
    if not judge then
      return nil, why_not
    end
    judges[id] = judge
  end
  local function assess(_, point, ...)
    local complaint = "the run is damaged: plan.json and run.json disagree on the member of "
    local judge = problem.check(judges[point.member], complaint .. point.id, "EJOURNAL")
    return judge:assess(point, ...)
  end
  return { assess = assess }
end

return M
