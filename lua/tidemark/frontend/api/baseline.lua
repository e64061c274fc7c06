-- Writes a references file from some results, for `baseline` and `tm.baseline`.
local baseline_text = require "tidemark.report.terminal.baseline"
local baselines = require "tidemark.results.baseline"
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local printable = require "tidemark.frontend.api.printable"
local problem = require "tidemark.util.problem"
local reference_text = require "tidemark.report.export.references"
local results_of = require "tidemark.results"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local array = core.json.array

---@class BaselineView: BaselineChanges
---@field format integer
---@field file? string
---@field runs string[]
---@field references table[]  each with all its conditions, and the number of its `runs`
---@field text string  the whole file
---@field notes string[]

---@param results Results
---@param path? string  of the file to write or bring up to date
---@return BaselineView
function M.write(results, path)
  problem.check(path ~= "", "the name of the file is empty", "EUSAGE")
  local diagnoses = tables.filter(results_of.runs(results), function(run)
    return results_of.source(results, run).manifest.is_diagnosis
  end)
  local is_diagnosis = tables.set(diagnoses)
  local samples = results_of.samples(diagnoses[1] and results_of.filter(results, function(scope)
    return not is_diagnosis[scope.trial.run]
  end) or results)
  local baseline = baselines.of(samples)
  local notes = baseline_text.notes(baseline)
  for _, run in ipairs(diagnoses) do
    local note = "left out: %s is a diagnosis, which measures suspects more often than other nodes"
    table.insert(notes, note:format(text.printable(run)))
  end
  if not baseline.groups[1] then
    local lines = tables.extend({ "these runs have no values to make references of" }, notes)
    problem.usage("%s", table.concat(lines, "\n  "))
  end
  local old = path and fs.kind(path) == "file" and problem.check(fs.read_input(path)) or ""
  local content, changes = reference_text.merge(baseline, old, text.printable(path or "baseline"))
  if path and content ~= old then
    problem.check(fs.save(path, content))
  end
  local references, runs = array({}), {}
  for _, group in ipairs(baseline.groups) do
    for _, made in ipairs(group.entries) do
      table.insert(
        references,
        tables.merge(group.conditions, made.entry, { runs = #made.series.runs })
      )
      for _, run in ipairs(made.series.runs) do
        runs[run] = true
      end
    end
  end
  local view = tables.merge(changes, { format = 1, file = path, references = references })
  view.runs, view.notes, view.text = array(tables.keys(runs)), array(notes), content
  array(view.edited)
  return printable(view, "baseline")
end

return M
