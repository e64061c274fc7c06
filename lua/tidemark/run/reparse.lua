-- Reads a run's stored output again with mended metrics. Trials that did not run to their end
-- stay as they are: no metric can mend those.
local core = require "tidemark.core"
local folders = require "tidemark.run.store.folder"
local fs = require "tidemark.util.fs"
local journal = require "tidemark.run.store.journal"
local judging = require "tidemark.run.measure.judging"
local leases = require "tidemark.util.lease"
local measures = require "tidemark.run.measure"
local members = require "tidemark.run.measure.members"
local metric_settings = require "tidemark.recipe.metric_settings"
local problem = require "tidemark.util.problem"
local render = require "tidemark.recipe.render"
local scopes = require "tidemark.run.scope"
local tables = require "tidemark.util.tables"

local M = {}

local array = core.json.array

local BY_MEASURE = tables.set({ "missing_metric", "output_limit", "check", "expect" })

---They are kept as data, so that trials that end later are judged by the same names.
---@return table<string, table<string, string>> texts  by point and setting, for the templates
local function metric_files(folder, points, recipe)
  local files, mended = {}, metric_settings.of(recipe)
  local planned = metric_settings.templates(members.part(folder.manifest.measure, points[1].member))
  for _, point in ipairs(points) do
    files[point.id] = mended:fill_in(function(name, template, place)
      if planned[name] == template and point.metric_files then
        -- The plan knew more than its frozen points do, such as the folder of a build.
        return point.metric_files[name]
      end
      local scope = scopes.for_templates(folder, point, place)
      return (render.template(template, "text", scope, place))
    end)
  end
  return files
end

local function ran_to_its_end(trial)
  local verdict = trial.kind == "trial" and trial.verdict
  return verdict and (verdict.status == "passed" or BY_MEASURE[verdict.reason] and verdict.counts)
end

---@return table verdict, Metric[] metrics
local function judge_again(judge, folder, trial)
  local old = trial.verdict
  local dir = folder.path .. "/" .. folders.attempt_dir(trial, old.serial)
  if not fs.kind(dir) then
    problem.usage("%s is gone, so its output cannot be read again", fs.relative(dir))
  end
  local facts =
    { trial = trial, serial = old.serial, attempt = trial.attempts, detail = old.detail }
  local conclusion, metrics = judging.assess(judge, folder, folder:unit(trial), facts)
  local verdict = tables.merge(conclusion, { trial = trial.id, serial = old.serial })
  if old.status == "passed" and verdict.status == "passed" then
    -- Such as that its teardown failed.
    verdict.message = old.message
  end
  return verdict, metrics
end

local function member_of(point)
  return point.member or ""
end

---@param loaded Recipe|Suite
---@param id? string
---@return Recipe
local function recipe_for(loaded, id)
  local recipe = members.recipe(loaded, id)
  if not recipe and id then
    problem.usage("this run is of a suite; --reparse needs one that has the member '%s'", id)
  elseif not recipe then
    problem.usage("this run is of one recipe; --reparse was given a suite")
  end
  return assert(recipe)
end

local function reparse_event(folder, state, loaded, measure)
  local judges = {}
  measure.files = {}
  for _, points in ipairs(tables.group(folder:plan().points, member_of)) do
    local recipe = recipe_for(loaded, points[1].member)
    local files = metric_files(folder, points, recipe)
    measure.files = tables.merge(measure.files, files)
    local positions = members.part(measure, points[1].member).positions
    judges[member_of(points[1])] = measures.judge(recipe, files, positions)
  end
  local judge = members.judge(judges)
  local event = { event = "reparse", measure = measure, verdicts = array({}), detail = array({}) }
  for index, trial in ipairs(tables.filter(state.trials, ran_to_its_end)) do
    event.verdicts[index], event.detail[index] = judge_again(judge, folder, trial)
  end
  return event
end

---@param folder Folder  refreshed, so that all that has ended is in its journal
---@param recipe Recipe|Suite
---@return State state  with details
---@return string? unsaved  a note, if the folder keeps its old verdicts
function M.run(folder, recipe)
  local taken, obstacle = problem.catch(leases.take, folder.path, true)
  local lease <close> = taken
  local state = journal.read(folder, true)
  local source_file = lease and ("drivers/%s/recipe.lua"):format(fs.basename(lease.dir)) or ""
  local measure, texts = members.freeze(recipe, source_file)
  local event = reparse_event(folder, state, recipe, measure)
  local unsaved
  if lease then
    members.store(folder.path, texts)
    journal.append(lease.dir, event, true)
    judging.keep(folder, measure, recipe)
  else
    local why = type(obstacle) == "string" and obstacle or "a driver is at work on the run"
    unsaved = "the new verdicts are shown but not saved: " .. why
  end
  state:apply(event)
  return state, unsaved
end

return M
