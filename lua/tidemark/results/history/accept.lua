-- Accepts what a history lists, by noting the present levels of its series.
local acceptances = require "tidemark.results.history.acceptances"
local histories = require "tidemark.results.history"
local labels = require "tidemark.plan.labels"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

---@param series HistorySeries
---@param level number
---@param run RunSummary  the last that it holds for
---@return AcceptedChange
local function entry_of(series, level, run)
  local scope, metric = series.scope, series.metric
  return {
    name = scope.name,
    site = scope.site,
    backend = scope.backend,
    title = labels.title(series.point),
    point = series.point.id,
    metric = metric.name,
    key = metric.key,
    unit = metric.unit,
    level = level,
    run = run.run,
    created = run.created,
  }
end

---@param context HistoryContext
---@return number[] levels  of each series now; the median of its values if nothing was found in it
local function present_levels(context)
  local levels = context.values:medians()
  for _, origin in pairs(context.origins) do
    local number = origin.series.number
    levels[number] = origin.found and origin.found.latest or levels[number]
  end
  return levels
end

---A series without a change gets a level only if it has none yet. Otherwise a slow drift could hide
---in a row of acceptances that were each meant for other series.
---@param history History  which then shows its changes as accepted
---@param filter_tags? table<string, any>
---@return Acceptances accepted  the earlier ones too
---@return integer changes  that were not accepted before
return function(history, filter_tags)
  local context, count, tags = histories.context(history), 0, nil
  local accepted, levels = context.accepted, present_levels(context)
  for name, value in pairs(filter_tags or {}) do
    tags = tables.merge(tags, { [name] = text.scalar(value) })
  end
  local function put(series, run, of_host)
    local entry = entry_of(series, of_host and of_host.after or levels[series.number], run)
    entry.tags, entry.host = tags, of_host and of_host.host
    acceptances.put(accepted, series, entry)
  end
  for _, series in ipairs(context.series) do
    local has_level = acceptances.level(accepted, series, series.last)
    if not has_level and series.runs >= histories.LEAST_RUNS then
      put(series, series.last)
    end
  end
  for _, finding in ipairs(history.changes) do
    local series = context.origins[finding].series
    if not finding.accepted then
      put(series, series.last, finding.host and finding)
      finding.accepted, count = true, count + 1
    end
  end
  for _, row in ipairs(history.stopped) do
    local series = context.origins[row].series
    put(series, series.scope.runs[#series.scope.runs])
  end
  history.ok = true
  return accepted, count
end
