-- Finds the judge of a run's trials. It is built from the data in the manifest, unless the recipe
-- has functions; only then is the recipe's source loaded again.
local core = require "tidemark.core"
local folders = require "tidemark.run.store.folder"
local frozen = require "tidemark.run.measure.frozen"
local fs = require "tidemark.util.fs"
local judges = require "tidemark.run.measure.judge"
local problem = require "tidemark.util.problem"
local recipes = require "tidemark.recipe"
local scopes = require "tidemark.run.scope"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local NO_FILE = "its recipe has functions and no file; give it one with `results --reparse RECIPE`"
local NOT_OURS =
  "judging needs the recipe's functions, and this folder was made elsewhere; `resume` runs them"

---The recipes of this process are kept by run, since one that was typed at a prompt has no file.
---@type table<string, { recipes: table<string, table>, measure: string }>
local in_memory = {}

---@param loaded Recipe|Suite
---@return table<string, Recipe> recipes  by member; a plain recipe is under ""
function M.recipes(loaded)
  if recipes.is_suite(loaded) then
    return require("tidemark.run.measure.suite").recipes(loaded --[[@as Suite]])
  end
  return { [""] = loaded }
end

---@param folder Folder
---@param measure Measure
---@param loaded Recipe|Suite
function M.remember(folder, measure, loaded)
  local kept = { recipes = {}, measure = text.canonical(measure) }
  for id, recipe in pairs(M.recipes(loaded)) do
    kept.recipes[id] = tables.merge(recipe)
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
local function frozen_text(folder, source)
  local code = fs.read(folder.path .. "/" .. source.file)
  if not code then
    return nil, refusal(folder, source, "cannot be read")
  elseif core.system.sha256(code) ~= source.sha256 then
    return nil, refusal(folder, source, "was edited after the run began")
  end
  return code
end

---An edit to the folder's copy of a recipe has no effect, so the folder would misreport what ran.
---@param folder Folder
---@return string? complaint  about the first copy that is not as it was frozen
function M.edited_source(folder)
  local measure = folder.manifest.measure
  local parts = tables.extend({ measure }, measure.members and frozen.parts(measure))
  for _, source in ipairs(tables.map(parts, tables.field("source"))) do
    local _, complaint = frozen_text(folder, source)
    if complaint then
      return complaint
    end
  end
end

---@return Recipe
local function reload(folder, source)
  local code, why_not = frozen_text(folder, source)
  local loaded = recipes.from_text(problem.check(code, why_not, "EUSAGE"), source.path)
  local recipe = M.recipes(loaded)[source.member or ""]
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

---@param measure Measure  of the run
---@param fields_for fun(part: Measure): table?, string?  gives the fields of one of its recipes
---@return Judge? judge
---@return string? why_not
function M.new_judge(measure, fields_for)
  local function judge_of(part)
    local fields, why_not = fields_for(part)
    return fields and judges.new(fields, measure.files, part.positions), why_not
  end
  if measure.members then
    return require("tidemark.run.measure.suite").judge(measure.members, judge_of)
  end
  return judge_of(measure)
end

---@param folder Folder
---@param state State
---@param may_run_code boolean
---@return Judge? judge
---@return string? why_not
function M.find_judge(folder, state, may_run_code)
  local measure = state.measure or folder.manifest.measure
  return M.new_judge(measure, function(part)
    if not part.has_functions then
      return part
    end
    return fields_of(folder, measure, part, may_run_code)
  end)
end

---This serves callers that can do without a judge. Loading a recipe takes time, so it is put off
---until a trial has to be judged.
---@param folder Folder
---@param state State
---@param notes string[]  gains the reason, if there is no judge
---@return fun(): Judge?
function M.lazy_judge(folder, state, notes)
  local judge, has_looked = nil, false
  return function()
    if not has_looked then
      has_looked = true
      local ok, found, why_not = pcall(M.find_judge, folder, state, folder:is_own())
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
---@param ran { trial: Trial, serial: integer, attempt: integer, detail: table }
---@return Outcome, Metric[]
function M.assess(judge, folder, ran)
  local point = folder:unit(ran.trial)
  return judge:assess(point, scopes.new(folder, point), {
    id = ran.trial.id,
    repetition = ran.trial.repetition,
    attempt = ran.attempt,
    dir = folder.path .. "/" .. folders.attempt_dir(ran.trial, ran.serial),
    seconds = ran.detail.seconds,
    hosts = ran.detail.hosts and tables.deep_copy(ran.detail.hosts),
  })
end

return M
