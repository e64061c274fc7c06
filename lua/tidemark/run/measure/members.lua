-- How the trials of a suite are judged: each by the recipe of its member. A plain recipe is taken
-- wherever a suite is.
local fs = require "tidemark.util.fs"
local measures = require "tidemark.run.measure"
local problem = require "tidemark.util.problem"
local recipes = require "tidemark.recipe"
local tables = require "tidemark.util.tables"

local M = {}

---@class Measure
---@field members? table<string, Measure>  of a suite, whose own `metrics` are only their union
---@field member? string  of one of those

---@class MeasureSource
---@field member? string  the file gives a suite, and the recipe is that of this member

---@param loaded Recipe|Suite
---@return { id?: string, recipe: Recipe }[]
function M.members(loaded)
  if recipes.is_suite(loaded) then
    return require("tidemark.recipe.suite").members(loaded --[[@as Suite]])
  end
  return { { recipe = loaded } }
end

---@param measure Measure
---@param id? string  of a member
---@return Measure
function M.part(measure, id)
  return measure.members and measure.members[id] or measure
end

---@param measure Measure
---@return Measure[] parts  one for each recipe
function M.parts(measure)
  if not measure.members then
    return { measure }
  end
  return tables.map(tables.keys(measure.members), function(id)
    return M.part(measure, id)
  end)
end

---A member that has a file of its own is kept apart, so that editing that file changes no run.
---@param loaded Recipe|Suite
---@param file string  where in the run folder its text is kept
---@return Measure measure
---@return table<string, string> texts  to be kept, by file
function M.freeze(loaded, file)
  local measure, source = measures.freeze(loaded, file), recipes.source(loaded)
  local texts = { [file] = source and source.text }
  if not recipes.is_suite(loaded) then
    return measure, texts
  end
  measure.members = {}
  for index, member in ipairs(M.members(loaded)) do
    local own_file = ("%smembers/%d/recipe.lua"):format(file:match("^(.-)[^/]*$"), index)
    local own, part = recipes.source(member.recipe), measures.freeze(member.recipe, own_file)
    texts[own_file] = own and own.text
    if source and not own then
      local digest = recipes.digest(member.recipe)
      part.source = tables.merge(measure.source, { member = member.id, digest = digest })
    end
    part.member, measure.members[member.id] = member.id, part
    measure.metrics = tables.merge(measure.metrics, part.metrics)
  end
  return measure, texts
end

---@param root string  the run folder
---@param texts table<string, string>  as `freeze` gives them
function M.store(root, texts)
  for file, content in pairs(texts) do
    local path = root .. "/" .. file
    problem.check(fs.make_dirs(fs.dirname(path)))
    problem.check(fs.write(path, content))
  end
end

---@param loaded Recipe|Suite
---@param id? string
---@return Recipe? recipe  of that member
function M.recipe(loaded, id)
  for _, member in ipairs(M.members(loaded)) do
    if member.id == id then
      return member.recipe
    end
  end
end

---@param judges table<string, Judge>  by member; a plain run's is under ""
---@return Judge
function M.judge(judges)
  local function assess(_, point, ...)
    local complaint = "the run is damaged: plan.json and run.json disagree on the member of "
    local judge = problem.check(judges[point.member], complaint .. point.id, "EJOURNAL")
    return judge:assess(point, ...)
  end
  return judges[""] or { assess = assess }
end

return M
