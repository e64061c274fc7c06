-- Tells what each point of a check has found on its hosts: from how its trials ended, and from its
-- figures and records beside those of its peers.
local bounds = require "tidemark.util.bounds"
local explanations = require "tidemark.results.explanations"
local outcomes = require "tidemark.run.engine.outcome"
local peers = require "tidemark.results.acceptance.peers"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local telemetry = require "tidemark.recipe.telemetry"
local text = require "tidemark.util.text"

local M = {}

---@class Finding  of one point, on the hosts that it ran on
---@field hosts string[]
---@field work string  equal for points that differ only in their hosts
---@field trials TrialResult[]
---@field status CheckStatus
---@field message? string
---@field values NodeValue[]
---@field series (string|false)[]  for each figure among those, its id if it is to be compared
---@field had_fault boolean  an earlier attempt found one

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
  local message = (trial.message or "it was " .. trial.status):gsub(NOT_TESTED, "")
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

---Gives the finding a value for each metric and key that is compared or required.
---@param finding Finding
---@param names? table<string, true>  of `compare`
local function add_figures(finding, names)
  local numbers_of, firsts = {}, {}
  for _, trial in ipairs(tables.filter(finding.trials, outcomes.has_values)) do
    for _, metric in ipairs(trial.metrics) do
      if metric.required or is_compared(metric, names) then
        local id = peers.series_id(metric.name, metric.key, metric.unit)
        if not numbers_of[id] then
          numbers_of[id], firsts[#firsts + 1] = { metric = metric }, id
        end
        table.insert(numbers_of[id], metric.value)
      end
    end
  end
  for index, id in ipairs(firsts) do
    local numbers, metric = numbers_of[id], numbers_of[id].metric
    local misses = metric.required
      and tables.any(numbers, function(number)
        return bounds.misses(metric.required, number)
      end)
    finding.values[index] = {
      metric = metric.name,
      key = metric.key,
      unit = metric.unit,
      better = metric.better,
      hosts = finding.hosts,
      value = numbers[2] and stats.median(numbers) or numbers[1],
      required = metric.required,
      basis = metric.required and "required" or "none",
      status = misses and "faulty" or "passed",
    }
    finding.series[index] = is_compared(metric, names) and id or false
  end
end

---@param trial TrialResult
---@return string
local function work_of(trial)
  local nodes = tables.merge(trial.nodes, { hosts = #trial.nodes.hosts })
  return text.canonical({ trial.params, nodes, trial.partition })
end

---@param trials TrialResult[]  of one member
---@param rules AcceptanceRules
---@param root string  the run folder
---@param state State
---@return Finding[]
function M.of(trials, rules, root, state)
  trials = tables.filter(trials, function(trial)
    return trial.nodes.hosts
  end)
  local _, explained = explanations.group(trials, root)
  local compared = rules.compare and tables.set(rules.compare)
  local by_hosts = tables.group(trials, function(trial)
    return trial.point .. table.concat(trial.nodes.hosts, ",")
  end)
  local findings = tables.map(by_hosts, function(own)
    local finding = { hosts = own[1].nodes.hosts, work = work_of(own[1]), trials = own }
    finding.status, finding.values, finding.series = "passed", {}, {}
    add_figures(finding, compared)
    finding.had_fault = tables.any(tables.flat_map(own, tables.field("earlier_attempts")), is_fault)
    for _, trial in ipairs(own) do
      peers.worsen(finding, ending_of(trial, explained[trial], state))
    end
    return finding
  end)
  for _, alike in ipairs(tables.group(findings, tables.field("work"))) do
    peers.compare(alike, rules)
  end
  return findings
end

return M
