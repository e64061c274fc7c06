-- Writes JUnit XML for CI: a suite for each run or member, and a case for each trial. Whatever
-- makes `run` fail, or leaves it unfinished, fails here too.
local acceptance_of = require("tidemark.results").acceptance
local causes = require "tidemark.results.causes"
local comparison_text = require "tidemark.report.terminal.comparison"
local grid = require "tidemark.util.grid"
local labels = require "tidemark.plan.labels"
local markup = require "tidemark.util.markup"
local required_words = require "tidemark.report.required"
local run_order = require "tidemark.report.run_order"
local shown_nodes = require("tidemark.report").shown_nodes
local source_of = require("tidemark.results").source
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = { default_path = "report.xml" }

local element = markup.element

---More logs than this would make the file too large for a CI server.
local MOST_LOGS, MOST_LOGS_IN_ALL = 200, 1000

---These reasons are errors and not failures, because the benchmark itself was not judged.
local ERRORS = tables.set(text.split("node_failure preempted requeued lost rejected recipe", " "))

---A row that `compare` could not decide is skipped, so that it does not count as passed.
local OUTCOMES =
  { worse = "failure", inconclusive = "skipped", missing = "skipped", new = "skipped" }

---@class Case
---@field name string
---@field seconds? number
---@field outcome? "failure"|"error"|"skipped"
---@field type? string
---@field message? string
---@field details? string[]
---@field output? string[]

---@param trial TrialResult
---@return "failure"|"error"|"skipped"|nil
local function outcome_of(trial)
  if trial.status == "passed" then
    return nil
  elseif trial.status == "skipped" or trial.expected_failure then
    return "skipped"
  end
  return trial.status == "failed" and not ERRORS[trial.reason] and "failure" or "error"
end

---@param case Case
local function has_failed(case)
  return case.outcome == "failure" or case.outcome == "error"
end

local function output_of(trial)
  local lines = tables.map(trial.metrics, function(metric)
    local name =
      text.trim(wording.bracketed(metric.name, metric.unit) .. " " .. text.assignments(metric.key))
    return name
      .. ": "
      .. text.scalar(metric.value)
      .. required_words.remark(metric.required, metric.value, text.scalar)
  end)
  lines[#lines + 1] = trial.unranked and "unranked: " .. trial.unranked
  for _, warning in ipairs(trial.warnings or {}) do
    lines[#lines + 1] = "warning: " .. warning
  end
  lines[#lines + 1] = trial.status == "passed" and trial.message or nil
  return lines
end

local function message_of(trial)
  local message = trial.message or trial.status
  if trial.status == "failed" and trial.expected_failure then
    return ("expected failure: %s (%s)"):format(trial.expected_failure, message)
  end
  return message
end

---The message is repeated here, since GitLab shows an element's text and not its attributes.
local function details_of(source, trial, has_logs)
  local lines = text.lines(message_of(trial))
  lines[#lines + 1] = trial.dir and ("folder: %s/%s"):format(trial.run, trial.dir)
  lines[#lines + 1] = trial.nodes.hosts and "hosts: " .. table.concat(trial.nodes.hosts, " ")
  for _, log in ipairs(has_logs and causes.logs(source, trial) or {}) do
    for _, line in ipairs(log.lines) do
      lines[#lines + 1] = log.name .. " | " .. line
    end
  end
  return lines
end

---Names come from the plan and not from where a trial ran, so that CI can follow them over time.
---A name that is taken gets the point's id, since GitLab drops all but the first case of a name.
---@param source ResultSource
---@param trials TrialResult[]
---@param spent { logs: integer }  by all test suites
---@return Case[]
local function cases_of(source, trials, spent)
  local most_logs, point_of = math.min(spent.logs + MOST_LOGS, MOST_LOGS_IN_ALL), {}
  return tables.map(trials, function(trial)
    local title = causes.point_title(source, trial)
    point_of[title] = point_of[title] or trial.point
    title = point_of[title] == trial.point and title or wording.bracketed(title, trial.point)
    local case = { name = ("%s #%d"):format(title, trial.repetition), seconds = trial.seconds }
    case.outcome, case.output = outcome_of(trial), output_of(trial)
    case.type, case.message = trial.reason or trial.status, message_of(trial)
    local has_logs = has_failed(case) and trial.dir and spent.logs < most_logs
    case.details = case.outcome and details_of(source, trial, has_logs)
    spent.logs = spent.logs + (has_logs and 1 or 0)
    return case
  end)
end

local function seconds_of(cases)
  return ("%.3f"):format(stats.sum(tables.map(cases, tables.field("seconds"))))
end

---@param cases Case[]
---@param title string
---@return table attributes
local function totals_of(cases, title)
  local totals = { name = title, tests = #cases, failures = 0, errors = 0, skipped = 0 }
  totals.time = seconds_of(cases)
  for _, outcome in ipairs(tables.map(cases, tables.field("outcome"))) do
    local name = outcome == "skipped" and outcome or outcome .. "s"
    totals[name] = totals[name] + 1
  end
  return totals
end

---@param case Case
---@param class string
local function write_case(case, class)
  local content = {}
  if case.outcome then
    local cause = { message = case.message, type = case.outcome ~= "skipped" and case.type or nil }
    content[1] = element(case.outcome, cause, markup.lines(case.details or {}))
  end
  if case.output and case.output[1] then
    table.insert(content, element("system-out", nil, markup.lines(case.output)))
  end
  local attributes = { name = case.name, classname = class, time = seconds_of({ case }) }
  return element("testcase", attributes, content)
end

local function on_lines(elements)
  return { markup.NEWLINE, markup.lines(elements), markup.NEWLINE }
end

---@class CaseSuite
---@field name string
---@field cases Case[]
---@field manifest? Manifest

---@param suite CaseSuite
---@param common table<string, string>  the properties of all test suites
local function write_suite(suite, common)
  local attributes, manifest = totals_of(suite.cases, suite.name), suite.manifest
  local properties = tables.merge(common)
  if manifest then
    attributes.hostname = manifest.host
    attributes.timestamp = os.date("!%Y-%m-%dT%H:%M:%S", math.floor(manifest.created))
    properties.run = manifest.run
    for name, value in pairs(manifest.tags) do
      properties["tag." .. name] = value
    end
  end
  local listed = tables.map(tables.keys(properties), function(name)
    return element("property", { name = name, value = properties[name] })
  end)
  local lines = { element("properties", nil, listed) }
  for _, case in ipairs(suite.cases) do
    lines[#lines + 1] = write_case(case, suite.name)
  end
  return element("testsuite", attributes, on_lines(lines))
end

---@generic T
---@param items T[]
---@param is_failure fun(item: T): boolean
---@return T[]
local function failures_first(items, is_failure)
  local failures = tables.filter(items, is_failure)
  return tables.extend(failures, tables.without(items, failures))
end

---Trials are no cases here: those on a slow node pass, and a stray crash is no finding.
---@param diagnosis Diagnosis
---@return Case[] cases  of which the first fails exactly when `diagnose` does
local function diagnosis_cases(diagnosis)
  local words = require "tidemark.report.terminal.diagnosis"
  local whole = { name = "diagnosis", type = "diagnosis", message = words.headline(diagnosis) }
  whole.outcome = not diagnosis.ok and "failure" or nil
  whole.details, whole.output =
    { whole.message, words.exclusion(diagnosis) }, words.coverage(diagnosis)
  local cases = tables.map(words.statements(diagnosis), function(statement)
    local case = { name = statement.name or statement.words, type = "diagnosis" }
    case.outcome = statement.tone == "bad" and "failure" or "error"
    case.message, case.details = statement.words, { statement.words }
    return case
  end)
  return tables.extend({ whole }, cases)
end

---@param results Results
---@param trials TrialResult[]  of one run
---@param spent { logs: integer }
---@return CaseSuite[] suites  those with a failure first
local function suites_of(results, trials, spent)
  local source = source_of(results, trials[1].run)
  local manifest = source.manifest
  -- Several runs are told apart by name, because CI servers merge cases of one name, and a pass
  -- could then hide a failure.
  local stem = results.run and manifest.name or trials[1].run
  if source.status.diagnosis then
    local cases = diagnosis_cases(source.status.diagnosis)
    return { { name = stem, manifest = manifest, cases = cases } }
  end
  local members = tables.group(trials, function(trial)
    return trial.member or ""
  end)
  local suites = tables.map(members, function(own)
    local name = own[1].member and stem .. "." .. own[1].member or stem
    return {
      name = name,
      manifest = manifest,
      cases = failures_first(cases_of(source, own, spent), has_failed),
    }
  end)
  return failures_first(suites, function(suite)
    return has_failed(suite.cases[1])
  end)
end

---@param row ComparisonRow
---@return Case
local function change_case(row)
  local name = ("%s: %s %s"):format(labels.title(row), row.metric, text.assignments(row.key))
  local case = { name = text.trim(name), outcome = OUTCOMES[row.verdict], type = "regression" }
  case.message = comparison_text.verdict(row)
  if row.change then
    local figures = { grid.number(row.base), grid.number(row.new), wording.percent(row.change) }
    case.message = ("%s: from %s to %s, %s"):format(case.message, table.unpack(figures))
  end
  if row.required then
    case.message = ("%s; required %s"):format(case.message, comparison_text.required(row))
  end
  case.output = { case.message }
  return case
end

---@param comparison Comparison
---@return CaseSuite suite  that fails exactly when `compare` would
local function comparison_suite(comparison)
  local whole = { name = "no regression", type = "regression" }
  local has_verdict = comparison.matched > comparison.counts.inconclusive
  whole.outcome = not comparison.ok and "failure" or not has_verdict and "skipped" or nil
  whole.message = comparison_text.headline(comparison)
  whole.details = comparison_text.failure_lines(comparison.failures)
  whole.output =
    tables.extend({ whole.message }, comparison_text.difference_lines(comparison.differences))
  return {
    name = "comparison",
    cases = tables.extend({ whole }, tables.map(comparison.rows, change_case)),
  }
end

local BY_STATUS = { faulty = "failure", untested = "error" }

---@param acceptance Acceptance
---@param nodes NodeVerdict[]
---@return CaseSuite suite  that fails unless every node of the run is accepted
local function acceptance_suite(acceptance, nodes)
  local headline = require("tidemark.report.terminal.acceptance").headline(acceptance)
  local whole = { name = "all nodes are accepted", type = "acceptance", message = headline }
  whole.outcome, whole.details = not acceptance.ok and "failure" or nil, { headline }
  whole.output = tables.extend({ headline }, acceptance.notes)
  local cases = tables.flat_map(nodes, function(node)
    return tables.map(node.checks, function(check)
      local case = { name = ("%s: %s"):format(node.host, check.name), type = check.status }
      case.outcome, case.message = BY_STATUS[check.status], check.message
      case.details = { check.message }
      return case
    end)
  end)
  cases = tables.extend({ whole }, failures_first(cases, has_failed))
  return { name = "acceptance", cases = cases }
end

local BY_TONE = { bad = "failure", doubtful = "skipped" }

---What is in doubt is skipped, so that it does not count as passed.
---@param history History
---@return CaseSuite suite  that fails exactly when `history` would
local function history_suite(history)
  local history_text = require "tidemark.report.history"
  local history_verdict = require "tidemark.report.history.verdict"
  local function case_of(name, tone, message, details)
    local case = { name = name, outcome = BY_TONE[tone], type = "regression", message = message }
    case.details = tables.extend({ message }, details)
    case.output = not case.outcome and case.details or nil
    return case
  end
  local cases = tables.map((history_text.statements(history)), function(statement)
    local name = statement.label .. ": " .. statement.sentence
    return case_of(name, statement.tone, name, statement.details)
  end)
  table.insert(cases, 1, case_of("no change for the worse", history_verdict.of(history)))
  return { name = "history", cases = cases }
end

---@param subject ReportSubject
---@return string
function M.render(subject)
  local results, spent = subject.results, { logs = 0 }
  local suites = tables.flat_map(tables.group(results.trials, tables.field("run")), function(trials)
    return suites_of(results, trials, spent)
  end)
  local failed = tables.map(wording.failed_runs(subject), function(sentence)
    return { name = sentence, outcome = "error", type = "run", message = sentence }
  end)
  suites[#suites + 1] = failed[1] and { name = "runs", cases = failed }
  suites[#suites + 1] = subject.comparison and comparison_suite(subject.comparison)
  local history = not results.run and require("tidemark.report.page.history").of(subject)
  if history then
    table.insert(suites, 1, history_suite(history))
  end
  local newest = run_order.newest(results)
  local acceptance = acceptance_of(newest)
  if acceptance then
    table.insert(suites, 1, acceptance_suite(acceptance, shown_nodes(acceptance, newest, subject)))
  end
  local common = { selection = wording.selection(subject), title = subject.title }
  common.note = subject.notes[1] and table.concat(subject.notes, " ")
  local lines = tables.map(suites, function(suite)
    return write_suite(suite, common)
  end)
  local cases = tables.flat_map(suites, tables.field("cases"))
  local totals = totals_of(cases, subject.title or "tidemark")
  totals.skipped = nil
  local root = element("testsuites", totals, on_lines(lines))
  return '<?xml version="1.0" encoding="UTF-8"?>\n' .. markup.render(root) .. "\n"
end

return M
