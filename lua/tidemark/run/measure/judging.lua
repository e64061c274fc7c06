-- Finds what a run's trials are judged by. That is data in the folder, unless the recipe has
-- functions; only then is its source loaded again.
local core = require "tidemark.core"
local folders = require "tidemark.run.store.folder"
local fs = require "tidemark.util.fs"
local measures = require "tidemark.run.measure"
local members = require "tidemark.run.measure.members"
local problem = require "tidemark.util.problem"
local recipes = require "tidemark.recipe"
local scopes = require "tidemark.run.scope"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local NO_FILE = "its recipe has functions and no file; give it one with `results --reparse RECIPE`"
local NOT_OURS =
  "judging needs the recipe's functions, and this folder was made elsewhere; `resume` runs them"

---Recipes that this process has used, by run, since one typed at a prompt has no file.
---@type table<string, { recipes: table<string, table>, measure: string }>
local in_memory = {}

---@param folder Folder
---@param measure Measure
---@param loaded Recipe|Suite
function M.keep(folder, measure, loaded)
  local kept = { recipes = {}, measure = text.canonical(measure) }
  for _, member in ipairs(members.members(loaded)) do
    kept.recipes[member.id or ""] = tables.merge(member.recipe)
  end
  in_memory[folder.manifest.job_name] = kept
end

local function refusal(folder, source, what)
  local copy = fs.relative(folder.path .. "/" .. source.file)
  return ("%s %s; restore it, or start a new run"):format(copy, what)
end

---@param folder Folder
---@param source MeasureSource
---@return string? code  only if it is as it was frozen
---@return string? why_not
function M.frozen_text(folder, source)
  local code = fs.read(folder.path .. "/" .. source.file)
  if not code then
    return nil, refusal(folder, source, "cannot be read")
  elseif core.system.sha256(code) ~= source.sha256 then
    return nil, refusal(folder, source, "was edited after the run began")
  end
  return code
end

---@return Recipe
local function reload(folder, source)
  local code, why_not = M.frozen_text(folder, source)
  local loaded = recipes.from_text(problem.check(code, why_not, "EUSAGE"), source.path)
  local recipe = members.recipe(loaded, source.member)
  if not recipe or recipes.digest(recipe) ~= source.digest then
    local what = "no longer gives the plan of this run, since something that it reads has changed"
    local other_way = "to judge all its trials as things are now, use `results --reparse`"
    problem.usage("%s; %s", refusal(folder, source, what), other_way)
  end
  return assert(recipe)
end

---@param folder Folder
---@param whole Measure  of the run
---@param measure Measure  of one of its recipes
---@param may_run_code boolean
---@return table? fields  of the recipe, functions included
---@return string? why_not
local function fields_of(folder, whole, measure, may_run_code)
  local kept = in_memory[folder.manifest.job_name]
  if kept and kept.measure == text.canonical(whole) then
    return kept.recipes[measure.member or ""]
  elseif not measure.source then
    return nil, NO_FILE
  elseif not may_run_code then
    return nil, NOT_OURS
  end
  return reload(folder, measure.source)
end

---@param folder Folder
---@param state State
---@param may_run_code boolean
---@return Judge? judge
---@return string? why_not
function M.find(folder, state, may_run_code)
  local measure = state.measure or folder.manifest.measure
  local judges = {}
  for _, part in ipairs(members.parts(measure)) do
    ---@type table?, string?
    local fields, why_not = part, nil
    if part.has_functions then
      fields, why_not = fields_of(folder, measure, part, may_run_code)
    end
    if not fields then
      return nil, why_not
    end
    judges[part.member or ""] = measures.judge(fields, measure.files, part.positions)
  end
  return members.judge(judges)
end

---For those who can do without a judge. Loading a recipe takes time, so it waits until a trial
---has to be judged.
---@param folder Folder
---@param state State
---@param notes string[]
---@return fun(): Judge?
function M.lazy(folder, state, notes)
  local judge, has_looked = nil, false
  return function()
    if not has_looked then
      has_looked = true
      local ok, found, why_not = pcall(M.find, folder, state, folder:is_own())
      if ok and found then
        judge = found
      elseif not ok and problem.is_interrupt(found) then
        error(found, 0)
      else
        table.insert(notes, "finished trials are not judged: " .. tostring(why_not or found))
      end
    end
    return judge
  end
end

---@param judge Judge
---@param folder Folder
---@param point FrozenPoint|Unit
---@param facts { trial: Trial, serial: integer, attempt: integer, detail: table }
---@return Conclusion, Metric[]
function M.assess(judge, folder, point, facts)
  ---@cast point FrozenPoint
  return judge:assess(point, scopes.new(folder, point), {
    id = facts.trial.id,
    repetition = facts.trial.repetition,
    attempt = facts.attempt,
    dir = folder.path .. "/" .. folders.attempt_dir(facts.trial, facts.serial),
    seconds = facts.detail.seconds,
    hosts = facts.detail.hosts and tables.deep_copy(facts.detail.hosts),
  })
end

return M
