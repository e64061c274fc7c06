-- Finds the judge of a run's trials. It is built from the data in the manifest, unless the recipe
-- has functions; only then is the recipe's source loaded again.
local RELATIONS = require "tidemark.recipe.suite.relations"
local core = require "tidemark.core"
local frozen = require "tidemark.run.measure.frozen"
local frozen_references = require "tidemark.run.measure.references"
local fs = require "tidemark.util.fs"
local guard = require "tidemark.recipe.guard"
local judges = require "tidemark.run.measure.judge"
local origin = require "tidemark.recipe.lua.origin"
local problem = require "tidemark.util.problem"
local recipes = require "tidemark.recipe"
local scopes = require "tidemark.run.measure.scope"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local NO_FILE = "its recipe has functions and no file; give it one with `results --reparse RECIPE`"
local NOT_OURS =
  "judging needs the recipe's functions, and this folder was made elsewhere; `resume` runs them"
local WRONG_MEMBER = "the run is damaged: plan.json and run.json disagree on the member of "

---The recipes of this process are kept by run, since one that was typed at a prompt has no file.
---@type table<string, { recipes: table<string, table>, measure: string }>
local in_memory = {}

---@param measure Measure
---@return string text  that is equal for measures made from one recipe
local function without_references(measure)
  local copy = tables.deep_copy(measure)
  copy.given_references, copy.files = nil, nil
  for _, part in pairs(frozen.parts(copy)) do
    part.references = nil
  end
  return text.canonical(copy)
end

---@param folder Folder
---@param measure Measure
---@param loaded Recipe|Suite
function M.remember(folder, measure, loaded)
  local kept = { recipes = {}, measure = without_references(measure) }
  for id, recipe in pairs(frozen.recipes(loaded)) do
    kept.recipes[id] = tables.merge(recipe)
  end
  in_memory[folder.manifest.job_name] = kept
end

local function refusal(folder, source, what)
  local copy = fs.relative(folder.path .. "/" .. source.file)
  return ("%s %s; restore it, or start a new run"):format(copy, what)
end

---@param folder Folder
---@param source MeasureSource|FrozenHelper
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

---Finds a copy of a recipe that was edited in the run folder. The edit has no effect on the run, so
---the copy would misreport what ran.
---@param folder Folder
---@return string? complaint  about the first copy that is not as it was frozen
function M.edited_source(folder)
  for _, source in ipairs(frozen.sources(folder.manifest.measure)) do
    local _, complaint = frozen_text(folder, source)
    if complaint then
      return complaint
    end
  end
end

---Loads a recipe or a suite from the run's copies of its file and its helpers.
---@param folder Folder
---@param source MeasureSource
---@return Recipe|Suite
function M.load_frozen(folder, source)
  local function checked_text(kept)
    local code, why_not = frozen_text(folder, kept)
    return problem.check(code, why_not, "EUSAGE")
  end
  local helpers = tables.map(source.helpers or {}, function(helper)
    return { by = helper.by, name = helper.name, path = helper.path, text = checked_text(helper) }
  end) --[[@as Helpers]]
  helpers.root, helpers.is_frozen = source.root, true
  local _ <close> = source.root and guard.new(true)
  return recipes.from_text(checked_text(source), source.path, helpers)
end

---@param folder Folder
---@param source MeasureSource
---@return Recipe recipe  checked to be the one that was frozen
function M.reload(folder, source)
  local loaded = M.load_frozen(folder, source)
  local recipe = frozen.recipes(loaded)[source.member or ""]
  if not recipe or recipes.digest(recipe) ~= source.digest then
    local what = "no longer gives the plan of this run, since something that it reads has changed"
    local other_way = "to judge all its trials as things are now, use `results --reparse`"
    problem.usage("%s; %s", refusal(folder, source, what), other_way)
  end
  return assert(recipe)
end

---Loads all that a run was planned from, out of its copies. A suite is put together from its
---members, since a library has no file, and a suite of 0.1.0 would read its members' originals.
---@param folder Folder
---@param state State
---@param measure Measure
---@return Recipe|Suite
function M.reload_all(folder, state, measure)
  local function recipe_of(part)
    if part.failure and not part.source then
      return recipes.with_place({}, origin.named(part.member))
    end
    return M.reload(folder, problem.check(part.source, "this run's recipe had no file", "EUSAGE"))
  end
  if not measure.members then
    return recipe_of(measure)
  end
  local manifest, is_library = folder.manifest, measure.paths ~= nil
  local suite = tables.map(state.members, function(rules)
    local part = measure.members[rules.id]
    local member = part and { id = rules.id, recipe = recipe_of(part), failure = part.failure }
    for _, relation in ipairs(member and RELATIONS or {}) do
      member[relation] = rules[relation]
    end
    if member and rules.suite then
      local fields = { fail_fast = rules.fail_fast, max_parallel = rules.suite.max_parallel }
      member.suite =
        { id = rules.suite.id, recipe = recipes.with_place(fields, origin.named(rules.suite.id)) }
    end
    return member
  end) --[[@as any]]
  suite.name, suite.max_parallel = manifest.name, manifest.policy.max_parallel
  suite.is_library, suite.paths, suite.select = is_library, measure.paths, measure.select
  suite.fail_fast = not is_library and tables.any(state.members, tables.field("fail_fast"))
  return require("tidemark.recipe.suite").of_members(suite, origin.named(manifest.name))
end

---A run's judge decides from its output whether a trial that ran to its end has passed. It uses the
---recipe of the trial's member.
---@alias RunJudge fun(trial: Trial, serial: integer, detail: table): Outcome?, Metric[]?

---Stands in for the judge of a library's member whose recipe cannot be loaded.
---@alias JudgeFallback fun(why: string): Outcome?, Metric[]?

---The failure is not the benchmark's, so it is never an expected one. `--reparse` can undo it.
---@param why string
---@return Outcome, Metric[]
function M.not_judged(why)
  local message = "it ran, but could not be judged: " .. why
  return { status = "failed", reason = "check", message = message, is_external = true },
    core.json.array({})
end

---@param judge Judge
---@param part Measure
---@param in_library boolean
---@param ... any  as for `assess`
---@return Outcome, Metric[]
local function assess(judge, part, in_library, ...)
  local _ <close> = part.has_functions and guard.new(in_library)
  if not (part.has_functions and in_library) then
    return judge:assess(...)
  end
  local path = part.source and part.source.path or assert(part.member)
  local outcome, second = guard.attempt(path, judge.assess, judge, ...)
  if outcome then
    return outcome, second
  elseif second.code ~= "EUSAGE" then
    error(second, 0)
  end
  return M.not_judged(second.message)
end

---@param folder Folder
---@param measure Measure  of the run
---@param fields_of fun(part: Measure): table?, string?  gives the fields of one of its recipes
---@param fallback? JudgeFallback
---@return RunJudge? judge
---@return string? why_not
function M.new_judge(folder, measure, fields_of, fallback)
  local parts, in_library = frozen.parts(measure), measure.paths ~= nil
  ---@type table<string, any>  a judge, or else why there is none
  local by_member = tables.memo(function(id)
    local fields, why_not = fields_of(parts[id])
    local planned = frozen.parts(folder.manifest.measure)[id]
    local judge = fields and judges.new(fields, measure.files, parts[id].positions, planned)
    if judge then
      -- Only the recipe's own entries, which come first, can have functions.
      judge.expect = tables.merge(parts[id].expect, judge.expect)
      tables.extend(judge.expect, frozen_references.entries(folder, parts[id]))
      judge.site = folder.manifest.site.name
    end
    return judge or why_not
  end)
  -- A library's recipes are loaded only when they have a trial to judge.
  for id in tables.sorted_pairs(in_library and {} or parts) do
    if type(by_member[id]) ~= "table" then
      return nil, by_member[id]
    end
  end
  return function(trial, serial, detail)
    local point = folder:unit(trial)
    local id = measure.members and point.member or ""
    problem.check(parts[id], WRONG_MEMBER .. point.id, "EJOURNAL")
    if type(by_member[id]) == "table" then
      local p = scopes.new(folder, point)
      local outcome, metrics = assess(by_member[id], parts[id], in_library, point, p, {
        id = trial.id,
        repetition = trial.repetition,
        attempt = trial.attempts + (trial.open and 1 or 0),
        dir = folder:attempt_path({ trial = trial, serial = serial }),
        seconds = detail.seconds,
        hosts = detail.hosts and tables.deep_copy(detail.hosts),
      })
      if trial.earlier and metrics[1] then
        outcome.warnings =
          require("tidemark.run.measure.expect").with_repeat_warning(trial, outcome.warnings)
      end
      return outcome, metrics
    elseif fallback then
      return fallback(by_member[id])
    end
  end
end

---@param folder Folder
---@param state State
---@param may_run_code boolean
---@param fallback? JudgeFallback
---@return RunJudge? judge
---@return string? why_not
function M.find_judge(folder, state, may_run_code, fallback)
  local measure, kept =
    state.measure or folder.manifest.measure, in_memory[folder.manifest.job_name]
  local is_kept = kept and kept.measure == without_references(measure)
  return M.new_judge(folder, measure, function(part)
    -- An expression is Lua too, though it is stored as data.
    local has_code = tables.any(part.expect or {}, tables.field("where"))
    if not may_run_code and (has_code or frozen_references.have_code(folder, part)) then
      return nil, NOT_OURS
    elseif not part.has_functions then
      return part
    elseif is_kept then
      return kept.recipes[part.member or ""]
    elseif not part.source then
      return nil, NO_FILE
    elseif not may_run_code then
      return nil, NOT_OURS
    elseif not measure.paths then
      return M.reload(folder, part.source)
    end
    local recipe, failure = guard.attempt(part.source.path, M.reload, folder, part.source)
    return recipe, failure and failure.message
  end, fallback)
end

---Returns a function that finds the judge, for callers that can do without one. Loading a recipe
---takes time, so that is put off until a trial has to be judged.
---@param folder Folder
---@param state State
---@param notes string[]  gains the reason, if there is no judge
---@return fun(): RunJudge?
function M.lazy_judge(folder, state, notes)
  local judge, has_looked, is_noted = nil, false, {}
  local function note(why)
    notes[#notes + 1] = not is_noted[why] and "finished trials are not judged: " .. why or nil
    is_noted[why] = true
  end
  return function()
    if not has_looked then
      has_looked = true
      local ok, found, why_not = pcall(M.find_judge, folder, state, folder:is_own(), note)
      if ok and found then
        judge = found
      elseif not ok and problem.is_interrupt(found) then
        error(found, 0)
      else
        note(tostring(why_not or found))
      end
    end
    return judge
  end
end

return M
