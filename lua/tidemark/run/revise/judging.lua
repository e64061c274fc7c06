-- Judges again the trials that a revision keeps, where the recipe now asks something else of their
-- output. Others are left alone, since a file that they wrote outside their folder may be gone.
local core = require "tidemark.core"
local expected_failure = require "tidemark.run.engine.expected_failure"
local frozen = require "tidemark.run.measure.frozen"
local measures = require "tidemark.run.measure"
local metric_settings = require "tidemark.recipe.metric_settings"
local precision = require "tidemark.run.engine.precision"
local problem = require "tidemark.util.problem"
local reparse = require "tidemark.run.reparse"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@param part? Measure
---@param target? Precision
---@return string text  that is equal for parts which are sure to judge alike
local function essence_of(part, target)
  part = tables.merge(part)
  local source = part.has_functions and part.source
  if source then
    local helpers = tables.map(source.helpers or {}, tables.field("sha256"))
    part.code = { source.sha256, source.digest, helpers }
  end
  part.source, part.positions, part.files = nil, nil, nil
  part.name, part.given_references = nil, nil
  part.references = part.references and part.references.sha256
  return text.canonical({ part, target and (target.metric or true) })
end

---After `results --reparse`, the run is judged by a recipe whose templates are not in the plan.
---@param folder Folder
---@param state State
---@param merged Merged
---@return Measure measure  with the files that the new points' metrics read
local function extend_reparsed(folder, state, merged)
  local measure = tables.merge(state.measure, { files = tables.merge(state.measure.files) })
  for _, point in pairs(merged.fresh) do
    local function templates(of)
      return metric_settings.templates(frozen.parts(of)[point.member or ""] or {})
    end
    local wanted = templates(measure)
    if
      next(wanted)
      and text.canonical(wanted) ~= text.canonical(templates(folder.manifest.measure))
    then
      problem.usage("--reparse has given this run's metrics other files; add --reload")
    end
    measure.files[point.id] = next(wanted) and point.metric_files or nil
  end
  return measure
end

---@param trial Trial  that failed before its output could be judged
---@param mark? string
---@return table? verdict  with the new mark
local function remarked(trial, mark)
  local old = trial.verdict
  if old and old.serial and expected_failure.is_own_failure(old) then
    local verdict = { trial = trial.id, serial = old.serial, expected_failure = mark }
    verdict.status, verdict.reason, verdict.message = old.status, old.reason, old.message
    return verdict
  end
end

---@param folder Folder
---@param state State
---@param draft Draft
---@param policy_of fun(member: Member): Policy?  as it is to become
---@return { measure?: Measure, verdicts?: table[], detail?: Metric[][] } fields  of the event
function M.of(folder, state, draft, policy_of)
  local merged, measure = draft.merged, draft.manifest.measure
  if not draft.sources then
    return { measure = state.measure and extend_reparsed(folder, state, merged) }
  end
  local revised = tables.merge(folder, { manifest = draft.manifest, frozen = merged.frozen })
  setmetatable(revised, getmetatable(folder)).declared = nil
  local recipes = frozen.recipes(draft.plan.recipe)
  local judge = measures.new_judge(revised, measure, function(part)
    return recipes[part.member or ""]
  end)
  local before, after =
    frozen.parts(state.measure or folder.manifest.measure), frozen.parts(measure)
  local differs = tables.memo(function(member)
    local id, target = member.id or "", (policy_of(member) or {}).precision
    return essence_of(before[id], member.precision) ~= essence_of(after[id], target)
  end)

  local fields = { verdicts = {}, detail = {} }
  for _, trial in ipairs(state.trials) do
    local old, new = folder:unit(trial), revised:unit(trial)
    local is_kept = trial.kind ~= "build" and not new.replaced
    local is_remarked = is_kept and old.expected_failure ~= new.expected_failure
    local verdict, metrics
    if not (is_kept and reparse.ran_to_its_end(trial)) then
      verdict = is_remarked and remarked(trial, new.expected_failure)
    elseif
      is_remarked
      or differs[trial.member]
      or text.canonical({ old.params, old.environment, old.metric_files })
        ~= text.canonical({ new.params, new.environment, new.metric_files })
    then
      verdict, metrics = reparse.judge_again(judge, revised, trial)
      local target = policy_of(trial.member).precision
      local detail = { metrics = metrics, seconds = trial.verdict.detail.seconds }
      verdict.watched = target and precision.watched(target, detail)
    end
    if verdict then
      table.insert(fields.verdicts, verdict)
      table.insert(fields.detail, core.json.array(metrics or {}))
    end
  end
  return fields
end

return M
