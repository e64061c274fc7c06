-- Tells a bad node from a bad link, given which hosts and pairs did badly.
local tables = require "tidemark.util.tables"

local M = {}

---@class PinStanding  of one host or pair, over all that it measured
---@field hosts string[]
---@field is_bad? boolean
---@field is_doubtful? boolean

---@class Suspect
---@field kind "node"|"link"|"pair"  of a pair, it is not known which end or the link is at fault
---@field hosts string[]
---@field standings PinStanding[]  the bad ones that it explains

local is_bad = tables.field("is_bad")

---@param pairings PinStanding[]
---@param sick table<string, any>
---@return PinStanding[] pairings  with no sick host
local function apart_from(pairings, sick)
  return tables.filter(pairings, function(pairing)
    return not sick[pairing.hosts[1]] and not sick[pairing.hosts[2]]
  end)
end

---A host is at fault if it does badly with two partners or more, and with most of the sound ones.
---@param by_host table<string, PinStanding[]>
---@param sick table<string, any>
---@return string? host  the one that explains the most
local function likeliest(by_host, sick)
  local chosen, most = nil, 0
  for host, own in tables.sorted_pairs(by_host) do
    local open = apart_from(own, sick)
    local bad = #tables.filter(open, is_bad)
    if bad > most and 2 * bad > #open and #tables.filter(own, is_bad) >= 2 then
      chosen, most = host, bad
    end
  end
  return chosen
end

---@param pairings PinStanding[]
local function has_sound_one(pairings)
  for _, pairing in ipairs(pairings) do
    if not pairing.is_bad and not pairing.is_doubtful then
      return true
    end
  end
  return false
end

---@param standings PinStanding[]
---@return Suspect[] suspects  nodes first
function M.assign(standings)
  local pairings, by_host, sick = {}, {}, {}
  for _, standing in ipairs(standings) do
    if #standing.hosts == 2 then
      table.insert(pairings, standing)
      for _, host in ipairs(standing.hosts) do
        by_host[host] = tables.extend(by_host[host] or {}, { standing })
      end
    elseif standing.is_bad then
      sick[standing.hosts[1]] = { standing }
    end
  end
  local found = likeliest(by_host, sick)
  while found do
    sick[found] = {}
    found = likeliest(by_host, sick)
  end

  local suspects = {}
  for host, own in tables.sorted_pairs(sick) do
    tables.extend(own, tables.filter(by_host[host] or {}, is_bad))
    table.insert(suspects, { kind = "node", hosts = { host }, standings = own })
  end
  for _, pairing in ipairs(tables.filter(apart_from(pairings, sick), is_bad)) do
    local hosts = pairing.hosts
    local is_link = has_sound_one(by_host[hosts[1]]) and has_sound_one(by_host[hosts[2]])
    local kind = is_link and "link" or "pair"
    table.insert(suspects, { kind = kind, hosts = hosts, standings = { pairing } })
  end
  return suspects
end

return M
