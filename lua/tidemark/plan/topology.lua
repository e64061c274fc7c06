-- Tells which switches the nodes are under, as the site or else Slurm says.
local T = require "tidemark.recipe.types"
local sites = require "tidemark.recipe.site"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---The names of each host's switches, leaf first. The list is empty for a host under no switch, and
---is shorter than others where a branch of the tree is. A block counts as a switch.
---@alias Topology table<string, string[]>

local NAME = T.either(T.text, T.integer(0))
local NAMES = T.either(NAME, T.list(NAME, "a list of switches, leaf first"))

---@param site Site
---@param host string
---@return string[]
local function named_by_site(site, host)
  local place = sites.place(site):at("topology")
  local given = place:call(site.topology, host)
  if not given then
    return {}
  end
  T.check(NAMES, given, place:at(host))
  return tables.map(tables.listed(given), text.scalar)
end

---@param cluster Cluster
---@param hosts string[]
---@param partition? string  as a request has it; a partition may have a topology of its own
---@return Topology? topology  of those hosts; nil if none of them is under a switch
function M.of(cluster, hosts, partition)
  local known = not cluster.site.topology and cluster:switches(partition)
  local topology, has_switches = {}, false
  for _, host in ipairs(hosts) do
    topology[host] = known and (known[host] or {}) or named_by_site(cluster.site, host)
    has_switches = has_switches or topology[host][1] ~= nil
  end
  return has_switches and topology or nil
end

---@param topology Topology
---@param hosts string[]
---@return integer? span  1 if they share a leaf switch, 2 if they share the switch above that, and
---so on; one more than they have switches if they share none; nil if one is under no switch
function M.span(topology, hosts)
  local span, first = 1, topology[hosts[1]]
  for index = 2, #hosts do
    local own = topology[hosts[index]]
    if not (first[1] and own[1]) then
      return nil
    end
    -- Branches may differ in length, so the levels are matched from the top.
    local shared = 0
    while first[#first - shared] and first[#first - shared] == own[#own - shared] do
      shared = shared + 1
    end
    span = math.max(span, math.max(#first, #own) - shared + 1)
  end
  return span
end

return M
