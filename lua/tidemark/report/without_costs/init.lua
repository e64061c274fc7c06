-- Takes all that tells of money out of a report's subject, before any format sees it. So no table,
-- plot or export needs to know of `--no-costs`. docs/reference/reports.md gives the rules.
local causes = require "tidemark.results.causes"
local filters = require "tidemark.report.without_costs.filter"
local frozen = require "tidemark.run.measure.frozen"
local results_of = require "tidemark.results"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local verdicts = require "tidemark.report.without_costs.verdicts"

local M = {}

local WITHHELD = filters.WITHHELD

---A recipe's functions word the message of a trial that fails for one of these reasons.
local JUDGED = tables.set({ "check", "expect", "missing_metric" })

---@param filter CostFilter
---@param source ResultSource
---@param trial TrialResult
---@return boolean
local function has_money_in_output(filter, source, trial)
  local names = tables.extend({ "stdout", "stderr" }, causes.log_names(trial))
  return filter:is_suspect(source, trial.member)
    or tables.any(names, function(name)
      return filter.money.is_in_log(("%s/%s/%s"):format(source.dir, trial.dir, name))
    end)
end

---A report reads a trial's output through its `dir`, so a trial without one shows none.
---@param filter CostFilter
---@param source ResultSource
---@param trial TrialResult
---@param metrics Metric[]  those that it may keep
---@return TrialResult
local function filter_trial(filter, source, trial, metrics)
  local own, is_suspect = filter:point(trial), filter:is_suspect(source, trial.member)
  own.cost, own.cost_estimated, own.cost_per_hour, own.earlier_attempts = nil, nil, nil, {}
  own.metrics, own.hardware = metrics, filter.masked[trial.hardware]
  local may_quote = is_suspect and JUDGED[trial.reason]
  own.message = trial.message and may_quote and WITHHELD or filter:text(trial.message)
  own.unranked = trial.unranked and is_suspect and WITHHELD or filter:text(trial.unranked)
  own.expected_failure = filter:text(trial.expected_failure)
  own.warnings = trial.warnings
    and tables.map(trial.warnings, function(warning)
      return is_suspect and WITHHELD or filter:text(warning)
    end)
  local is_quoted = causes.went_wrong(trial) or filter.evidence[source][trial.id]
  if trial.dir and is_quoted and has_money_in_output(filter, source, trial) then
    own.dir, filter.logs = nil, filter.logs + 1
  end
  return own
end

---@param filter CostFilter
---@param source ResultSource
---@return Status
local function filter_status(filter, source)
  local status, acceptance = source.status, source.status.acceptance
  local notes = tables.filter(status.notes, function(note)
    return not filter.money.is_in(note)
  end)
  acceptance = acceptance
    and tables.merge(acceptance, {
      nodes = tables.map(acceptance.nodes, function(node)
        return verdicts.node(filter, source, node)
      end),
    })
  return tables.merge(status, {
    notes = notes,
    problems = {},
    acceptance = acceptance,
    diagnosis = status.diagnosis and verdicts.diagnosis(filter, source, status.diagnosis),
  })
end

---@param measure Measure
---@return Measure measure  that leads to no recipe's text
local function without_sources(measure)
  local own = tables.merge(measure, { members = measure.members and {} })
  own.source = nil
  for id, part in pairs(measure.members or {}) do
    own.members[id] = without_sources(part)
  end
  return own
end

---@param filter CostFilter
---@param source ResultSource
---@return ResultSource
local function filter_source(filter, source)
  local manifest = tables.merge(source.manifest, { tags = {} })
  manifest.prices, manifest.measure = nil, without_sources(manifest.measure)
  manifest.description = filter:text(manifest.description) ~= WITHHELD and manifest.description
    or nil
  local own = tables.merge(source, { manifest = manifest, points = {} })
  own.costs, own.status = { overheads = {}, remarks = {} }, filter_status(filter, source)
  local has_mask = {}
  for id, point in pairs(source.points) do
    own.points[id] = tables.merge(filter:point(point), {
      request = filter:fields(point.request),
      environment = filter:fields(point.environment),
    })
    local pairing = point.pairing
    if pairing and filter.money.is_in(assert(manifest.paired).axis .. " " .. pairing.value) then
      local mask = filter.masks[text.canonical(tonumber(pairing.value) or pairing.value)]
      own.points[id].pairing = tables.merge(pairing, { value = mask })
    end
    has_mask[point.member or ""] = has_mask[point.member or ""]
      or own.points[id].params ~= point.params
      or own.points[id].nodes ~= point.nodes
  end
  local function is_shown(item)
    return not has_mask[item.member or ""]
      and not (item.metric and filter:is_from_cost(source, item.member, { name = item.metric }))
      and not filter.metrics[item.metric]
  end
  own.precisions = {}
  for member, precision in pairs(source.precisions) do
    own.precisions[member] = not filter.metrics[precision.metric] and precision or nil
  end
  own.scalings = tables.filter(source.scalings, is_shown)
  own.searches = tables.filter(source.searches, function(search)
    local objective = frozen.parts(source.measure)[search.member or ""].search or {}
    return is_shown(search) and (objective.reward or not filter.priced[source][search.member or ""])
  end)
  return own
end

---@param filter CostFilter
---@param results Results
---@return Results
local function filter_results(filter, results)
  local before, sources, metrics = results_of.sources(results), {}, {}
  for _, trial in ipairs(results.trials) do
    metrics[trial] = tables.filter(trial.metrics, function(metric)
      return not filter:is_from_cost(before[trial.run], trial.member, metric)
    end)
  end
  local trials = tables.map(results.trials, function(trial)
    return filter_trial(filter, before[trial.run], trial, metrics[trial])
  end)
  for run, source in tables.sorted_pairs(before) do
    sources[run] = filter_source(filter, source)
  end
  return results_of.of_trials(trials, sources)
end

---@param subject ReportSubject
---@param base? Results  of its comparison
---@return ReportSubject
---@return string[] notes  for the user, on what is withheld besides the costs themselves
function M.of(subject, base)
  local filter = filters.new({ subject.results, base })
  local own = tables.merge(subject, { results = filter_results(filter, subject.results) })
  local logs = filter.logs
  own.only = subject.only and true
  own.statuses = results_of.statuses(own.results)
  if subject.comparison then
    -- This finds the metrics that only the base has.
    filter_results(filter, base or subject.results)
    local are_priced = false
    for _, members in pairs(filter.priced) do
      are_priced = are_priced or next(members) ~= nil
    end
    own.comparison = verdicts.comparison(filter, subject.comparison, are_priced)
  end
  local names, notes = tables.keys(filter.metrics), {}
  own.withheld_metrics = names[1] and #names
  local cause = "--no-costs withholds %s, since that or its recipe speaks of money"
  for _, name in ipairs(names) do
    table.insert(notes, cause:format(("the metric '%s'"):format(text.printable(name))))
  end
  notes[#notes + 1] = logs > 0 and cause:format("the output of " .. text.plural(logs, "trial"))
    or nil
  return own, notes
end

return M
