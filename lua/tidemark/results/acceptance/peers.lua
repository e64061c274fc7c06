-- Holds the records of a check's points to those of their peers, and has their figures compared.
local figures = require "tidemark.results.acceptance.figures"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local worsen = require("tidemark.results.acceptance.status").worsen

local M = {}

---@param finding CheckFinding
---@return table<string, string> records  of its first host
local function records_of(finding)
  local last = finding.trials[#finding.trials]
  return (last.hardware[1] or {}).record or {}
end

---@param finding CheckFinding
---@param name string
---@return NodeValue? value  nil if its command failed
local function recorded(finding, name)
  local lines = text.trim(records_of(finding)[name] or "")
  if lines ~= "" and not lines:find("%(exit code %d+%)$") then
    local value = text.printable((lines:gsub("%s*\n%s*", ", ")))
    return { metric = name, key = {}, hosts = finding.hosts, value = value, basis = "none" }
  end
end

---If no text is more common than all others, nothing tells which nodes are right.
---@param findings CheckFinding[]  of single nodes
---@param name string
local function compare_record(findings, name)
  local values = {}
  for _, finding in ipairs(findings) do
    values[finding] = recorded(finding, name)
    worsen(finding, values[finding] and "passed" or "untested", name .. " could not be read")
  end
  local kinds = tables.group(
    tables.filter(findings, function(finding)
      return values[finding]
    end),
    function(finding)
      return values[finding].value
    end
  )
  kinds = tables.sorted_by(kinds, function(kind)
    return -#kind
  end)
  for rank, kind in ipairs(kinds) do
    local others = rank == 1 and kinds[2] and #kinds[2] == #kind and kinds[2] or kinds[1]
    local status = others == kind and "passed" or #others == #kind and "untested" or "faulty"
    local form = status == "faulty" and "%s is %s against %s on its peers"
      or "%s is %s, but %s on as many peers, so either may be wrong"
    for _, finding in ipairs(kind) do
      local value = values[finding]
      value.status = status
      if kinds[2] or kind[2] then
        value.peers, value.basis = values[others[1]].value, "peers"
      end
      table.insert(finding.values, value)
      worsen(finding, status, form:format(name, value.value, value.peers), true)
    end
  end
end

---Only the models count, so that a node that has lost a GPU stays among its peers.
---@param finding CheckFinding
---@return string
local function models_of(finding)
  local models = {}
  for _, host in ipairs(finding.trials[#finding.trials].hardware) do
    models = tables.merge(models, tables.set(host.gpus or { host.cpu }))
  end
  return text.canonical(models)
end

---A misspelt name would compare nothing, and every node would pass. Some names may be absent, as
---that of a link which this hardware lacks.
---@param findings CheckFinding[]
---@param names string[]
local function refuse_unknown_names(findings, names)
  local is_wanted = tables.set(names)
  for _, finding in ipairs(names[1] and findings or {}) do
    local has_one = tables.any(finding.values, function(value)
      return is_wanted[value.metric] and (value.better or type(value.value) == "string")
    end)
    local message = "it has no record, or metric with `better`, called " .. names[1]
    worsen(finding, has_one and "passed" or "untested", message)
  end
end

---@param findings CheckFinding[]  of one work; they gain values, and may get a worse status
---@param rules AcceptanceRules
function M.compare(findings, rules)
  local measured = tables.filter(findings, function(finding)
    return finding.values[1]
  end)
  local single = tables.filter(findings, function(finding)
    return #finding.hosts == 1 and finding.trials[1].status ~= "skipped"
  end)
  local names = {}
  for _, finding in ipairs(single) do
    names = tables.merge(names, records_of(finding))
  end
  for _, name in ipairs(rules.compare or tables.keys(names)) do
    if names[name] then
      compare_record(single, name)
    end
  end
  for _, alike in ipairs(tables.group(measured, models_of)) do
    figures.compare(alike, rules)
  end
  refuse_unknown_names(findings, rules.compare or {})
end

return M
