-- Rows × node variants × parameters × pinned hosts.
local axes = require "tidemark.plan.axes"
local hardware = require "tidemark.backend.slurm.hardware"
local overrides = require "tidemark.plan.overrides"
local points = require "tidemark.plan.point"
local tables = require "tidemark.util.tables"
local variants = require "tidemark.plan.variants"

local M = {}

---@class Block  points that differ only in parameters and hosts
---@field variant Variant
---@field params table<string, Setting>

---@param recipe Recipe
---@param site Site
---@param options PlanOptions
---@return Block[] blocks
---@return table<string, true> declared  the names of all parameters
function M.blocks(recipe, site, options)
  local blocks, declared = {}, {}
  for _, variant in ipairs(variants.of(recipe, site, options.resources or {})) do
    blocks[#blocks + 1] = { variant = variant, params = tables.merge(variant.params) }
    for name in pairs(variant.params) do
      declared[name] = true
    end
  end
  local changes = options.params or {}
  overrides.declare(changes, recipe, declared)
  local size = 0
  for _, block in ipairs(blocks) do
    overrides.apply(block.params, changes, declared)
    size = size + axes.count(block.params)
    axes.check_size(size, block.variant.place)
  end
  return blocks, declared
end

---With no cluster in reach, the listed hosts are taken at their word.
local function presumed_node(name)
  return { name = name, usable = true }
end

---A host that was asked for by name is never left out in silence.
local function add_misfits(pins, point, nodes)
  local accounted = tables.set(tables.map(nodes, tables.field("name")))
  local excluded = tables.set(point.wanted.exclude or {})
  for _, name in ipairs(point.wanted.nodelist or {}) do
    if not accounted[name] and not excluded[name] then
      pins[#pins + 1] = { hosts = { name }, skip = name .. " does not fit this entry" }
    end
  end
end

---@param point Point
---@param combinations number  of parameters, each of which gets such pins
---@return Pin[]
local function pins_of(point, combinations)
  local variant = point.variant
  local size = variant.pairs and 2 or 1
  if (point.wanted.count or size) ~= size then
    variant.resources.count.place:fail("each and pairs set the count themselves; remove it")
  end
  local nodes = point:as_far_as_known(point.candidates, point)
  if not nodes and not point.wanted.nodelist then
    return { {} }
  elseif not nodes then
    nodes = tables.map(point.wanted.nodelist, presumed_node)
  elseif #nodes == 0 then
    variant.place:fail("no node of the cluster fits this entry, so the matrix is empty")
  end
  local most_pins = variant.pairs == "all" and #nodes * (#nodes - 1) / 2 or #nodes
  axes.check_size(most_pins * combinations, variant.place)
  local pins = hardware.pins(nodes, variant.pairs, point.wanted.reservation)
  add_misfits(pins, point, nodes)
  return pins
end

---@param block Block
---@param surroundings Surroundings
---@param visit fun(point: Point)
function M.each_point(block, surroundings, visit)
  local given, derived = {}, {}
  for name, setting in pairs(block.params) do
    if type(setting.value) == "function" then
      derived[name] = setting
    else
      given[name] = setting
    end
  end
  local variant = block.variant
  local combinations = axes.count(given)
  axes.each(given, variant.place, function(combination)
    local point = points.new(surroundings, variant, combination, derived)
    if variant.each or variant.pairs then
      for _, pin in ipairs(pins_of(point, combinations)) do
        visit(point:fresh(pin))
      end
    else
      visit(point)
    end
  end)
end

return M
