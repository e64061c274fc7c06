-- Takes all that tells of money out of a report's subject, before any format sees it. So no table,
-- plot or export needs to know of `--no-costs`. docs/reference/reports.md gives the rules.
local causes = require "tidemark.results.causes"
local core = require "tidemark.core"
local frozen = require "tidemark.run.measure.frozen"
local fs = require "tidemark.util.fs"
local monies = require "tidemark.report.money"
local results_of = require "tidemark.results"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local WITHHELD = "(withheld)"

---A recipe's functions word the message of a trial that fails for one of these reasons.
local JUDGED = tables.set({ "check", "expect", "missing_metric" })

---A host may well be called "eur01".
local HOST_FIELDS = tables.set({ "host", "hosts", "nodelist" })

---@class CostFilter
---@field money Money
---@field priced table<ResultSource, table<string, true>>  members whose recipes speak of money
---@field lossy table<ResultSource, table<string, true>>  members that have a metric to withhold
---@field masks table<string, string>  by the canonical form of a value
---@field masked table<table, table>  each table itself, or a copy if it has a value to withhold
---@field metrics table<string, true>  the names of those that are withheld
---@field evidence table<ResultSource, table<integer, true>>  ids of trials that show a node's fault
---@field logs integer  trials whose output is withheld
local CostFilter = {}
CostFilter.__index = CostFilter

---A text that cannot be checked is taken to speak of money, if it has functions.
---@param source ResultSource
---@param part Measure
---@param money Money
---@return boolean
local function speaks_of_money(source, part, money)
  local files = frozen.sources(part)
  return part.has_functions and not files[1]
    or tables.any(files, function(kept)
      local code = fs.read(source.dir .. "/" .. kept.file)
      if not code or core.system.sha256(code) ~= kept.sha256 then
        return part.has_functions
      end
      return money.is_in(code)
    end)
end

---@param all Results[]
---@return CostFilter
local function new_filter(all)
  local units, count = {}, 0
  for _, results in ipairs(all) do
    for _, source in pairs(results_of.sources(results)) do
      local rules = (source.manifest.prices or {}).rules or {}
      units = tables.merge(units, tables.set(tables.map(rules, tables.field("unit"))))
    end
    for _, trial in ipairs(results.trials) do
      for unit in pairs(trial.cost or {}) do
        units[unit] = true
      end
    end
  end
  local self = { money = monies.new(tables.keys(units)), metrics = {}, logs = 0 }
  self.priced = tables.memo(function(source)
    local members = {}
    for _, measure in ipairs({ source.manifest.measure, source.measure }) do
      for id, part in pairs(frozen.parts(measure)) do
        members[id] = members[id] or speaks_of_money(source, part, self.money) or nil
      end
    end
    return members
  end)
  self.lossy = tables.memo(function()
    return {}
  end)
  self.evidence = tables.memo(function(source)
    local checks =
      tables.flat_map((source.status.acceptance or {}).nodes or {}, tables.field("checks"))
    return tables.set(tables.flat_map(checks, function(check)
      return check.status == "faulty" and check.trials or nil
    end))
  end)
  -- Masks are numbered, since points that differ only in a price must still be told apart.
  self.masks = tables.memo(function()
    count = count + 1
    return ("(withheld %d)"):format(count)
  end)
  self.masked = tables.memo(function(fields)
    local copy
    for name, value in tables.sorted_pairs(fields) do
      local is_money = type(name) == "string" and self.money.is_in(name)
        or type(value) == "string" and self.money.is_in(value)
      local shown = HOST_FIELDS[name] and value
        or is_money and self.masks[text.canonical(value)]
        or type(value) == "table" and self.masked[value]
        or value
      if shown ~= value then
        copy = copy or tables.merge(fields)
        copy[name] = shown
      end
    end
    return copy or fields
  end)
  return setmetatable(self, CostFilter)
end

---@param words? string
---@return string?
function CostFilter:text(words)
  return words and self.money.is_in(words) and WITHHELD or words
end

---@param fields? table
---@return table?
function CostFilter:fields(fields)
  return fields and self.masked[fields]
end

---@generic T: PointDescription
---@param point T
---@return T copy
function CostFilter:point(point)
  local own = { params = self:fields(point.params), nodes = self:fields(point.nodes) }
  return tables.merge(point, own)
end

---What a function was given cannot be seen, so in a recipe that speaks of money none is trusted.
---@param source ResultSource
---@param member? string
---@param metric { name: string, unit?: string, key?: table }
---@return boolean
function CostFilter:is_from_cost(source, member, metric)
  local name, unit = metric.name, metric.unit or ""
  local is_derived = self.money.is_in(name)
    or self.money.is_in(unit)
    or (name .. unit):find("$", 1, true)
    or self:fields(metric.key) ~= metric.key
  local part = self.priced[source][member or ""] and frozen.parts(source.measure)[member or ""]
  if part and not is_derived then
    local given = part.metrics[name]
    local has_own_parser = not tables.all(part.parse or {}, tables.field("format"))
    is_derived = given and not (given.match or given.json or given.from)
      or has_own_parser and (not given or given.from)
  end
  if is_derived then
    self.metrics[name], self.lossy[source][member or ""] = true, true
  end
  return is_derived and true or false
end

---@param source ResultSource
---@param member? string
---@return boolean  whether its messages and its output may give a withheld figure away
function CostFilter:is_suspect(source, member)
  return self.priced[source][member or ""] or self.lossy[source][member or ""] or false
end

---@param source ResultSource
---@param trial TrialResult
---@return boolean
function CostFilter:has_money_in_output(source, trial)
  local names = tables.extend({ "stdout", "stderr" }, causes.log_names(trial))
  return self:is_suspect(source, trial.member)
    or tables.any(names, function(name)
      return self.money.is_in_log(("%s/%s/%s"):format(source.dir, trial.dir, name))
    end)
end

---A report reads a trial's output through its `dir`, so a trial without one shows none.
---@param source ResultSource
---@param trial TrialResult
---@param metrics Metric[]  those that it may keep
---@return TrialResult
function CostFilter:trial(source, trial, metrics)
  local own, is_suspect = self:point(trial), self:is_suspect(source, trial.member)
  own.cost, own.cost_estimated, own.cost_per_hour, own.earlier_attempts = nil, nil, nil, {}
  own.metrics, own.hardware = metrics, self:fields(trial.hardware)
  local may_quote = is_suspect and JUDGED[trial.reason]
  own.message = trial.message and may_quote and WITHHELD or self:text(trial.message)
  own.unranked = trial.unranked and is_suspect and WITHHELD or self:text(trial.unranked)
  own.expected_failure = self:text(trial.expected_failure)
  own.warnings = trial.warnings
    and tables.map(trial.warnings, function(warning)
      return is_suspect and WITHHELD or self:text(warning)
    end)
  local is_quoted = causes.went_wrong(trial) or self.evidence[source][trial.id]
  if trial.dir and is_quoted and self:has_money_in_output(source, trial) then
    own.dir, self.logs = nil, self.logs + 1
  end
  return own
end

---The verdict on each node stays, as that of a comparison does.
---@param source ResultSource
---@param node NodeVerdict
---@return NodeVerdict
function CostFilter:node(source, node)
  local own = tables.merge(node, { message = self:text(node.message) })
  own.checks = tables.map(node.checks, function(check)
    local member = source.measure.members and check.name
    local values = tables.filter(check.values, function(value)
      local metric = { name = value.metric, unit = value.unit, key = value.key }
      return not self:is_from_cost(source, member, metric)
        and self:text(tostring(value.value) .. " " .. tostring(value.peers)) ~= WITHHELD
    end)
    local may_quote = self:is_suspect(source, member) or #values < #check.values
    local message = check.message and may_quote and WITHHELD or self:text(check.message)
    own.message = own.message and message == WITHHELD and WITHHELD or own.message
    return tables.merge(check, { values = values, message = message })
  end)
  return own
end

---@param source ResultSource
---@param diagnosis Diagnosis
---@return Diagnosis
function CostFilter:diagnosis(source, diagnosis)
  local own, metric =
    tables.deep_copy(diagnosis), tables.merge(diagnosis, { name = diagnosis.metric })
  local is_derived = self:is_from_cost(source, nil, metric)
  local function quoted(message)
    return message and self:is_suspect(source) and WITHHELD or self:text(message)
  end
  for _, finding in ipairs(tables.extend(tables.merge(own.findings), own.suspects)) do
    finding.failure, finding.hardware = quoted(finding.failure), self:fields(finding.hardware)
    if is_derived then
      finding.change, finding.ci = nil, nil
    end
  end
  if is_derived then
    own.metric, own.unit, own.key = WITHHELD, nil, {}
    for _, kind in ipairs(own.kinds) do
      kind.median = nil
    end
  end
  for _, cause in pairs({ own.stopped, own.unexplained_failure }) do
    cause.message = quoted(cause.message)
  end
  return require("tidemark.report.terminal.diagnosis").with_messages(own)
end

---@param source ResultSource
---@return Status
function CostFilter:status(source)
  local status, acceptance = source.status, source.status.acceptance
  local notes = tables.filter(status.notes, function(note)
    return not self.money.is_in(note)
  end)
  acceptance = acceptance
    and tables.merge(acceptance, {
      nodes = tables.map(acceptance.nodes, function(node)
        return self:node(source, node)
      end),
    })
  return tables.merge(status, {
    notes = notes,
    problems = {},
    acceptance = acceptance,
    diagnosis = status.diagnosis and self:diagnosis(source, status.diagnosis),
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

---@param source ResultSource
---@return ResultSource
function CostFilter:source(source)
  local manifest = tables.merge(source.manifest, { tags = {} })
  manifest.prices, manifest.measure = nil, without_sources(manifest.measure)
  manifest.description = self:text(manifest.description) ~= WITHHELD and manifest.description or nil
  local own = tables.merge(source, { manifest = manifest, points = {} })
  own.costs, own.status = { overheads = {}, remarks = {} }, self:status(source)
  local has_mask = {}
  for id, point in pairs(source.points) do
    own.points[id] = tables.merge(self:point(point), {
      request = self:fields(point.request),
      environment = self:fields(point.environment),
    })
    local pairing = point.pairing
    if pairing and self.money.is_in(assert(manifest.paired).axis .. " " .. pairing.value) then
      local mask = self.masks[text.canonical(tonumber(pairing.value) or pairing.value)]
      own.points[id].pairing = tables.merge(pairing, { value = mask })
    end
    has_mask[point.member or ""] = has_mask[point.member or ""]
      or own.points[id].params ~= point.params
      or own.points[id].nodes ~= point.nodes
  end
  local function is_shown(item)
    return not has_mask[item.member or ""]
      and not (item.metric and self:is_from_cost(source, item.member, { name = item.metric }))
      and not self.metrics[item.metric]
  end
  own.precisions = {}
  for member, precision in pairs(source.precisions) do
    own.precisions[member] = not self.metrics[precision.metric] and precision or nil
  end
  own.scalings = tables.filter(source.scalings, is_shown)
  own.searches = tables.filter(source.searches, function(search)
    local objective = frozen.parts(source.measure)[search.member or ""].search or {}
    return is_shown(search) and (objective.reward or not self.priced[source][search.member or ""])
  end)
  return own
end

---@param results Results
---@return Results
function CostFilter:results(results)
  local before, sources, metrics = results_of.sources(results), {}, {}
  for _, trial in ipairs(results.trials) do
    metrics[trial] = tables.filter(trial.metrics, function(metric)
      return not self:is_from_cost(before[trial.run], trial.member, metric)
    end)
  end
  local trials = tables.map(results.trials, function(trial)
    return self:trial(before[trial.run], trial, metrics[trial])
  end)
  for run, source in tables.sorted_pairs(before) do
    sources[run] = self:source(source)
  end
  return results_of.of_trials(trials, sources)
end

---The verdict and its counts stay, so that withholding a row cannot make a regression pass.
---@param comparison Comparison
---@param are_priced boolean  one of the recipes speaks of money
---@return Comparison
function CostFilter:comparison(comparison, are_priced)
  local rows = tables.map(comparison.rows, function(row)
    return not self.metrics[row.metric] and self:point(row) or nil
  end)
  local failures = tables.map(comparison.failures, function(failure)
    local may_quote = failure.message and (are_priced or next(self.metrics))
    local message = may_quote and WITHHELD or self:text(failure.message)
    return tables.merge(self:point(failure), { message = message })
  end)
  local differences = tables.filter(comparison.differences, function(difference)
    return difference.name ~= "recipe"
      and not difference.name:find("^tags%.")
      and self:fields(difference) == difference
  end)
  return tables.merge(comparison, { rows = rows, failures = failures, differences = differences })
end

---@param subject ReportSubject
---@param base? Results  of its comparison
---@return ReportSubject
---@return string[] notes  for the user, on what is withheld besides the costs themselves
function M.of(subject, base)
  local filter = new_filter({ subject.results, base })
  local own = tables.merge(subject, { results = filter:results(subject.results) })
  local logs = filter.logs
  own.only = subject.only and true
  own.statuses = results_of.statuses(own.results)
  if subject.comparison then
    -- This finds the metrics that only the base has.
    filter:results(base or subject.results)
    local are_priced = false
    for _, members in pairs(filter.priced) do
      are_priced = are_priced or next(members) ~= nil
    end
    own.comparison = filter:comparison(subject.comparison, are_priced)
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
