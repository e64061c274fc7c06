-- What a diagnosis has found, as data in the shape of its JSON, but for the messages.
local core = require "tidemark.core"
local evidence = require "tidemark.run.engine.diagnosis.evidence"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local array = core.json.array

---@class DiagnosisFinding: Cause
---@field trial? integer  one that shows it, for `logs`
---@field failure? string  why that trial failed
---@field outage? string  the state in which Slurm has left a node that died
---@field hardware? { own: string, usual: string }  if the node has other hardware than most
---@field message? string  filled in by report/terminal/diagnosis.lua

---@class Diagnosis
---@field format integer
---@field run string
---@field dir string
---@field finished boolean
---@field ok boolean  every node was tested, and no part stands out
---@field stopped? { reason: string, message: string }
---@field rounds integer  that are over
---@field metric string
---@field key table<string, any>
---@field unit? string
---@field threshold number
---@field hosts string[]  all that could take jobs at its start
---@field findings DiagnosisFinding[]
---@field suspects DiagnosisFinding[]
---@field untested string[]
---@field why_untested table<string, string>
---@field exclude string  in Slurm's short form; the findings and the nodes that were lost
---@field kinds GroupKind[]
---@field unexplained_failure? { trial: integer, message: string }  one of them
---@field pairs_met integer
---@field pairs integer
---@field missed_bounds integer  trials whose values missed `expect`

local NEVER_WELL = "has not been in a group that did well, at one size or more"

---@param state State
---@return fun(cause: Cause): Trial? example  the trial that shows a cause best
local function example_finder(state)
  local diagnosis, by_host, values = assert(state.diagnosis), {}, {}
  for _, measured in ipairs(evidence.measurements(state, diagnosis.conclusion.rounds)) do
    values[#measured.hosts] = tables.extend(values[#measured.hosts] or {}, { measured.value })
    for _, host in ipairs(measured.hosts) do
      by_host[host] = tables.extend(by_host[host] or {}, { measured })
    end
  end
  local medians = tables.memo(function(size)
    return stats.median(values[size])
  end)
  local sign = (evidence.example(state.trials) or {}).better == "lower" and 1 or -1
  return function(cause)
    local worst, most = nil, -math.huge
    for index = 1, cause.kind == "switch" and #cause.hosts or 1 do
      for _, measured in ipairs(by_host[cause.hosts[index]] or {}) do
        local loss = cause.failed > 0 and math.huge or -math.huge
        if measured.value then
          local usual = medians[#measured.hosts]
          loss = sign * (measured.value - usual) / math.max(math.abs(usual), 1e-300)
        end
        local has_it = cause.kind ~= "link" or not tables.without(cause.hosts, measured.hosts)[1]
        if has_it and loss > most then
          worst, most = measured.trial, loss
        end
      end
    end
    return worst
  end
end

---@param state State  whose trials have hardware only if it was read with details
---@return fun(host: string): { own: string, usual: string }?
local function hardware_finder(state)
  local by_host, counts, usual = {}, {}, nil
  for _, trial in ipairs(state.trials) do
    for _, facts in ipairs(trial.hosts and ((trial.verdict or {}).detail or {}).hardware or {}) do
      if not by_host[facts.host] then
        local gpus = facts.gpus and facts.gpus[1] and ("%d x %s"):format(#facts.gpus, facts.gpus[1])
        local own = table.concat(tables.extend({ facts.cpu or "an unknown CPU" }, { gpus }), ", ")
        by_host[facts.host], counts[own] = own, (counts[own] or 0) + 1
        usual = counts[own] > (counts[usual] or 0) and own or usual
      end
    end
  end
  return function(host)
    local own = by_host[host]
    return own and own ~= usual and { own = own, usual = usual } or nil
  end
end

---@param state State  that has concluded
---@return DiagnosisFinding[] findings, DiagnosisFinding[] suspects
local function causes_of(state)
  local diagnosis, example_of, hardware_of = assert(state.diagnosis), nil, nil
  local function describe(cause)
    example_of = example_of or example_finder(state)
    hardware_of = hardware_of or hardware_finder(state)
    local finding = tables.merge({ groups = 0, slow = 0, failed = 0 }, cause)
    local trial = example_of(finding)
    finding.trial = trial and trial.id
    finding.failure = trial and not evidence.value(trial) and evidence.why_none(trial) or nil
    finding.hardware = cause.kind == "node" and hardware_of(cause.hosts[1]) or nil
    return finding
  end
  local findings, of_node = tables.map(diagnosis.conclusion.findings, describe), {}
  for _, finding in ipairs(findings) do
    of_node[finding.kind == "node" and finding.hosts[1] or ""] = finding
  end
  for host, loss in tables.sorted_pairs(diagnosis.lost) do
    if loss.has_died and not of_node[host] then
      of_node[host] = { kind = "node", hosts = { host }, groups = 0, slow = 0, failed = 0 }
      table.insert(findings, of_node[host])
    end
    if of_node[host] then
      of_node[host].outage = loss.why
    end
  end
  local suspects = tables.filter(diagnosis.conclusion.suspects, function(cause)
    return cause.kind ~= "node" or not of_node[cause.hosts[1]]
  end)
  return findings, tables.map(suspects, describe)
end

---@param state State  that has concluded
---@return { trial: integer, message: string }?
local function unexplained_failure(state)
  local conclusion = assert(state.diagnosis.conclusion)
  local causes = tables.extend(tables.merge(conclusion.findings), conclusion.suspects)
  local is_blamed = tables.set(tables.flat_map(causes, tables.field("hosts")))
  local function is_explained(host)
    return is_blamed[host]
  end
  for _, measured in ipairs(evidence.measurements(state, conclusion.rounds)) do
    if not measured.value and not tables.any(measured.hosts, is_explained) then
      return { trial = measured.trial.id, message = evidence.why_none(measured.trial) }
    end
  end
end

---A link is avoided by leaving out either of its ends.
---@param finding DiagnosisFinding
---@return string[]
local function to_exclude(finding)
  return finding.kind == "link" and { finding.hosts[#finding.hosts] } or finding.hosts
end

---Groups may fail all over the cluster, so that no part stands out, and yet it is not well. One
---failure is put down to chance, and so is one in a hundred.
---@param kind GroupKind
---@return boolean
function M.often_fails(kind)
  return kind.failed > math.max(1, kind.groups / 100) or 2 * kind.failed >= math.max(1, kind.groups)
end

---@param folder Folder
---@param state State  of a diagnosis
---@return Diagnosis
function M.of(folder, state)
  local diagnosis = assert(state.diagnosis)
  local conclusion, findings, suspects = diagnosis.conclusion, {}, {}
  local why, example = tables.merge(diagnosis.unusable), evidence.example(state.trials)
  for _, host in ipairs(conclusion and conclusion.untested or {}) do
    why[host] = NEVER_WELL
  end
  for host, loss in pairs(diagnosis.lost) do
    why[host] = loss.why
  end
  if conclusion then
    findings, suspects = causes_of(state)
  end
  for _, finding in ipairs(findings) do
    why[finding.kind == "node" and finding.hosts[1] or ""] = nil
  end
  local is_complete = conclusion and not conclusion.stopped and example and not next(why)
  local kinds = conclusion and conclusion.kinds or {}
  local excluded = tables.extend(tables.flat_map(findings, to_exclude), tables.keys(diagnosis.lost))
  return {
    format = 1,
    run = folder.manifest.run,
    dir = folder.path,
    finished = conclusion ~= nil,
    ok = is_complete and #findings + #suspects == 0 and not tables.any(kinds, M.often_fails)
      or false,
    stopped = conclusion and conclusion.stopped,
    rounds = conclusion and conclusion.rounds or #diagnosis.rounds - 1,
    metric = diagnosis.metric,
    key = diagnosis.key or {},
    unit = example and example.unit,
    threshold = diagnosis.threshold,
    hosts = diagnosis.hosts,
    findings = array(findings),
    suspects = array(suspects),
    untested = array(tables.sorted_by(tables.keys(why), text.natural_key)),
    why_untested = why,
    exclude = text.hosts(tables.keys(tables.set(excluded))),
    kinds = array(kinds),
    unexplained_failure = conclusion and example and unexplained_failure(state),
    pairs_met = conclusion and conclusion.pairs_met or 0,
    pairs = #diagnosis.hosts * (#diagnosis.hosts - 1) // 2,
    missed_bounds = #tables.filter(state.trials, function(trial)
      return trial.status == "failed" and trial.verdict.reason == "expect"
    end),
  }
end

return M
