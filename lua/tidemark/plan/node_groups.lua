-- Divides the nodes of an entry into single nodes, pairs or groups. Each node ends up in one of
-- those, or in a skipped pin that says why it is in none.
local hardware = require "tidemark.backend.slurm.hardware"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Pin  the hosts that one point is pinned to
---@field hosts? string[]  absent if only Slurm could tell
---@field skip? string  why it cannot run
---@field span? integer  as in plan/topology.lua; 0 for one of `groups` whose switches are not known
---@field groups? integer|"all"  the size that it stands for, unless its hosts are such a group

---@class Division  with neither `pairs` nor `groups`, each node is alone
---@field pairs? "all"|"ring"|"disjoint"
---@field groups? integer|"all"
---@field within? "switch"
---@field across? "switch"
---@field topology? Topology  must be there for the last two
---@field reservation? string

---@class Member  a node that is being divided
---@field name string
---@field position integer  in the cluster's order
---@field leaf string  equal for the nodes of one leaf switch; empty if it is under none
---@field unusable? string  why
---@field uses integer  how many groups it is in so far

---Each returns rounds, which are lists of pairs. Only those of `all` and `disjoint` share no node.
---@type table<string, fun(members: Member[]): Member[][][]>
local PAIRINGS = {}

---The last node stays in its place while the others move round a circle, and opposite places meet.
---With an odd number of nodes, that place is empty.
function PAIRINGS.all(members)
  local rounds, circle = {}, #members - 1 + #members % 2
  for turn = 0, circle - 1 do
    local round = { members[circle + 1] and { members[turn + 1], members[circle + 1] } }
    for step = 1, circle // 2 do
      local first, second = (turn + step) % circle + 1, (turn - step) % circle + 1
      round[#round + 1] = { members[math.min(first, second)], members[math.max(first, second)] }
    end
    rounds[turn + 1] = round
  end
  return rounds
end

function PAIRINGS.ring(members)
  local ring = {}
  for first = 1, #members - 1 do
    ring[first] = { members[first], members[first + 1] }
  end
  ring[#ring + 1] = members[3] and { members[1], members[#members] }
  return { ring }
end

function PAIRINGS.disjoint(members)
  return { tables.filter(tables.chunks(members, 2), tables.field(2)) }
end

---@param member Member
local function is_usable(member)
  return not member.unusable
end

---@param members Member[]
local function spans_leaves(members)
  return tables.any(members, function(member)
    return member.leaf ~= members[1].leaf
  end)
end

---Takes each group's nodes from as many leaves as still have any, and from the fullest first.
---@param members Member[]
---@param size integer
---@return Member[][] groups  that share no node; one that has a single leaf is left a node short
local function spread(members, size)
  local leaves, groups = tables.group(members, tables.field("leaf")), {}
  while leaves[1] do
    local group = {}
    while leaves[1] and #group < size - ((leaves[2] or spans_leaves(group)) and 0 or 1) do
      local fullest_first = tables.sorted_by(leaves, function(leaf)
        return -#leaf, leaf[1].position
      end)
      for index = 1, math.min(#leaves, size - #group) do
        group[#group + 1] = table.remove(fullest_first[index], 1)
      end
      leaves = tables.filter(leaves, tables.field(1))
    end
    groups[#groups + 1] = group
  end
  return groups
end

---Adds the node that best keeps the group on its leaf, or spreads it. Of those it takes one that is
---in the fewest groups, so that the groups that overlap others can still run at the same time.
---@param group Member[]
---@param usable Member[]  with more nodes than the group
---@param is_across boolean
local function add_spare(group, usable, is_across)
  local is_in, has_leaf = tables.set(group), tables.set(tables.map(group, tables.field("leaf")))
  local best, best_cost = nil, math.maxinteger
  for _, member in ipairs(usable) do
    local is_wrong_leaf = (has_leaf[member.leaf] or false) == is_across
    local distance = math.abs(member.position - group[1].position)
    local cost = (is_wrong_leaf and 1 << 60 or 0) + (member.uses << 30) + distance
    if cost < best_cost and not is_in[member] then
      best, best_cost = member, cost
    end
  end
  group[#group + 1] = best
end

---@param group Member[]
local function count_use(group)
  for _, member in ipairs(group) do
    member.uses = member.uses + 1
  end
end

---The nodes that are out of service are divided too, and then replaced. So one drained node changes
---one group, and the others keep their ids.
---@param members Member[]
---@param wanted integer|"all"
---@param is_across boolean
---@return Member[][][] rounds  the groups that share no node, and then those with spare nodes
local function groups_of(members, wanted, is_across)
  local usable, whole, short = tables.filter(members, is_usable), {}, {}
  local size = wanted == "all" and math.max(#usable, 2) or math.tointeger(wanted) or 2
  if #usable < size or is_across and not spans_leaves(usable) then
    return {}
  end
  members = wanted == "all" and usable or members
  for _, given in ipairs((is_across and spread or tables.chunks)(members, size)) do
    local group = tables.filter(given, is_usable)
    table.insert(#group == size and whole or short, group)
    count_use(#group == size and group or {})
  end
  local filled = tables.filter(short, function(group)
    local is_needed = tables.any(group, function(member)
      return member.uses == 0
    end)
    while is_needed and #group < size do
      add_spare(group, usable, is_across)
    end
    count_use(is_needed and group or {})
    return is_needed
  end)
  return { whole, filled }
end

---@param members Member[]
---@param division Division
---@return Member[][] groups  round by round, so that neighbours in the list can run at once
local function divide(members, division)
  if division.within or division.across then
    members = tables.filter(members, function(member)
      return member.leaf ~= ""
    end)
  end
  local rounds = {}
  local parts = division.within and tables.group(members, tables.field("leaf")) or { members }
  for _, part in ipairs(parts) do
    local own = division.groups and groups_of(part, division.groups, division.across ~= nil)
      or PAIRINGS[division.pairs](tables.filter(part, is_usable))
    for index, round in ipairs(own) do
      round = division.across and tables.filter(round, spans_leaves) or round
      rounds[index] = tables.extend(rounds[index] or {}, round)
    end
  end
  return tables.flat_map(rounds, function(round)
    return round
  end)
end

---@param member Member  that is usable, and in no group
---@param division Division
---@return string
local function why_left_out(member, division)
  local size = math.tointeger(division.groups) or 2
  local lack = size == 2 and "has no partner" or ("has fewer than %d partners"):format(size - 1)
  if member.leaf == "" and (division.within or division.across) then
    return "is under no switch"
  elseif division.within then
    return ("%s under %s"):format(lack, text.printable(division.topology[member.name][1]))
  end
  return division.across and lack .. " across switches" or lack
end

local function by_position(a, b)
  return a.position < b.position
end

---@param nodes core.Node[]
---@param division Division
---@return Pin[] pins  those that are skipped come last, unless each node is alone
function M.pins(nodes, division)
  local topology, is_alone = division.topology, not (division.pairs or division.groups)
  local members, pins, is_covered, name_of = {}, {}, {}, tables.field("name")
  for position, node in ipairs(nodes) do
    -- A site may give the leaves of different racks one name.
    local leaf = topology and table.concat(topology[node.name], "\0") or ""
    local unusable = hardware.why_unusable(node, division.reservation)
    members[position] =
      { name = node.name, position = position, leaf = leaf, unusable = unusable, uses = 0 }
  end
  local span_of = topology and require("tidemark.plan.topology").span
  for index, group in ipairs(is_alone and {} or divide(members, division)) do
    table.sort(group, by_position)
    local hosts = tables.map(group, name_of)
    local span = topology and span_of and span_of(topology, hosts) or division.groups and 0
    pins[index] = { hosts = hosts, span = span }
    for _, member in ipairs(group) do
      is_covered[member] = true
    end
  end
  for _, member in ipairs(members) do
    if not is_covered[member] then
      local why = member.unusable or not is_alone and why_left_out(member, division)
      local skip = why and member.name .. " " .. why or nil
      pins[#pins + 1] = { hosts = { member.name }, skip = skip, groups = division.groups }
    end
  end
  return pins
end

return M
