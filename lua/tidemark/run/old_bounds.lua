-- Judges an old run by its bounds again, to supply the values and the bounds that it lacks. It
-- changes nothing in the folder. run/old_values.lua decides which runs need that.
local core = require "tidemark.core"
local expect = require "tidemark.run.measure.expect"
local expectations = require "tidemark.recipe.expectations"
local frozen = require "tidemark.run.measure.frozen"
local fs = require "tidemark.util.fs"
local old_values = require "tidemark.run.old_values"
local outcomes = require "tidemark.run.engine.outcome"
local problem = require "tidemark.util.problem"
local series = require "tidemark.recipe.series"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local LEFT_OUT = old_values.NOT_KEPT .. "; %s them out and may look too good, because %s"
local NO_OUTPUT = "its output is gone or has changed"
local NO_CODE = "only `results --reparse RECIPE` runs the recipe's functions"

---A function may have made the values unranked, which only running it could tell.
---@param folder Folder
---@param state State
---@param part Measure
---@return boolean
local function may_be_unranked(folder, state, part)
  local code = part.source and fs.read(folder.path .. "/" .. part.source.file) or ""
  return code:find("unranked", 1, true) ~= nil
    or tables.any(state.routine and state.routine.events or {}, function(event)
      return event.detail and event.detail.unranked
    end)
    or tables.any(state.trials, function(trial)
      local detail = trial.member.id == part.member and trial.verdict and trial.verdict.detail
      return detail and detail.unranked
    end)
end

---`expect` was checked after `check`, so patterns and parsers are enough to read their own metrics.
---@param part Measure
---@return Measure fields
---@return string[] lacking  the names of the metrics that functions give
local function without_functions(part)
  local fields, lacking = tables.merge(part, { metrics = {} }), {}
  fields.search = nil
  for name, metric in tables.sorted_pairs(part.metrics) do
    fields.metrics[name] = (metric.match or metric.json or metric.from) and metric
    lacking[#lacking + 1] = not fields.metrics[name] and name or nil
  end
  return fields, lacking
end

---@param folder Folder
---@param state State
---@param measure Measure
---@param id string  of a member; a plain recipe's is ""
---@return RunJudge? judge  of that member, which runs no code of the folder's
---@return string[] lacking  the metrics that it cannot give
local function judge_without_code(folder, state, measure, id)
  local part = frozen.parts(measure)[id]
  if not part or part.references or not tables.all(part.expect or {}, expectations.is_plain) then
    return nil, {}
  end
  local has_own_parser = not tables.all(part.parse or {}, tables.field("format"))
  if has_own_parser or part.has_functions and may_be_unranked(folder, state, part) then
    return nil, {}
  end
  local fields, lacking = without_functions(part)
  local own = tables.merge(measure, { members = measure.members and { [id] = part } })
  local judge = problem.attempt(require("tidemark.run.measure").new_judge, folder, own, function()
    return fields
  end)
  return judge, lacking
end

---The old message has one of the values. It tells whether the output is still this trial's, as a
---file that all trials write to is not.
---@param rows Metric[]
---@param message string
---@return boolean
local function agrees_with(rows, message)
  return tables.all(rows, function(row)
    local start = expect.name_with_key(row.name, row.key) .. " is "
    local written = message:sub(1, #start) == start and message:match("^[^ ,]+", #start + 1)
    return not written or written == text.scalar(row.value)
  end)
end

---@param folder Folder
---@param state State
---@param measure Measure
---@return fun(trial: Trial): Metric[], table  gives its values, and what its verdict gains
local function reader(folder, state, measure)
  -- The recipe of a folder that was made elsewhere is never run.
  local find_judge = require("tidemark.run.measure").find_judge
  local is_found, whole = problem.pcall(find_judge, folder, state, folder:is_own())
  local judges = tables.memo(function(id)
    return is_found and whole and { whole, {} }
      or { judge_without_code(folder, state, measure, id) }
  end)
  return function(trial)
    local old, own = assert(trial.verdict), judges[trial.member.id or ""]
    local judge, lacking = own[1], own[2]
    local medians = ("the medians of %s leave"):format(text.printable(table.concat(lacking, ", ")))
    local ok, outcome, rows
    if judge then
      ok, outcome, rows = problem.pcall(judge, trial, old.serial, old.detail)
    end
    if ok and outcome and outcome.reason == "expect" and agrees_with(rows, old.message or "") then
      local warnings = tables.merge(outcome.warnings)
      warnings[#warnings + 1] = lacking[1] and LEFT_OUT:format(medians, NO_CODE)
      return rows, { unranked = outcome.unranked, warnings = warnings[1] and warnings }
    end
    local warning = LEFT_OUT:format("the medians leave", judge and NO_OUTPUT or NO_CODE)
    return core.json.array({}), { warnings = { warning } }
  end
end

---Entries of a later kind mean that the trials were judged again, which wrote their bounds. Values
---that the same entries cover have the same bounds, so those are worked out once.
---@param part Measure
---@param label? string|number  of a point's nodes, which is all of it that an old entry can name
---@return fun(metric: Metric) add_bounds
local function bounds_of(part, label)
  local entries = tables.all(part.expect or {}, expectations.is_plain) and part.expect or {}
  local point = { id = "", params = {}, nodes = { label = label } }
  local chosen, known = expectations.matcher(entries)(point), {}
  return function(metric)
    local covering = metric.name
    for _, index in ipairs(chosen) do
      local entry = entries[index]
      if entry.key and entry.metric == metric.name and series.has_parts(metric.key, entry.key) then
        covering = covering .. "\0" .. index
      end
    end
    if not known[covering] then
      known[covering] = { name = metric.name, key = metric.key, value = 0 }
      expect.check(entries, chosen, point, {}, { known[covering] })
    end
    metric.required = metric.required or known[covering].required
  end
end

---@param folder Folder  that 0.1.0 made
---@param state State  whose details gain the values and bounds, or a warning if they cannot be had
---@return fun(metric: Metric)? add_bounds  for the values of the state's routine trials
function M.restore(folder, state)
  local measure = state.measure or folder.manifest.measure
  local event = { event = "reparse", measure = state.measure, verdicts = {}, detail = {} }
  local bounds_by_label = tables.memo(function(member)
    return tables.memo(function(label)
      return bounds_of(frozen.parts(measure)[member.id or ""] or {}, label or nil)
    end)
  end)
  local read
  for _, trial in ipairs(state.trials) do
    local old = trial.kind == "trial" and trial.verdict
    if old and old.detail and outcomes.has_values(old) then
      local rows = old.detail.metrics or core.json.array({})
      local gained
      if old.reason == "expect" and not rows[1] then
        read = read or reader(folder, state, measure)
        rows, gained = read(trial)
      else
        local label = not state.routine and folder:unit(trial).nodes.label or false
        for _, row in ipairs(rows) do
          bounds_by_label[trial.member][label](row)
        end
        old.detail.warnings = expect.with_repeat_warning(trial, old.detail.warnings)
      end
      if gained then
        table.insert(event.verdicts, tables.merge(old, gained))
        table.insert(event.detail, rows)
      end
    end
  end
  state:apply(event)
  return state.routine and bounds_of(measure)
end

return M
