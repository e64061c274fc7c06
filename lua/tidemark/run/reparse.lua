-- Judges a run's stored output again, with corrected metrics or other references. Trials that did
-- not run to their end keep their verdicts, since no metric can change those.
local core = require "tidemark.core"
local expected_failure = require "tidemark.run.engine.expected_failure"
local frozen = require "tidemark.run.measure.frozen"
local fs = require "tidemark.util.fs"
local journal = require "tidemark.run.store.journal"
local judges = require "tidemark.run.measure.judge"
local leases = require "tidemark.util.lease"
local measures = require "tidemark.run.measure"
local metric_settings = require "tidemark.recipe.metric_settings"
local problem = require "tidemark.util.problem"
local rechoose = require "tidemark.run.measure.rechoose"
local render = require "tidemark.recipe.render"
local scopes = require "tidemark.run.measure.scope"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"

local M = {}

local array = core.json.array

---Fills in the names of the files that the new metrics read. The journal keeps them, so that trials
---that end later are judged by the same files.
---@return table<string, table<string, string>> texts  by point and setting, for the templates
local function metric_files(folder, points, recipe)
  local files, settings = {}, metric_settings.of(recipe)
  local measure = folder.manifest.measure
  local planned = metric_settings.templates(frozen.parts(measure)[points[1].member] or measure)
  for _, point in ipairs(points) do
    files[point.id] = settings:fill_in(function(name, template, place)
      if planned[name] == template and point.metric_files then
        -- The planned name is kept, since it may use what is no longer known, like a build's
        -- folder.
        return point.metric_files[name]
      end
      local scope = scopes.for_templates(folder, point, place)
      return (render.template(template, "text", scope, place))
    end)
  end
  return files
end

---@param trial Trial
function M.ran_to_its_end(trial)
  local verdict = trial.kind == "trial" and trial.verdict
  local has_passed = verdict and (verdict.status == "passed" or verdict.reason == "unexpected_pass")
  return has_passed or verdict and judges.REASONS[verdict.reason] and verdict.counts
end

---@return table verdict, Metric[] metrics
function M.judge_again(judge, folder, trial)
  local old = trial.verdict
  local dir = folder:attempt_path({ trial = trial, serial = old.serial })
  if not fs.kind(dir) then
    problem.usage("%s is gone, so its output cannot be read again", fs.relative(dir))
  end
  local outcome, metrics = judge(trial, old.serial, old.detail)
  outcome = expected_failure.apply(outcome, trial, folder:unit(trial).expected_failure)
  local verdict = tables.merge(outcome, { trial = trial.id, serial = old.serial })
  if old.status == "passed" and verdict.status == "passed" then
    -- The old message is kept, since it may say that the teardown failed.
    verdict.message = old.message
  end
  return verdict, metrics
end

local function member_of(described)
  return described.member or ""
end

---@return RunJudge judge  by the given recipe; the measure gains the files that its metrics read
local function judge_of_recipe(folder, state, loaded, measure)
  local recipes = frozen.recipes(loaded)
  measure.files = {}
  measure.select = (state.measure or folder.manifest.measure).select
  local has_no_job = tables.set(tables.map(state.trials, function(trial)
    return trial.verdict and trial.verdict.reason == "recipe" and folder:unit(trial) or nil
  end))
  local kept = tables.filter(folder:plan().points, function(point)
    return not (point.replaced or has_no_job[point])
  end)
  for _, points in ipairs(tables.group(kept, member_of)) do
    local recipe, id = recipes[member_of(points[1])], points[1].member
    if not recipe and id then
      problem.usage("this run is of a suite; --reparse needs one that has the member '%s'", id)
    elseif not recipe then
      problem.usage("this run is of one recipe; --reparse was given a suite")
    elseif id and measure.members[id].failure then
      problem.usage("%s", measure.members[id].failure)
    end
    for point, files in pairs(metric_files(folder, points, recipe)) do
      measure.files[point] = files
    end
  end
  return assert(measures.new_judge(folder, measure, function(part)
    return recipes[member_of(part)]
  end))
end

---@return Measure measure  a copy of the run's own, to be given other references
local function copy_of_measure(folder, state)
  local measure = core.json.decode(core.json.encode(state.measure or folder.manifest.measure))
  if not measure.files then
    measure.files = {}
    for _, point in ipairs(folder:plan().points) do
      measure.files[point.id] = not point.replaced and point.metric_files or measure.files[point.id]
    end
  end
  return measure
end

local function refuse_unjudged(why)
  problem.usage("cannot judge it again: %s", why:gsub("`resume` runs them", "add --reparse RECIPE"))
end

---@return RunJudge judge  by the run's own recipe
local function judge_of_run(folder, old, measure)
  local state = tables.merge(old, { measure = measure })
  local judge, why_not = measures.find_judge(folder, state, folder:is_own(), refuse_unjudged)
  if not judge then
    refuse_unjudged(why_not)
  end
  return assert(judge)
end

local function reparse_event(folder, state, judge, measure)
  local event = { event = "reparse", measure = measure, verdicts = array({}), detail = array({}) }
  for index, trial in ipairs(tables.filter(state.trials, M.ran_to_its_end)) do
    event.verdicts[index], event.detail[index] = M.judge_again(judge, folder, trial)
  end
  return event
end

---@param folder Folder  refreshed, so that all that has ended is in its journal
---@param recipe? Recipe|Suite  by default the run's own
---@param given? string|string[]  as for --references
---@return State state  with details
---@return string? unsaved  a note, if the folder keeps its old verdicts
function M.run(folder, recipe, given)
  local taken, why_not = problem.catch(leases.take, folder.path, true)
  local lease <close> = taken
  local state = journal.read(folder, true)
  local source_file = lease and ("drivers/%s/recipe.lua"):format(fs.basename(lease.dir)) or ""
  local measure, sources = nil, {}
  if recipe then
    measure, sources = frozen.freeze(recipe, source_file)
  end
  measure = measure or copy_of_measure(folder, state)
  local references, warnings = rechoose.run(folder, state, measure, recipe, given)
  frozen.add_references(measure, references, source_file, sources)
  local judge = recipe and judge_of_recipe(folder, state, recipe, measure)
    or judge_of_run(folder, state, measure)
  local event = reparse_event(folder, state, judge, measure)
  terminal.say_all(warnings)
  local unsaved
  if lease then
    frozen.store(folder.path, sources)
    journal.append(lease.dir, event, true)
    if recipe then
      measures.remember(folder, measure, recipe)
    end
  else
    local why = type(why_not) == "string" and why_not or "a driver is at work on the run"
    unsaved = "the new verdicts are shown but not saved: " .. why
  end
  state:apply(event)
  return state, unsaved
end

return M
