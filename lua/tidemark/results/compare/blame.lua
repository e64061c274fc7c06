-- Tells a bad node from a bad link, given the hosts and pairs that did badly.
local tables = require "tidemark.util.tables"

local M = {}

---@class HostHealth  of one host or pair, over all its metrics
---@field hosts string[]
---@field is_bad? boolean
---@field worst? ComparisonRow  the row in which it did worst
---@field doubt? ComparisonRow  the greatest difference that is not surely a loss
---@field message? string  of a trial, if all its trials failed

---@class Suspect
---@field kind "node"|"link"|"pair"  "pair" if either end or the link could be at fault
---@field hosts string[]
---@field explains HostHealth[]  the hosts and pairs that did badly because of it

local is_bad = tables.field("is_bad")

---@param pairings HostHealth[]
---@param bad_hosts table<string, any>
---@return HostHealth[] pairings  that have no bad host
local function apart_from(pairings, bad_hosts)
  return tables.filter(pairings, function(pairing)
    return not bad_hosts[pairing.hosts[1]] and not bad_hosts[pairing.hosts[2]]
  end)
end

---A host is at fault if it does badly with at least two partners, and with most of its partners
---that are not at fault themselves.
---@param by_host table<string, HostHealth[]>
---@param bad_hosts table<string, any>
---@return string? host  the one that explains the most
local function likeliest(by_host, bad_hosts)
  local chosen, most = nil, 0
  for host, own in tables.sorted_pairs(by_host) do
    local open = apart_from(own, bad_hosts)
    local bad = #tables.filter(open, is_bad)
    if bad > most and 2 * bad > #open and #tables.filter(own, is_bad) >= 2 then
      chosen, most = host, bad
    end
  end
  return chosen
end

---@param pairings HostHealth[]
local function has_good_one(pairings)
  return tables.any(pairings, function(pairing)
    return not pairing.is_bad and not pairing.doubt
  end)
end

---@param healths HostHealth[]
---@return Suspect[] suspects  nodes first
function M.assign(healths)
  local pairings, by_host, bad_hosts = {}, {}, {}
  for _, health in ipairs(healths) do
    if #health.hosts == 2 then
      table.insert(pairings, health)
      for _, host in ipairs(health.hosts) do
        by_host[host] = tables.extend(by_host[host] or {}, { health })
      end
    elseif health.is_bad then
      bad_hosts[health.hosts[1]] = { health }
    end
  end
  local found = likeliest(by_host, bad_hosts)
  while found do
    bad_hosts[found] = {}
    found = likeliest(by_host, bad_hosts)
  end

  local suspects = {}
  for host, own in tables.sorted_pairs(bad_hosts) do
    tables.extend(own, tables.filter(by_host[host] or {}, is_bad))
    table.insert(suspects, { kind = "node", hosts = { host }, explains = own })
  end
  for _, pairing in ipairs(tables.filter(apart_from(pairings, bad_hosts), is_bad)) do
    local hosts = pairing.hosts
    local is_link = has_good_one(by_host[hosts[1]]) and has_good_one(by_host[hosts[2]])
    local kind = is_link and "link" or "pair"
    table.insert(suspects, { kind = kind, hosts = hosts, explains = { pairing } })
  end
  return suspects
end

return M
