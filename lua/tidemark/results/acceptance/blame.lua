-- Turns what the points of each check have found into a status for each node. A point of several
-- nodes does not say which of them was at fault, so the other points have to.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local worsen = require("tidemark.results.acceptance.status").worsen

local M = {}

---@param findings CheckFinding[]  of one work
---@return table<string, true> hosts  that have passed it
local function cleared_by(findings)
  return tables.set(tables.flat_map(findings, function(finding)
    return finding.status == "passed" and finding.hosts or {}
  end))
end

---@param finding CheckFinding
---@param cleared table<string, true>
---@return string[] hosts
local function suspects_of(finding, cleared)
  return tables.filter(finding.hosts, function(host)
    return not cleared[host]
  end)
end

---A node is at fault if it went wrong alone, or beside nodes that all did well with others.
---@param works CheckFinding[][]
---@return table<string, true> hosts
local function find_culprits(works)
  local culprits = {}
  for _, findings in ipairs(works) do
    local cleared = cleared_by(findings)
    for _, finding in ipairs(findings) do
      local suspects = finding.status == "faulty" and suspects_of(finding, cleared) or {}
      if #suspects == 1 then
        culprits[suspects[1]] = true
      end
    end
  end
  return culprits
end

---@param finding CheckFinding
---@param cleared table<string, true>
---@param culprits table<string, true>
---@return fun(host: string): CheckStatus?, string?  nil if other points tell more of the host
local function reading_of(finding, cleared, culprits)
  local hosts, message = finding.hosts, finding.message
  if #hosts == 1 or finding.status == "passed" then
    return function()
      return finding.status, message
    end
  end
  local suspects = suspects_of(finding, cleared)
  local blamed = tables.filter(suspects, function(host)
    return culprits[host]
  end)
  local is_blamed, all, names = tables.set(blamed), text.hosts(hosts), text.hosts(blamed)
  return function(host)
    local partner = hosts[1] == host and hosts[2] or hosts[1]
    if finding.status == "untested" then
      -- If all did well with others, the doubt is about their link.
      return not (cleared[host] and suspects[1]) and "untested" or nil, message
    elseif #hosts == 2 and #blamed ~= 1 then
      return "faulty", ("%s (with %s; either, or their link, may be why)"):format(message, partner)
    elseif is_blamed[host] then
      return "faulty", ("%s (%s)"):format(message, #hosts == 2 and "with " .. partner or all)
    elseif blamed[1] then
      return not cleared[host] and "untested" or nil, "it went wrong beside the faulty " .. names
    end
    local advice = "`tidemark diagnose` can find the cause"
    return "untested", ("%s (on %s, of which none stands out; %s)"):format(message, all, advice)
  end
end

---@param check Check
---@param culprits table<string, true>
---@return table<string, NodeCheck> by_host
local function judge_hosts(check, culprits)
  local by_host = {}
  for _, findings in ipairs(tables.group(check.findings, tables.field("work"))) do
    local cleared = cleared_by(findings)
    for _, finding in ipairs(findings) do
      local read = reading_of(finding, cleared, culprits)
      for _, host in ipairs(finding.hosts) do
        local status, message = read(host)
        if status then
          local own = by_host[host] or { name = check.name, status = "passed", values = {} }
          local before = own.status
          worsen(own, status, message)
          own.trials = own.status == before and own.trials or {}
          local evidence = status == own.status and finding.trials or {}
          tables.extend(own.trials, tables.map(evidence, tables.field("id")))
          tables.extend(own.values, finding.values)
          by_host[host] = own
        end
      end
    end
  end
  return by_host
end

---@param checks Check[]
---@return table<string, NodeCheck[]> by_host  with every check for every host that any of them has
function M.by_host(checks)
  local culprits = find_culprits(tables.flat_map(checks, function(check)
    return tables.group(check.findings, tables.field("work"))
  end))
  local judged, by_host = {}, {}
  for index, check in ipairs(checks) do
    judged[index] = judge_hosts(check, culprits)
    for host in pairs(judged[index]) do
      by_host[host] = {}
    end
  end
  for host, own in pairs(by_host) do
    for index, check in ipairs(checks) do
      own[index] = judged[index][host]
        or { name = check.name, status = "untested", message = check.absence }
      own[index].trials = core.json.array(own[index].trials or {})
      own[index].values = core.json.array(own[index].values or {})
    end
  end
  return by_host
end

return M
