-- Finds the nodes and switches of an entry with `each`, `pairs` or `groups`, and gives its pins.
local cluster = require "tidemark.plan.cluster"
local pins_of = require("tidemark.plan.node_groups").pins
local problem = require "tidemark.util.problem"
local skips = require "tidemark.plan.skips"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local topologies = require "tidemark.plan.topology"

local M = {}

local NO_TOPOLOGY = "neither Slurm (scontrol show topology) nor the site names a switch for %s; "
  .. "give the site a function, as in topology = function(host) return host:sub(1, 5) end"

local name_of, is_skipped = tables.field("name"), tables.field("skip")

---A host that was asked for by name is never left out in silence.
local function add_unfit_hosts(pins, wanted, nodes)
  local fits = tables.set(tables.map(nodes, name_of))
  local excluded = tables.set(wanted.exclude or {})
  for _, name in ipairs(wanted.nodelist or {}) do
    if not fits[name] and not excluded[name] then
      pins[#pins + 1] = { hosts = { name }, skip = name .. " does not fit this entry" }
    end
  end
end

---@param renderer Renderer  of a point that has no pin yet
---@return table[]? nodes  that it is pinned to in turn; nil if only Slurm could tell
---@return string? misfit  why there are none, if the point is then skipped
local function nodes_to_pin(renderer)
  local variant, wanted = renderer.point.variant, renderer:wanted()
  local size = variant.groups or variant.pairs and 2 or 1
  if (wanted.count or size) ~= size then
    local cause = variant.groups and "groups sets the count itself"
      or "each and pairs set the count themselves"
    variant.resources.count.place:fail("%s; remove it", cause)
  end
  local nodes = renderer:known_candidates()
  if not nodes then
    -- With no cluster in reach, the listed hosts are assumed to exist and to be up.
    return wanted.nodelist
      and tables.map(wanted.nodelist, function(name)
        return { name = name, usable = true }
      end)
  elseif #nodes == 0 then
    local misfit = skips.misfit(renderer)
    if not misfit then
      variant.place:fail("no node of the cluster fits this entry, so the matrix is empty")
    end
    return nil, misfit
  end
  return nodes
end

---@param renderer Renderer  of a point that has no pin yet
---@return number pins  about how many it gets, without making them
function M.most(renderer)
  local variant, nodes = renderer.point.variant, nodes_to_pin(renderer)
  if not nodes then
    return 1
  end
  return variant.pairs == "all" and not variant.within and #nodes * (#nodes - 1) / 2 or #nodes
end

---Only the verdict on hosts needs the switches of other entries, so Slurm need not answer.
---@param renderer Renderer
---@param nodes core.Node[]
---@return Topology|false|nil topology  false if there is none; nil if only Slurm could tell
local function topology_of(renderer, nodes)
  local variant, hosts = renderer.point.variant, tables.map(nodes, name_of)
  local function ask()
    return topologies.of(renderer.context.cluster, hosts, renderer:wanted().partition) or false
  end
  if variant.within or variant.across or renderer.context.site.topology then
    return cluster.if_known(ask)
  end
  return problem.attempt(ask) or false
end

---@param nodes core.Node[]
---@param division Division
---@return string complaint
local function too_few(nodes, division)
  local size, usable = math.tointeger(division.groups) or 2, 0
  for _, pin in ipairs(pins_of(nodes, { reservation = division.reservation })) do
    usable = usable + (pin.skip and 0 or 1)
  end
  local lack = usable < size and ""
    or division.within and ", but no switch has that many of them"
    or ", but they are not spread over switches"
  local complaint = "a group needs %d nodes, and this entry has %d in service%s"
  return complaint:format(size, usable, lack)
end

---@param variant Variant
---@param nodes core.Node[]
---@param division Division
---@return Pin[]
local function divide(variant, nodes, division)
  local pins = pins_of(nodes, division)
  if not tables.all(pins, is_skipped) then
    return pins
  elseif variant.must_fit or variant.in_library then
    -- Skips alone would hide an outage, so each node gets its point, which then fails.
    local as_if_usable = tables.map(nodes, function(node)
      return tables.merge(node, { usable = node.usable or not node.is_hidden })
    end)
    return pins_of(as_if_usable, tables.merge(division, { reservation = "any" }))
  elseif variant.groups or variant.within or variant.across then
    variant.place:at(variant.groups and "groups" or "pairs"):fail("%s", too_few(nodes, division))
  end
  return pins
end

---@param renderer Renderer  of a point that has no pin yet
---@return Pin[]
function M.pins(renderer)
  local variant, wanted = renderer.point.variant, renderer:wanted()
  ---@type (integer|"all"|false)[]
  local sizes = variant.groups and tables.listed(variant.groups) or { false }
  local nodes, misfit = nodes_to_pin(renderer)
  local topology = nodes and not variant.each and topology_of(renderer, nodes)
  local field = variant.within and "within" or variant.across and "across"
  if nodes and field and topology == false then
    misfit = NO_TOPOLOGY:format(text.hosts(tables.map(nodes, name_of)))
    if not (variant.must_fit or variant.in_library) then
      variant.place:at(field):fail("%s", misfit)
    end
  end
  if not nodes or field and not topology then
    return tables.map(sizes, function(size)
      return { skip = misfit, groups = size or nil }
    end)
  end
  local pins = tables.flat_map(sizes, function(size)
    return divide(variant, nodes, {
      pairs = variant.pairs,
      groups = size or nil,
      within = variant.within,
      across = variant.across,
      topology = topology or nil --[[@as Topology?]],
      reservation = wanted.reservation,
    })
  end)
  add_unfit_hosts(pins, wanted, nodes)
  return pins
end

return M
