-- The verdict on each node of a run whose recipes have `acceptance`. Only a node that has passed
-- every check is accepted, so whatever is unknown counts as not tested.
local blame = require "tidemark.results.acceptance.blame"
local core = require "tidemark.core"
local findings = require "tidemark.results.acceptance.findings"
local gc = require "tidemark.util.gc"
local results_of = require "tidemark.results"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local array = core.json.array

---@class NodeValue  a figure or a recorded text, and what it was judged against
---@field metric string  or the name of the record
---@field key table<string, any>
---@field unit? string
---@field better? string
---@field hosts string[]  that measured it together
---@field value number|string  of several trials, the median
---@field required? Required
---@field peers? number|string  what is usual among them
---@field basis "required"|"peers"|"none"
---@field status CheckStatus

---@class NodeCheck
---@field name string  the member's id
---@field status CheckStatus
---@field message? string
---@field trials integer[]  the ids of those that show this status
---@field values NodeValue[]

---@class NodeVerdict
---@field host string
---@field status "accepted"|"faulty"|"untested"
---@field message? string
---@field checks NodeCheck[]

---@class Acceptance
---@field ok boolean  the run has passed, and every node is accepted
---@field finished boolean
---@field counts { accepted: integer, faulty: integer, untested: integer }  of nodes
---@field exclude string  the faulty nodes, in Slurm's short form
---@field checks string[]
---@field notes string[]  on what the verdict rests on
---@field nodes NodeVerdict[]

---@class Check  a recipe with `acceptance`, and its trials
---@field name string
---@field rules AcceptanceRules
---@field findings CheckFinding[]  one for each point that has hosts
---@field absence string  why a node may have no trial

---A recipe that does not load may be a check, and no node must be accepted without it.
---@param results Results
---@param source ResultSource
---@param state State
---@return Check[]
local function checks_of(results, source, state)
  local measure = state.measure or source.manifest.measure
  local by_member = tables.group(results.trials, function(trial)
    return trial.member or ""
  end)
  return tables.map(by_member, function(trials)
    local member = trials[1].member
    local part = member and measure.members[member] or measure
    if not (part.acceptance or part.failure or trials[1].reason == "recipe") then
      return nil
    end
    local unplaced = tables.find(trials, function(trial)
      return not trial.nodes.hosts and trial.message
    end)
    return {
      name = member or source.manifest.name,
      rules = part.acceptance or {},
      findings = findings.of(trials, part, source, state),
      absence = unplaced and unplaced.message or "it has no trial on this node",
    }
  end)
end

---@param checks NodeCheck[]  that have one status
---@param total integer  how many checks there are
---@return string
local function summary_of(checks, total)
  local parts = tables.map(tables.group(checks, tables.field("message")), function(alike)
    local names = table.concat(tables.map(alike, tables.field("name")), ", ")
    return (#alike == total and total > 1 and "" or names .. ": ") .. alike[1].message
  end)
  return table.concat(parts, "; ")
end

---The node's own name is left out, so that nodes with the same trouble have the same message.
---@param host string
---@param checks NodeCheck[]
---@return NodeVerdict
local function verdict_on(host, checks)
  local own_name = "%f[%w_.=-]" .. host:gsub("%p", "%%%0") .. "%f[^%w_.-]"
  for _, check in ipairs(checks) do
    check.message = check.message and check.message:gsub(own_name, "this node")
  end
  local verdict = { host = host, status = "accepted", checks = array(checks) }
  for _, status in ipairs({ "untested", "faulty" }) do
    local found = tables.filter(checks, function(check)
      return check.status == status
    end)
    if found[1] then
      verdict.status, verdict.message = status, summary_of(found, #checks)
    end
  end
  return verdict
end

---@param basis string
---@return fun(check: Check): boolean
local function rests_on(basis)
  local function has_it(value)
    return value.basis == basis and type(value.value) == "number"
  end
  return function(check)
    return tables.any(check.findings, function(finding)
      return tables.any(finding.values, has_it)
    end)
  end
end

---@param check Check
local function fails_everywhere(check)
  return #check.findings > 1
    and tables.all(check.findings, function(finding)
      return finding.status == "faulty" and not finding.values[1]
    end)
end

---@param field string  of a finding
---@return fun(check: Check): string?  where the check has passed although that is set
local function passed_with(field)
  return function(check)
    local hosts = tables.flat_map(check.findings, function(finding)
      return finding.status == "passed" and finding[field] and finding.hosts or nil
    end)
    return hosts[1]
      and "on " .. text.hosts(tables.sorted_by(tables.keys(tables.set(hosts)), text.natural_key))
  end
end

---@param check Check
---@return string? words  for the greatest loss that has passed as noise
local function excused_loss(check)
  local losses = tables.map(check.findings, tables.field("excused"))
  return losses[1] and ("(down to %.1f%% worse)"):format(100 * core.stats.max(losses))
end

---@param check Check
---@return string? words  for the names in `compare` that no node has
local function absent_names(check)
  local has = {}
  for _, finding in ipairs(check.rules.compare and check.findings or {}) do
    for _, value in ipairs(finding.values) do
      has[value.metric] = true
    end
  end
  local absent = tables.without(check.rules.compare or {}, tables.keys(has))
  return next(has) and absent[1] and ("(%s)"):format(table.concat(absent, ", "))
end

---A note lists the checks that its test holds for, each with the words that the test returns.
local NOTES = {
  { rests_on("peers"), "judged only against peers, since no figure is required" },
  { rests_on("none"), "measured but not judged, with no required figure and no peer" },
  { excused_loss, "passed beyond the threshold, since the figures of all nodes scatter that much" },
  { fails_everywhere, "failed wherever it ran, so look at the software first" },
  { passed_with("was_repeated"), "passed only when it was tried again" },
  { passed_with("is_unwatched"), "heat could have gone unseen, since telemetry has a gap" },
  { absent_names, "not compared, since no node has it" },
}

---@param checks Check[]
---@return string[]
local function notes_on(checks)
  return tables.map(NOTES, function(note)
    local names = tables.map(checks, function(check)
      local words = note[1](check)
      return words == true and check.name or words and check.name .. " " .. words or nil
    end)
    return names[1] and ("%s: %s"):format(note[2], table.concat(names, ", "))
  end)
end

---@param results Results  of one whole run
---@param state State  that they were made from
---@return Acceptance
function M.of(results, state)
  local _ <close> = gc.relaxed()
  local source = results_of.source(results, assert(results.run))
  local checks = checks_of(results, source, state)
  local by_host = blame.by_host(checks)
  local counts, faulty = { accepted = 0, faulty = 0, untested = 0 }, {}
  local nodes = tables.map(tables.sorted_by(tables.keys(by_host), text.natural_key), function(host)
    local verdict = verdict_on(host, by_host[host])
    counts[verdict.status] = counts[verdict.status] + 1
    faulty[#faulty + 1] = verdict.status == "faulty" and host or nil
    return verdict
  end)
  return {
    ok = source.status.ok and #nodes > 0 and counts.accepted == #nodes,
    finished = source.status.finished,
    counts = counts,
    exclude = text.hosts(faulty),
    checks = array(tables.map(checks, tables.field("name"))),
    notes = array(notes_on(checks)),
    nodes = array(nodes),
  }
end

---A trial can pass although its node does not, as when it is slower than its peers.
---@param acceptance Acceptance
---@return table<integer, NodeCheck> checks  that a node has not passed, by the trials that show it
function M.troubles(acceptance)
  local by_trial = {}
  for _, check in ipairs(tables.flat_map(acceptance.nodes, tables.field("checks"))) do
    for _, id in ipairs(check.status ~= "passed" and check.trials or {}) do
      by_trial[id] = (by_trial[id] or {}).status == "faulty" and by_trial[id] or check
    end
  end
  return by_trial
end

return M
