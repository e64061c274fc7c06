-- The history of the runs in a folder, for the command and for `tm.history`.
local T = require "tidemark.recipe.types"
local acceptances = require "tidemark.results.history.acceptances"
local changes = require "tidemark.results.compare.change"
local core = require "tidemark.core"
local folders = require "tidemark.run.store.folder"
local fs = require "tidemark.util.fs"
local gc = require "tidemark.util.gc"
local histories = require "tidemark.results.history"
local lookup = require "tidemark.run.store.lookup"
local problem = require "tidemark.util.problem"
local summaries = require "tidemark.results.history.summary"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

M.options = T.record(
  "HistoryOptions",
  tables.extend(tables.extend({}, lookup.FIELDS), {
    T.field("threshold", T.either(T.text, T.number)) [[
      A smaller change than this is not reported. Write it as `"5%"`, which is the default, or as
      0.05 (`--threshold`).]],
    T.field("member", T.text) "Only the series of the member with this id count (`--member`).",
    T.field("metric", T.text) "Only the series of the metric with this name count (`--metric`).",
    T.field("accept", T.boolean) "If true, all that is found is accepted (`--accept`).",
  })
)

---It is loaded late, since a run that has its summary is not read at all.
local function read(folder)
  return require("tidemark.frontend.api.run").read(folder)
end

---@param dir string
local function is_run(dir)
  return fs.kind(dir .. "/run.json") or fs.kind(dir .. "/drivers")
end

---@param dir string  a folder that is no run
---@return string? note  if runs may lie in it
local function note_on_folder(dir)
  local names = fs.kind(dir .. "/.") and fs.names_in(dir)
  if not names then
    return ("left out: %s cannot be entered"):format(dir)
  end
  local has_runs = tables.any(names, function(name)
    return is_run(dir .. "/" .. name)
  end)
  return has_runs and ("left out: the runs in %s, which is a folder of its own"):format(dir) or nil
end

---@param home string
---@param filter tm.RunFilter|tm.HistoryOptions
---@param notes string[]  gains one for each run that is left out or unfinished
---@return RunSummary[]
local function load_all(home, filter, notes)
  local matches = lookup.matcher(home, filter --[[@as tm.RunFilter]])
  return tables.map(problem.check(fs.names_in(home)), function(name)
    local dir = home .. "/" .. name
    if not is_run(dir) then
      notes[#notes + 1] = fs.kind(dir) == "directory" and note_on_folder(dir) or nil
      return nil
    end
    local summary, failure = problem.attempt(summaries.load, dir, matches, read)
    notes[#notes + 1] = failure and "left out: " .. failure.message
    return summary
  end)
end

---@param history History
---@param wanted? string
---@param kind string
---@param name_of fun(series: HistorySeries): string?
local function narrow(history, wanted, kind, name_of)
  if not wanted or history.series == 0 then
    return
  end
  local names = tables.set(tables.map(histories.context(history).series, name_of))
  if not names[wanted] then
    local advice = next(names) and "; " .. text.suggest(wanted, tables.keys(names)) or ""
    problem.usage(
      "%s",
      text.printable(("no series has the %s '%s'"):format(kind, wanted) .. advice)
    )
  end
  histories.narrow(history, function(series)
    return name_of(series) == wanted
  end)
end

---@param home? string
---@param options tm.HistoryOptions
---@return History history
---@return integer? accepted  the number of changes, if the file of acceptances was written
function M.of(home, options)
  local threshold, notes = changes.threshold(options.threshold), {}
  if home and fs.kind(home) ~= "directory" then
    problem.usage("%s is not a folder", home)
  elseif home and fs.kind(home .. "/run.json") then
    local parent = fs.relative(fs.dirname(problem.check(core.system.realpath(home))))
    problem.usage("%s is one run; name the folder that holds the runs, %s", home, parent)
  end
  home = (home or folders.HOME):gsub("(.)/+$", "%1")
  local runs = fs.kind(home) and load_all(home, options, notes) or {}
  local _ <close> = gc.relaxed()
  local history = histories.of(runs, acceptances.read(home), threshold, notes)
  narrow(history, options.member, "member", function(series)
    return series.point.member
  end)
  narrow(history, options.metric, "metric", function(series)
    return series.metric.name
  end)
  if not options.accept or history.series == 0 then
    return history, nil
  end
  local accepted, count = require("tidemark.results.history.accept")(history, options.tags)
  acceptances.write(home, accepted)
  return history, count
end

return M
