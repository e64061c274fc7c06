-- Tells what each point of a check has found on its hosts: from how its trials ended, and from its
-- figures and records beside those of its peers.
local bounds = require "tidemark.util.bounds"
local explanations = require "tidemark.results.explanations"
local launch = require "tidemark.job.launch"
local outcomes = require "tidemark.run.engine.outcome"
local peers = require "tidemark.results.acceptance.peers"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local telemetry = require "tidemark.recipe.telemetry"
local text = require "tidemark.util.text"
local worsen = require("tidemark.results.acceptance.status").worsen

local M = {}

---@class CheckFinding  of one point, on the hosts that it ran on
---@field hosts string[]
---@field work string  equal for points that differ only in their hosts
---@field trials TrialResult[]
---@field status CheckStatus
---@field message? string
---@field values NodeValue[]
---@field series (string|false)[]  for each figure among those, its id if it is to be compared
---@field was_repeated boolean  after a fault, or after its peers had outdone it
---@field is_unwatched? boolean  telemetry did not watch all its GPUs for heat all the time
---@field excused? number  its greatest loss beyond the threshold that noise explains

---With these reasons, the check ran and went wrong. Any other says nothing about the node.
local FAULTS = tables.set(text.split("exit signal timeout hung check expect service", " "))

---A parser or a `check` starts its message in this way if the output gives no verdict.
local NOT_TESTED = "^not tested: "

---@param verdict { reason?: string, message?: string, is_external?: boolean, detail?: table }
---@return boolean
local function is_fault(verdict)
  local has_died_under_it = verdict.reason == "node_failure" and verdict.detail ~= nil
  local says_nothing = verdict.is_external or (verdict.message or ""):find(NOT_TESTED)
  return FAULTS[verdict.reason] and not says_nothing or has_died_under_it
end

---@param trial TrialResult
---@param explanation? Explanation
---@param state State
---@return CheckStatus status, string? message
local function ending_of(trial, explanation, state)
  if trial.status == "passed" or trial.reason == "unexpected_pass" then
    return trial.unranked and "untested" or "passed", trial.unranked
  elseif trial.status == "pending" or trial.status == "running" then
    return "untested", "it has not ended yet"
  end
  local message = (trial.message or ("it was " .. trial.status)):gsub(NOT_TESTED, "")
  message = message:gsub("^stdout[:%d]*: ", ""):gsub(", as set in [^;]*", "")
  if #trial.nodes.hosts == 1 then
    message = message:gsub("^rank %d+ on [^:]*: ", "")
  end
  local misses = tables.any(trial.metrics, function(metric)
    return bounds.misses(metric.required, metric.value)
  end)
  if trial.reason == "expect" and not misses then
    -- A figure that is required was not measured.
    return "untested", trial.unranked or (message:gsub("; known: .*", ""))
  end
  local line = explanation and explanation.line
  local is_faulty = trial.status == "failed" and is_fault(state.by_id[trial.id].verdict)
  return is_faulty and "faulty" or "untested", line and ("%s: %s"):format(message, line) or message
end

---Sound GPUs differ in the energy that they take, so telemetry is compared only on request.
---@param metric Metric
---@param names? table<string, true>  of `compare`
local function is_compared(metric, names)
  if names then
    return metric.better and names[metric.name]
  end
  return metric.better and not metric.hidden and not telemetry.METRICS[metric.name]
end

---The values of a series share their key, so this saves spelling it for each.
local KEY_TEXTS = tables.memo(text.canonical, 10000)

---Gives the finding a value for each metric and key that is compared or required.
---@param finding CheckFinding
---@param names? table<string, true>  of `compare`
local function add_figures(finding, names)
  local by_id, repeated = {}, {}
  for _, trial in ipairs(tables.filter(finding.trials, outcomes.has_values)) do
    for _, metric in ipairs(trial.metrics) do
      local is_wanted, required = is_compared(metric, names), metric.required
      if is_wanted or required then
        local id = metric.name .. "\0" .. (metric.unit or "") .. KEY_TEXTS[metric.key]
        local value = by_id[id]
        if value then
          repeated[value] = tables.extend(repeated[value] or { value.value }, { metric.value })
        else
          value = {
            metric = metric.name,
            key = metric.key,
            unit = metric.unit,
            better = metric.better,
            hosts = finding.hosts,
            value = metric.value,
            required = required,
            basis = required and "required" or "none",
            status = "passed",
          }
          local index = #finding.values + 1
          by_id[id], finding.values[index], finding.series[index] =
            value, value, is_wanted and id or false
        end
        if required and bounds.misses(required, metric.value) then
          value.status = "faulty"
        end
      end
    end
  end
  for value, numbers in pairs(repeated) do
    value.value = stats.median(numbers)
  end
end

---@param trial TrialResult  of a recipe with telemetry
---@param source ResultSource
---@return boolean
local function is_unwatched(trial, source)
  local watched = tables.filter(trial.metrics, function(metric)
    return metric.name == "throttled"
  end)
  local each = launch.gpus_on_each_node(source.points[trial.point].request) or 0
  return #watched < each * #trial.nodes.hosts
end

---An attempt that has no reason passed, and was repeated for what its peers showed.
---@param attempt { reason?: string, message?: string }
---@return boolean
local function was_doubted(attempt)
  return not attempt.reason or is_fault(attempt)
end

---@param trial TrialResult
---@return string
local function work_of(trial)
  local nodes = tables.merge(trial.nodes, { hosts = #trial.nodes.hosts })
  return text.canonical({ trial.params, nodes, trial.partition })
end

---@param trials TrialResult[]  of one member
---@param measure Measure  that member's
---@param source ResultSource
---@param state State
---@return CheckFinding[]
function M.of(trials, measure, source, state)
  local rules = measure.acceptance or {}
  trials = tables.filter(trials, function(trial)
    return trial.nodes.hosts
  end)
  local _, explained = explanations.group(trials, source.dir)
  local compared = rules.compare and tables.set(rules.compare)
  local by_hosts = tables.group(trials, function(trial)
    return trial.point .. table.concat(trial.nodes.hosts, ",")
  end)
  local findings = tables.map(by_hosts, function(own)
    local finding = { hosts = own[1].nodes.hosts, work = work_of(own[1]), trials = own }
    finding.status, finding.values, finding.series = "passed", {}, {}
    add_figures(finding, compared)
    local earlier = tables.flat_map(own, tables.field("earlier_attempts"))
    finding.was_repeated = tables.any(earlier, was_doubted)
    for _, trial in ipairs(own) do
      worsen(finding, ending_of(trial, explained[trial], state))
      worsen(finding, trial.throttled and "faulty" or "passed", telemetry.heat(trial.warnings))
      finding.is_unwatched = finding.is_unwatched
        or measure.telemetry and is_unwatched(trial, source)
    end
    return finding
  end)
  for _, alike in ipairs(tables.group(findings, tables.field("work"))) do
    peers.compare(alike, rules)
  end
  return findings
end

return M
