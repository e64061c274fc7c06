-- Tells which nodes and links explain the hosts, pairs and groups that did badly.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class HostFinding
---@field kind "node"|"link"|"pair"|"group"  the last two if any of their parts could be at fault
---@field hosts string[]
---@field partners string[]  with which a node did badly
---@field worst? ComparisonRow
---@field message? string  of a trial, where all failed

---@param a? ComparisonRow
---@param b? ComparisonRow
---@return ComparisonRow? row  with the greater change
function M.greater(a, b)
  if not a or not b then
    return a or b
  end
  return math.abs(b.change or math.huge) > math.abs(a.change or math.huge) and b or a
end

---@class HostHealth  of one host, pair or group, over all its metrics
---@field hosts string[]
---@field is_bad? boolean
---@field worst? ComparisonRow  the row in which it did worst
---@field doubt? ComparisonRow  the greatest difference that is not surely a loss
---@field message? string  of a trial, if all its trials failed

local is_bad = tables.field("is_bad")

---@param health HostHealth
local function size_of(health)
  return #health.hosts
end

---@param health HostHealth
local function is_good(health)
  return not health.is_bad and not health.doubt
end

---@param health HostHealth
---@param bad_hosts table<string, any>
function M.has_any(health, bad_hosts)
  return tables.any(health.hosts, function(host)
    return bad_hosts[host]
  end)
end

---@param groups HostHealth[]
---@param bad_hosts table<string, any>
---@return HostHealth[] groups  that have no bad host
local function apart_from(groups, bad_hosts)
  return tables.filter(groups, function(group)
    return not M.has_any(group, bad_hosts)
  end)
end

---A fault may show at one size and not at another, so each size is evidence by itself.
---@param group HostHealth
---@param by_host table<string, HostHealth[]>
---@return string[] hosts  of it that do well in no group of its size
local function suspects_in(group, by_host)
  return tables.filter(group.hosts, function(host)
    return not tables.any(by_host[host], function(other)
      return is_good(other) and #other.hosts == #group.hosts
    end)
  end)
end

---A host is at fault if two bad groups of one size point at it, and most of those without another
---host at fault are bad. A pair points at both ends. A larger group has too many other hosts that
---could explain it, so it points at a host only if that is its sole suspect.
---@param by_host table<string, HostHealth[]>
---@param bad_hosts table<string, any>
---@param sole_suspect table<HostHealth, string|false>
---@return string? host  the one that explains the most
local function likeliest_bad_host(by_host, bad_hosts, sole_suspect)
  local chosen, most = nil, 0
  for host, all in tables.sorted_pairs(by_host) do
    local function points_at_host(group)
      return group.is_bad and (#group.hosts == 2 or sole_suspect[group] == host)
    end
    for _, own in ipairs(tables.group(all, size_of)) do
      local open = tables.filter(apart_from(own, bad_hosts), function(group)
        return not group.is_bad or points_at_host(group)
      end)
      local bad = #tables.filter(open, is_bad)
      if bad > most and 2 * bad > #open and #tables.filter(own, points_at_host) >= 2 then
        chosen, most = host, bad
      end
    end
  end
  return chosen
end

---@param group HostHealth
---@param by_host table<string, HostHealth[]>
---@return boolean  whether a smaller group within it is bad too, and so explains it
local function has_bad_part(group, by_host)
  local is_member = tables.set(group.hosts)
  return tables.any(group.hosts, function(host)
    return tables.any(by_host[host], function(other)
      return other.is_bad
        and #other.hosts < #group.hosts
        and tables.all(other.hosts, function(own)
          return is_member[own]
        end)
    end)
  end)
end

---@param list { hosts: string[] }[]
---@param except? string[]
---@return string[] hosts  sorted
function M.hosts_in(list, except)
  local hosts, excepted = {}, tables.set(except or {})
  for _, item in ipairs(list) do
    for _, host in ipairs(item.hosts) do
      hosts[host] = not excepted[host] or nil
    end
  end
  return core.json.array(tables.keys(hosts))
end

---@param kind "node"|"link"|"pair"|"group"
---@param hosts string[]
---@param affected HostHealth[]  the hosts and groups that did badly because of it
---@return HostFinding
local function new_finding(kind, hosts, affected)
  local finding = { kind = kind, hosts = hosts, partners = M.hosts_in(affected, hosts) }
  for _, health in ipairs(affected) do
    finding.worst = M.greater(finding.worst, health.worst)
    finding.message = finding.message or health.message
  end
  return finding
end

---@param group HostHealth
local function natural_order(group)
  return text.natural_key(table.concat(group.hosts, " "))
end

---@param healths HostHealth[]
---@return HostFinding[] findings  nodes first
function M.findings(healths)
  local groups, by_host, bad_hosts = {}, {}, {}
  for _, health in ipairs(healths) do
    if health.hosts[2] then
      table.insert(groups, health)
      for _, host in ipairs(health.hosts) do
        by_host[host] = tables.extend(by_host[host] or {}, { health })
      end
    elseif health.is_bad then
      bad_hosts[health.hosts[1]] = { health }
    end
  end
  local sole_suspect = tables.memo(function(group)
    local suspects = suspects_in(group, by_host)
    return #suspects == 1 and suspects[1]
  end)
  local found = likeliest_bad_host(by_host, bad_hosts, sole_suspect)
  while found do
    bad_hosts[found] = {}
    found = likeliest_bad_host(by_host, bad_hosts, sole_suspect)
  end

  local findings = {}
  for host, own in tables.sorted_pairs(bad_hosts) do
    tables.extend(own, tables.filter(by_host[host] or {}, is_bad))
    table.insert(findings, new_finding("node", { host }, own))
  end
  local unexplained = tables.filter(apart_from(groups, bad_hosts), is_bad)
  for _, group in ipairs(tables.sorted_by(unexplained, natural_order)) do
    if #group.hosts == 2 then
      local kind = suspects_in(group, by_host)[1] and "pair" or "link"
      table.insert(findings, new_finding(kind, group.hosts, { group }))
    elseif not has_bad_part(group, by_host) then
      table.insert(findings, new_finding("group", group.hosts, { group }))
    end
  end
  return findings
end

return M
