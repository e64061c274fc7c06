-- Gives each recipe of a run the entries of the references files that are for it and for the site.
local core = require "tidemark.core"
local coverages = require "tidemark.plan.references.coverage"
local fs = require "tidemark.util.fs"
local names = require "tidemark.plan.references.names"
local origin = require "tidemark.recipe.lua.origin"
local problem = require "tidemark.util.problem"
local recipes = require "tidemark.recipe"
local reference_files = require "tidemark.recipe.references"
local sites = require "tidemark.recipe.site"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@alias NamedBy "recipe"|"site"|"flag"

---@class ChosenEntries  those of one file that are for one recipe and the run's site
---@field path string
---@field sha256 string  of the file
---@field named_by NamedBy  which decides when another file takes its place
---@field expect Expectation[]

---@class ReferenceFile
---@field path string  absolute, and without links
---@field title string
---@field sha256 string
---@field references Reference[]
---@field by_recipe table<string, Reference[]>  those that name none are under ""
---@field is_given? boolean  by --references
---@field is_used? boolean  one of its entries applies to a point
---@field is_left_out? boolean  --only keeps no point of a recipe that names it

---@class RunReferences  what the references files say of one run
---@field members RecipeIdentity[]  all of them, also those that --select leaves out
---@field site? string  its name
---@field given string[]  the absolute paths from --references
---@field files table<string, ReferenceFile>  by path
---@field chosen table<string, ChosenEntries[]>  by member; a plain recipe's are under ""
---@field taken table<Reference, true>  those that are for a recipe of the run
---@field is_uncertain? boolean  some points are not known, so an entry may apply after all
local RunReferences = {}
RunReferences.__index = RunReferences

---@param members RecipeIdentity[]
---@param given? string|string[]
---@return RunReferences
function M.new(members, given)
  local paths = tables.map(tables.listed(given), fs.user_path)
  local fields = { members = members, given = paths, files = {}, chosen = {}, taken = {} }
  return setmetatable(fields, RunReferences)
end

---@param path string
---@param place Place  that names it
---@return ReferenceFile
local function read(path, place)
  local title = text.printable(fs.relative(path))
  local bytes = place:check(fs.read_input(fs.relative(path)))
  local references, by_recipe = reference_files.parse(bytes, title), {}
  for _, reference in ipairs(references) do
    local name = reference.recipe or ""
    by_recipe[name] = by_recipe[name] or {}
    table.insert(by_recipe[name], reference)
  end
  local sha256 = core.system.sha256(bytes)
  return { title = title, sha256 = sha256, references = references, by_recipe = by_recipe }
end

---@param path string
---@param place Place
---@param named_by NamedBy
---@return ReferenceFile
function RunReferences:file(path, place, named_by)
  if path:find("\0", 1, true) then
    place:fail("a path cannot have a NUL byte")
  end
  local real = core.system.realpath(path) or path
  local file, failure = self.files[real], nil
  if not file then
    file, failure = problem.attempt(read, path, place)
  end
  if failure then
    -- In a library, a fault in a file that all members share must stop them all.
    failure.is_of_flag = named_by ~= "recipe"
    error(failure, 0)
  end
  self.files[real], file.path, file.is_given = file, real, file.is_given or named_by == "flag"
  return file
end

---@class ReferenceSource
---@field paths? string|string[]
---@field place Place
---@field named_by NamedBy

---@param recipe Recipe
---@return ReferenceSource
function M.of_recipe(recipe)
  local place = recipes.place(recipe):at("references")
  return { paths = recipe.references, place = place, named_by = "recipe" }
end

---@param site Site
---@return ReferenceSource
function M.of_site(site)
  return { paths = site.references, place = sites.place(site):at("references"), named_by = "site" }
end

---Chooses the entries of one recipe. They are checked as its points are added to the coverage.
---@param id string  of its member, or ""
---@param sources ReferenceSource[]  besides --references
---@param subject CoverageSubject
---@return Coverage
function RunReferences:choose(id, sources, subject)
  local coverage, chosen, is_read = coverages.new(subject), {}, {}
  local function take(file, named_by)
    local entries = core.json.array({})
    table.insert(
      chosen,
      { path = file.path, sha256 = file.sha256, named_by = named_by, expect = entries }
    )
    for name, references in tables.sorted_pairs(file.by_recipe) do
      local place = reference_files.place(references[1])
      if name == "" and named_by ~= "recipe" and (named_by == "site" or id ~= "") then
        place:fail("this file serves several recipes, so the entry must say its recipe")
      end
      local is_own, is_inherited =
        true, named_by == "recipe" and coverage:is_inherited("references")
      if name ~= "" then
        local is_exact
        is_own, is_exact = names.is_meant(self.members, name, id, place:at("recipe"))
        is_inherited = not is_exact and (id ~= "" or coverage:is_inherited("name"))
      end
      local advice = not is_own and names.near_miss(self.members, name, id)
      for _, reference in ipairs((is_own or advice) and references or {}) do
        local entry = tables.merge(reference.entry)
        local is_here = coverage:expect(entry, reference_files.place(reference), {
          file = file,
          named_by = named_by,
          is_inherited = is_inherited,
          misspelt = advice and ("no recipe of this run is called '%s'"):format(name) or nil,
          advice = advice or nil,
        })
        entries[#entries + 1] = is_here and entry or nil
        self.taken[reference] = is_own or self.taken[reference]
      end
    end
  end
  local flag = { paths = self.given, place = origin.named("--references"), named_by = "flag" }
  for _, source in ipairs(tables.extend(tables.merge(sources), { flag })) do
    for _, path in ipairs(tables.listed(source.paths)) do
      ---@cast path string
      local file = self:file(fs.user_path(path, source.place:dir()), source.place, source.named_by)
      if not is_read[file] then
        is_read[file] = true
        take(file, source.named_by)
      end
    end
  end
  self.site, self.chosen[id] = subject.site, chosen
  return coverage
end

local MOST_NAMED = 5

---@param set table<string, true>
local function listing(set)
  local all = tables.keys(set)
  local shown = table.move(all, 1, MOST_NAMED, 1, {})
  return table.concat(shown, ", ") .. (#all > #shown and ", ..." or "")
end

---@param file ReferenceFile
---@return string? words  about its entries for other recipes and other sites
function RunReferences:others_in(file)
  local other_recipes, other_sites = {}, {}
  for _, reference in ipairs(file.references) do
    local site = reference.entry.site
    if not self.taken[reference] then
      other_recipes[reference.recipe or "any"] = true
    elseif site and site ~= self.site then
      other_sites[site] = true
    end
  end
  local kinds = { next(other_recipes) and ("other recipes (%s)"):format(listing(other_recipes)) }
  if next(other_sites) then
    local own = self.site and ("this is '%s'"):format(self.site) or "this one has no name"
    kinds[#kinds + 1] = ("other sites (%s; %s)"):format(listing(other_sites), own)
  end
  return kinds[1] and text.printable("entries for " .. table.concat(kinds, " and "))
end

---A recipe's file, or a site's, may have nothing for this run yet, and the run is then needed for
---`baseline`. A file that was asked for by name is refused, since it would check nothing.
---@param notes string[]  of the plan, which come into the refusal, and gain the warnings
---@return string[] remarks  on the files that do apply
function RunReferences:conclude(notes)
  local remarks = {}
  for _, file in tables.sorted_pairs(self.files) do
    local others = self:others_in(file)
    local complaint = ("%s: no entry applies to this run, so it checks nothing"):format(file.title)
    if others or not file.references[1] then
      complaint = ("%s; it has %s"):format(complaint, others or "no entries")
    end
    if file.is_used then
      remarks[#remarks + 1] = others and ("%s also has %s"):format(file.title, others)
    elseif file.is_given and not self.is_uncertain then
      problem.usage("%s", table.concat(tables.extend({ complaint }, notes), "\n  "))
    elseif not file.is_left_out then
      table.insert(notes, complaint)
    end
  end
  return remarks
end

return M
