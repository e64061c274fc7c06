-- Finds what has changed over many runs. The result is plain data in the shape of the JSON.
local acceptances = require "tidemark.results.history.acceptances"
local changes = require "tidemark.results.compare.change"
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local leads = require "tidemark.results.history.leads"
local peers = require "tidemark.results.compare.peers"
local series_of = require("tidemark.results.history.series").of
local tables = require "tidemark.util.tables"
local telemetry = require "tidemark.recipe.telemetry"
local text = require "tidemark.util.text"

local M = {}

local array = core.json.array

M.LEAST_RUNS = core.history.LEAST_RUNS

---@class SeriesRow  names a series, and one of its runs
---@field name string  of the recipe
---@field site? string
---@field backend string
---@field member? string
---@field point string
---@field params table
---@field nodes table
---@field metric string
---@field key table
---@field unit? string
---@field better? string
---@field run string
---@field time string  when that run was made
---@field runs? integer  of a series that is unjudged, those with a value; if stopped, those since

---@class HistoryFinding: SeriesRow  whose run is the first that shows it
---@field kind "step"|"drift"|"outlier"|"suspect"|"host"
---@field before number
---@field after number
---@field latest? number  the series' level now, after a step or drift
---@field change? number  as a share of `before`, unless that is 0
---@field ci? number[]
---@field verdict "worse"|"better"|"changed"
---@field host? string  if only the values on this host are off
---@field hosts? string[]  of that run, if the series has also run on others
---@field accepted? boolean
---@field recovered? boolean
---@field facts ChangedFact[]

---@class History
---@field format integer
---@field ok boolean
---@field threshold number
---@field runs integer
---@field series integer
---@field changes HistoryFinding[]  steps and drifts
---@field suspects HistoryFinding[]
---@field outliers HistoryFinding[]
---@field hosts HistoryFinding[]  that have always been off
---@field stopped SeriesRow[]  each with its last run
---@field unjudged SeriesRow[]  likewise
---@field notes string[]

---@class RowOrigin  what is behind a row, and is no part of the JSON
---@field series HistorySeries
---@field run RunSummary
---@field found? core.HistoryChange

---@class HistoryContext
---@field runs RunSummary[]
---@field series HistorySeries[]
---@field scopes HistoryScope[]
---@field values core.Collection
---@field accepted Acceptances
---@field threshold number
---@field origins table<SeriesRow, RowOrigin>
---@field moves table<integer, core.HistoryChange[]>  the steps and drifts of each series
---@field leads LeadFinder

---@type table<History, HistoryContext>
local contexts = setmetatable({}, { __mode = "k" })

---@param history History
---@return HistoryContext
function M.context(history)
  return contexts[history]
end

---@param context HistoryContext
---@param series HistorySeries
---@param run RunSummary
---@param row table  the other fields
---@param found? core.HistoryChange
---@return any row
local function describe(context, series, run, row, found)
  local scope, point, metric = series.scope, series.point, series.metric
  row.name, row.site, row.backend = scope.name, scope.site, scope.backend
  row.member, row.point, row.params, row.nodes = point.member, point.id, point.params, point.nodes
  row.metric, row.key, row.unit, row.better = metric.name, metric.key, metric.unit, metric.better
  row.run, row.time = run.run, os.date("!%Y-%m-%dT%H:%M:%SZ", math.floor(run.created))
  context.origins[row] = { series = series, run = run, found = found }
  return row
end

---@param series HistorySeries
---@return boolean  whether two levels differ by more than the launcher could explain
local function is_beyond_jitter(series, one, other)
  return not series.metric.is_wall_time or math.abs(one - other) >= peers.LONGEST_JITTER
end

---@param context HistoryContext
---@param found core.HistoryChange
---@return boolean  whether `level` is beyond the threshold from `base`, on the side of the change
local function is_beyond(context, found, base, level)
  return (level > base) == (found.after > found.before)
    and changes.exceeds(changes.relative(base, level), context.threshold)
    and is_beyond_jitter(context.series[found.series], base, level)
end

---An acceptance covers a change that began by its run, unless the change took the series beyond the
---accepted level and it is still there. Changes that began later are judged by themselves.
---@param context HistoryContext
---@param found core.HistoryChange
---@return boolean
local function is_accepted(context, found)
  local series, run = context.series[found.series], context.runs[found.run]
  local level, created = acceptances.level(context.accepted, series, run, found.host)
  if not level or created < run.created then
    return false
  elseif found.host then
    return not is_beyond(context, found, level, found.after)
  end
  local later = tables.find(context.moves[found.series], function(move)
    return context.runs[move.run].created > created
  end)
  local reached = later and later.before or found.latest
  return not (
    is_beyond(context, found, level, reached) and is_beyond(context, found, level, found.latest)
  )
end

---@param context HistoryContext
---@param found core.HistoryChange
---@return HistoryFinding
local function finding_of(context, found)
  local series, run = context.series[found.series], context.runs[found.run]
  local finding = { kind = found.kind, before = found.before, after = found.after }
  finding.change, finding.host = changes.relative(found.before, found.after), found.host
  local low = found.low and changes.relative(found.before, found.low)
  local high = found.high and changes.relative(found.before, found.high)
  finding.ci = low and high and { low, high }
  local gain = series.direction * (found.after - found.before)
  finding.verdict = gain > 0 and "better" or gain < 0 and "worse" or "changed"
  finding.hosts = found.hosts and array(text.split(found.hosts, ","))
  local previous = found.kind ~= "outlier" and context.runs[found.previous_run]
  finding.facts = array(previous and context.leads(series, previous, run) or {})
  if found.kind == "step" or found.kind == "drift" then
    finding.latest = found.latest
    finding.recovered = not is_beyond(context, found, found.before, found.latest)
      and not is_beyond(context, found, found.origin, found.latest)
  elseif found.was_sound then
    finding.kind, finding.recovered = "step", found.is_sound
  end
  if finding.recovered ~= nil then
    finding.accepted = is_accepted(context, found)
  end
  return describe(context, series, run, finding, found)
end

---@param finding HistoryFinding
---@return boolean
function M.fails(finding)
  return finding.verdict == "worse" and finding.accepted == false and not finding.recovered
end

---A search tries other points in each run, so none of those is missed.
---@param series HistorySeries
---@return integer runs  that have finished since the series last had a value
local function runs_missed(series)
  local runs, count = series.scope.runs, 0
  for position = series.last.position + 1, series.point.is_searched and 0 or #runs do
    count = count + (runs[position].finished and 1 or 0)
  end
  return count
end

local ROW_LISTS = { "changes", "suspects", "outliers", "hosts", "stopped", "unjudged" }

local LISTS = {
  step = "changes",
  drift = "changes",
  suspect = "suspects",
  outlier = "outliers",
  host = "hosts",
}

---@param context HistoryContext
---@param history History
local function add_findings(context, history)
  local all = tables.filter(context.values:find(context.series, context.threshold), function(found)
    return is_beyond_jitter(context.series[found.series], found.before, found.after)
  end)
  for _, found in ipairs(all) do
    if LISTS[found.kind] == "changes" then
      context.moves[found.series] = tables.extend(context.moves[found.series] or {}, { found })
    end
  end
  for _, found in ipairs(tables.sorted_by(all, tables.field("run"))) do
    local finding = finding_of(context, found)
    table.insert(history[LISTS[finding.kind]], finding)
  end
end

---@param context HistoryContext
---@param history History
local function add_gaps(context, history)
  for _, series in ipairs(context.series) do
    local missed = runs_missed(series)
    local _, created = acceptances.level(context.accepted, series, series.last)
    -- The next run may well land on other devices, and its totals go on.
    local is_regular = not telemetry.is_of_device(series.metric)
    if is_regular and missed > 0 and created <= series.last.created then
      table.insert(history.stopped, describe(context, series, series.last, { runs = missed }))
    elseif is_regular and missed == 0 and series.runs < M.LEAST_RUNS then
      table.insert(history.unjudged, describe(context, series, series.last, { runs = series.runs }))
    end
  end
  for _, scope in ipairs(context.scopes) do
    if not scope.series[1] then
      local note = "%s has no value in %s"
      table.insert(history.notes, note:format(scope.name, text.plural(#scope.runs, "run")))
    end
  end
end

---A run that is there twice, as a copy or through a link, would count twice as evidence.
---@param runs RunSummary[]
---@param notes string[]
---@return RunSummary[] runs  oldest first
local function each_once(runs, notes)
  local sorted = tables.sorted_by(runs, function(run)
    return run.created, fs.basename(run.dir) == run.run and 1 or 2
  end)
  local groups = tables.group(sorted, function(run)
    return ("%a %s"):format(run.created, run.job_name)
  end)
  return tables.map(groups, function(alike)
    local run, realpath = alike[1], core.system.realpath
    for index = 2, #alike do
      local copy = alike[index].dir
      local note = ("left out: %s is a copy of %s"):format(fs.relative(copy), fs.relative(run.dir))
      notes[#notes + 1] = realpath(copy) ~= realpath(run.dir) and note or nil
    end
    if not run.finished then
      table.insert(notes, fs.relative(run.dir) .. " is not finished; its values so far are used")
    end
    if run.lacks_values then
      local note = "%s lacks values that missed a bound, and may look too good; `results` says why"
      table.insert(notes, note:format(fs.relative(run.dir)))
    end
    return run
  end)
end

---Series are left out only after the search, so that a finding does not depend on the choice.
---@param history History
---@param keeps fun(series: HistorySeries): any
---@return History history  the same table
function M.narrow(history, keeps)
  local context = contexts[history]
  context.series = tables.filter(context.series, keeps)
  for _, list in ipairs(ROW_LISTS) do
    history[list] = array(tables.filter(history[list], function(row)
      return keeps(context.origins[row].series)
    end))
  end
  history.series = #context.series
  history.ok = history.series > 0 and not tables.any(history.changes, M.fails)
  return history
end

---@param runs RunSummary[]
---@param accepted Acceptances
---@param threshold number
---@param notes? string[]  on the runs that were left out
---@return History
function M.of(runs, accepted, threshold, notes)
  notes = notes or {}
  runs = each_once(runs, notes)
  local all, scopes, values = series_of(runs)
  local context = { runs = runs, series = all, scopes = scopes, values = values, origins = {} }
  context.accepted, context.threshold = accepted, threshold
  context.moves, context.leads = {}, leads.finder()
  for _, series in ipairs(all) do
    local level, created = acceptances.level(accepted, series, series.first)
    series.earlier_level = created <= series.first.created and level or nil
  end
  ---@type any
  local history = { format = 1, threshold = threshold, runs = #runs, notes = array(notes) }
  for _, list in ipairs(ROW_LISTS) do
    history[list] = {}
  end
  add_findings(context, history)
  add_gaps(context, history)
  contexts[history] = context
  return M.narrow(history, function()
    return true
  end)
end

return M
