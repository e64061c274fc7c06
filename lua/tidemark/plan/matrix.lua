-- The matrix is the product of rows, node entries, parameters and pinned hosts.
local axes = require "tidemark.plan.axes"
local hardware = require "tidemark.backend.slurm.hardware"
local renderers = require "tidemark.plan.renderer"
local tables = require "tidemark.util.tables"

local M = {}

---@class Point  one combination of the matrix; it never changes
---@field variant Variant
---@field given table<string, any>  its parameters, without the derived ones
---@field pin? Pin

---A host that was asked for by name is never left out in silence.
local function add_unfit_hosts(pins, wanted, nodes)
  local fits = tables.set(tables.map(nodes, tables.field("name")))
  local excluded = tables.set(wanted.exclude or {})
  for _, name in ipairs(wanted.nodelist or {}) do
    if not fits[name] and not excluded[name] then
      pins[#pins + 1] = { hosts = { name }, skip = name .. " does not fit this entry" }
    end
  end
end

---@param renderer Renderer  of a point that has no pin yet
---@param combinations number  of parameters, each of which gets such pins
---@return Pin[]
local function pins_of(renderer, combinations)
  local variant, wanted = renderer.point.variant, renderer:wanted()
  local size = variant.pairs and 2 or 1
  if (wanted.count or size) ~= size then
    variant.resources.count.place:fail("each and pairs set the count themselves; remove it")
  end
  local nodes = renderer:known_candidates()
  if not nodes and not wanted.nodelist then
    return { {} }
  elseif not nodes then
    -- With no cluster in reach, the listed hosts are assumed to exist and to be up.
    nodes = tables.map(wanted.nodelist, function(name)
      return { name = name, usable = true }
    end)
  elseif #nodes == 0 then
    variant.place:fail("no node of the cluster fits this entry, so the matrix is empty")
  end
  local most_pins = variant.pairs == "all" and #nodes * (#nodes - 1) / 2 or #nodes
  axes.check_size(most_pins * combinations, variant.place)
  local pins = hardware.pins(nodes, variant.pairs, wanted.reservation)
  add_unfit_hosts(pins, wanted, nodes)
  return pins
end

---@param context PlanContext
---@param variant Variant
---@param visit fun(point: Point)
function M.each_point(context, variant, visit)
  local settings = {}
  for name, setting in pairs(variant.params) do
    settings[name] = not variant.derived[name] and setting or nil
  end
  local combinations = axes.count(settings)
  axes.each(settings, variant.place, function(given)
    local point = { variant = variant, given = given }
    if not variant.each and not variant.pairs then
      return visit(point)
    end
    for _, pin in ipairs(pins_of(renderers.new(context, point), combinations)) do
      visit({ variant = variant, given = given, pin = pin })
    end
  end)
end

return M
