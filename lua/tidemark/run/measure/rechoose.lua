-- Chooses and checks the references by which a run is to be judged again. The run keeps the entries
-- that it has, except for those of a file that is read again or whose place another takes.
local core = require "tidemark.core"
local frozen = require "tidemark.run.measure.frozen"
local frozen_references = require "tidemark.run.measure.references"
local fs = require "tidemark.util.fs"
local names = require "tidemark.plan.references.names"
local problem = require "tidemark.util.problem"
local recipes = require "tidemark.recipe"
local references = require "tidemark.plan.references"
local scopes = require "tidemark.run.measure.scope"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local EDITED = "%s has changed, and the run keeps its old entries; name it with --references to "
  .. "take the new ones"

---@param folder Folder
---@param measure Measure
---@return RecipeIdentity[]
local function identities(folder, measure)
  local outer = (measure.source or {}).path
  if not measure.members then
    return { names.identity("", folder.manifest.name, outer) }
  end
  return tables.map(tables.keys(measure.members), function(id)
    local part = measure.members[id]
    local source = part.source or {}
    local own = not source.member and source.path or nil
    return names.identity(id, part.name, own, source.member and source.path or outer, source.member)
  end)
end

---@param folder Folder
---@param part Measure
---@param points FrozenPoint[]
---@return CoverageSubject
local function subject_of(folder, part, points)
  local params, options = {}, (folder:invocation() or {}).options or {}
  for _, point in ipairs(points) do
    for name, value in pairs(point.params) do
      params[name] = tables.extend(params[name] or {}, { value })
    end
  end
  return {
    site = folder.manifest.site.name,
    metrics = not (part.parse or part.failure) and part.metrics or nil,
    params = params,
    flags = options,
    has_only_points = true,
  }
end

---@param chosen ChosenEntries[]  from today's files; gains those that are kept
---@param earlier ChosenEntries[]
---@param is_replaced table<NamedBy, any>
---@param kept table<string, string>  gains the SHA-256 of each file whose old entries are kept
local function keep_others(chosen, earlier, is_replaced, kept)
  for _, old in ipairs(earlier) do
    local again = tables.find(chosen, function(new)
      return new.path == old.path
    end)
    if again and not is_replaced[old.named_by] then
      again.named_by = old.named_by
    elseif not (again or is_replaced[old.named_by]) then
      table.insert(chosen, old)
      kept[old.path] = old.sha256
    end
  end
end

---@param folder Folder
---@param state State
---@param measure Measure  the new one, as yet without references
---@param loaded? Recipe|Suite  that it was made from
---@param given? string|string[]  as for --references
---@return RunReferences references, string[] warnings
function M.run(folder, state, measure, loaded, given)
  local before = state.measure or folder.manifest.measure
  local of_run = references.new(loaded and names.of(loaded) or identities(folder, measure), given)
  local by_member, has_run, warnings = loaded and frozen.recipes(loaded) or {}, {}, {}
  for _, trial in ipairs(state.trials) do
    local point = trial.kind == "trial" and trial.status ~= "skipped" and folder:unit(trial)
    has_run[point and not (trial.verdict and trial.verdict.reason == "recipe") and point] = true
  end
  local points_of, kept, earlier, is_had = {}, {}, {}, {}
  for id, part in pairs(frozen.parts(before)) do
    earlier[id] = frozen_references.read(folder, part)
    if not folder:is_own() and frozen_references.have_code(folder, part) then
      problem.usage("this folder was made elsewhere, and its references have Lua in `where`")
    end
    for _, chosen in ipairs(earlier[id]) do
      is_had[chosen.path] = true
    end
  end
  local has_new_file = tables.any(of_run.given, function(path)
    return not is_had[core.system.realpath(path) or path]
  end)
  for _, point in ipairs(folder:plan().points) do
    local id = point.member or ""
    points_of[id] = tables.extend(points_of[id] or {}, { not point.replaced and point or nil })
  end
  for id, part in tables.sorted_pairs(frozen.parts(measure)) do
    local recipe, points = by_member[id], points_of[id] or {}
    local sources = { recipe and references.of_recipe(recipe) }
    local coverage = of_run:choose(id, sources, subject_of(folder, part, points))
    coverage:expect_own(recipe and recipe.expect, recipe and recipes.place(recipe))
    for _, point in ipairs(points) do
      coverage:add(has_run[point] and point or tables.merge(point, { skip = "" }), function()
        return scopes.new(folder, point)
      end)
    end
    tables.extend(warnings, coverage:finish())
    keep_others(
      of_run.chosen[id],
      earlier[id] or {},
      { recipe = recipe, flag = has_new_file },
      kept
    )
  end
  for path, sha256 in tables.sorted_pairs(kept) do
    local content = fs.kind(path) == "file" and fs.read_input(path)
    if content and core.system.sha256(content) ~= sha256 then
      table.insert(warnings, EDITED:format(text.printable(fs.relative(path))))
    end
  end
  of_run:conclude(warnings)
  of_run.given = has_new_file and of_run.given or before.given_references or {}
  return of_run, warnings
end

return M
