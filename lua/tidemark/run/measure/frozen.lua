-- A run's `measure` says, as data in its manifest, how its trials are judged. This module makes it
-- from a recipe or a suite.
local core = require "tidemark.core"
local frozen_references = require "tidemark.run.measure.references"
local fs = require "tidemark.util.fs"
local parse_entries = require "tidemark.recipe.parse_entries"
local problem = require "tidemark.util.problem"
local recipes = require "tidemark.recipe"
local rewards = require "tidemark.plan.search.reward"
local tables = require "tidemark.util.tables"
local telemetry = require "tidemark.recipe.telemetry"

local M = {}

---@class MeasureSource  the file that a recipe came from
---@field file string  the copy in the run folder
---@field path string  the original
---@field imported? string[]  another tool's files that it was made from
---@field sha256 string  of its text
---@field digest string  of the recipe that it gave
---@field member? string  set if the file gives a suite, and the recipe is that of this member
---@field root? string  of the library that it was loaded in
---@field helpers? FrozenHelper[]

---@class FrozenHelper
---@field by string  as in Helper
---@field name string
---@field path string
---@field file string  the copy in the run folder
---@field sha256 string

---@class Measure
---@field metrics table<string, table>  of a suite, the union of its members'
---@field parse? ParseEntry[]  an entry whose format is a function has no `format` here
---@field expect Expectation[]  without their functions
---@field references? FrozenReferences  further entries of `expect`
---@field given_references? string[]  of the whole run: the files that --references named
---@field name? string  that a member's recipe gives itself
---@field unranked? string
---@field acceptance? AcceptanceRules
---@field search? Objective
---@field telemetry? Telemetry
---@field has_functions boolean  if so, judging needs the recipe itself
---@field source? MeasureSource
---@field files? table<string, table<string, string>>  by point and setting; replaces the plan's
---@field positions? table<string, string>  where each metric that reads a file was written
---@field members? table<string, Measure>  of a suite
---@field paths? string[]  of a library, as in Suite
---@field select? string  likewise
---@field failure? string  as in SuiteMember
---@field member? string  the id under which a suite has this one

---@param recipe Recipe|Suite
---@return Measure measure  without a source
local function measure_of(recipe)
  local measure = {
    metrics = {},
    expect = core.json.array(tables.deep_copy(recipe.expect or {})),
    has_functions = recipe.check ~= nil or type(recipe.unranked) == "function",
    unranked = type(recipe.unranked) == "string" and recipe.unranked or nil,
    telemetry = telemetry.settings(recipe.telemetry),
  }
  if recipe.acceptance then
    measure.acceptance = recipe.acceptance == true and {} or tables.deep_copy(recipe.acceptance)
  end
  for name, metric in pairs(recipe.metrics or {}) do
    local fields = type(metric) == "string" and { match = metric } or tables.merge(metric)
    if fields.value then
      measure.has_functions, fields.value = true, nil
    end
    if fields.match or fields.json then
      measure.positions = measure.positions or {}
      measure.positions[name] = recipes.place(recipe):at("metrics"):at(name):position()
    end
    measure.metrics[name] = fields
  end
  for index, entry in ipairs(measure.expect) do
    for field, value in pairs(recipe.expect[index]) do
      if type(value) == "function" then
        measure.has_functions, entry.has_functions, entry[field] = true, true, nil
      end
    end
  end
  if recipe.search then
    measure.search = rewards.freeze(recipe.search)
    measure.has_functions = measure.has_functions or type(recipe.search.reward) == "function"
  end
  measure.parse = recipe.parse and parse_entries.list(recipe.parse)
  for _, entry in ipairs(measure.parse or {}) do
    if type(entry.format) == "function" then
      measure.has_functions, entry.format = true, nil
    end
  end
  return measure
end

---@param loaded Recipe|Suite
---@return SuiteMember[]? members  nil for a plain recipe, which never loads the code for suites
local function members_of(loaded)
  if recipes.is_suite(loaded) then
    return require("tidemark.recipe.suite").members(loaded --[[@as Suite]])
  end
end

---@param loaded Recipe|Suite
---@return table<string, Recipe> recipes  by member; a plain recipe is under ""
function M.recipes(loaded)
  local by_member = {}
  for _, member in ipairs(members_of(loaded) or { { id = "", recipe = loaded } }) do
    by_member[member.id] = member.recipe
  end
  return by_member
end

---A member that has a file of its own gets its own copy, so that editing that file changes no run.
---@param loaded Recipe|Suite
---@param file string  where in the run folder its text is to be kept
---@return Measure measure
---@return table<string, string> sources  the texts to keep, by file
function M.freeze(loaded, file)
  local sources, dir = {}, file:match("^(.-)[^/]*$")
  local function freeze_helper(helper)
    local sha256 = core.system.sha256(helper.text)
    local copy = ("%shelpers/%s-%s"):format(dir, sha256:sub(1, 12), fs.basename(helper.path))
    sources[copy] = helper.text
    return { by = helper.by, name = helper.name, path = helper.path, file = copy, sha256 = sha256 }
  end
  local function freeze(recipe, copy)
    local measure, source = measure_of(recipe), recipes.source(recipe)
    if source then
      sources[copy] = source.text
      measure.source = {
        file = copy,
        path = source.path,
        imported = source.imported,
        sha256 = core.system.sha256(source.text),
        digest = recipes.digest(recipe),
        root = source.helpers.root,
        helpers = source.helpers[1] and tables.map(source.helpers, freeze_helper),
      }
    end
    return measure
  end
  local measure, members = freeze(loaded, file), members_of(loaded)
  measure.members = members and {}
  measure.paths, measure.select = loaded.paths, loaded.select
  for index, member in ipairs(members or {}) do
    local own_file = ("%smembers/%d/recipe.lua"):format(dir, index)
    local part = freeze(member.recipe, own_file)
    local outer, id = measure.source, member.id
    if member.suite and not part.source then
      outer, id = freeze(member.suite.recipe, own_file).source, id:sub(#member.suite.id + 2)
    end
    if outer and not part.source then
      part.source = tables.merge(outer, { member = id, digest = recipes.digest(member.recipe) })
    end
    part.failure, part.name = member.failure, member.recipe.name
    part.member, measure.members[member.id] = member.id, part
    for name, metric in pairs(part.metrics) do
      measure.metrics[name] = metric
    end
  end
  return measure, sources
end

---@param measure Measure  which gains them
---@param references? RunReferences
---@param file string  as for `freeze`
---@param sources table<string, string>  gains the texts to keep
function M.add_references(measure, references, file, sources)
  if references then
    measure.given_references = references.given[1] and references.given
    for id, part in pairs(M.parts(measure)) do
      frozen_references.freeze(part, references.chosen[id], file:match("^(.-)[^/]*$"), sources)
    end
  end
end

---@param measure Measure  of a run
---@return boolean
function M.has_references(measure)
  for _, part in pairs(M.parts(measure)) do
    if part.references then
      return true
    end
  end
  return false
end

---@param measure Measure  of a run
---@return boolean
function M.has_acceptance(measure)
  for _, part in pairs(M.parts(measure)) do
    if part.acceptance then
      return true
    end
  end
  return false
end

---@param root string  the run folder
---@param sources table<string, string>  as `freeze` returns them
function M.store(root, sources)
  for file, content in pairs(sources) do
    local path = root .. "/" .. file
    problem.check(fs.make_dirs(fs.dirname(path)))
    problem.check(fs.write(path, content))
  end
end

---@param measure Measure  of a run
---@return table<string, Measure> parts  of its recipes, by member; a plain recipe's is under ""
function M.parts(measure)
  return measure.members or { [""] = measure }
end

---@param measure Measure  of a run
---@return Expectation[] entries  of the `expect` of all its recipes
function M.entries(measure)
  local entries = {}
  for _, part in pairs(M.parts(measure)) do
    tables.extend(entries, part.expect)
  end
  return entries
end

---@param measure Measure  of a run
---@return (MeasureSource|FrozenHelper)[] sources  a suite's own, its members', and their helpers
function M.sources(measure)
  local sources = { measure.source }
  for _, part in tables.sorted_pairs(measure.members or {}) do
    sources[#sources + 1] = part.source
  end
  return tables.extend(sources, tables.flat_map(sources, tables.field("helpers")))
end

return M
