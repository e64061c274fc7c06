-- Tells why a request does not fit the cluster. What cannot be known counts as fitting, so such a
-- point runs, and fails if Slurm refuses it.
local cluster = require "tidemark.plan.cluster"
local hardware = require "tidemark.backend.slurm.hardware"
local node_needs = require "tidemark.backend.slurm.node_needs"
local problem = require "tidemark.util.problem"
local render = require "tidemark.recipe.render"
local request = require "tidemark.recipe.request"
local sites = require "tidemark.recipe.site"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Misfit
---@field says string
---@field field? string  the resource that is to blame
---@field is_outage? boolean  it would fit, but its partition or its nodes are out of service
---@field is_unknown? boolean  the resource names something that does not exist

local ONLY_IN_SLURM = { "partition", "constraint", "nodelist", "reservation" }

---@param renderer Renderer
---@param field? string
---@return Place? place  of the resource, if the site or a flag has set it and not the recipe
local function place_outside_recipe(renderer, field)
  local place = (renderer.point.variant.resources[field] or {}).place
  local of_site = place and place:shares_root(sites.place(renderer.context.site))
  return (of_site or place and place.label == "--resource") and place or nil
end

---A resource that reads the hardware has no value if no node has what the other resources ask for.
---Its error shows later if the point fits after all.
---@param renderer Renderer
---@return Request wanted  or else as much of it as chooses the nodes
---@return boolean is_whole
local function known_request(renderer)
  local whole = problem.attempt(renderer.request, renderer)
  return whole or problem.attempt(renderer.selectors, renderer) or {}, whole ~= nil
end

---Without Slurm, the site's partitions mean nothing, but a recipe that names one is about it.
---@param renderer Renderer
---@return Misfit?
local function misfit_without_slurm(renderer)
  local wanted = known_request(renderer)
  for _, field in ipairs(renderer.point.variant.in_library and ONLY_IN_SLURM or {}) do
    local is_named = wanted[field] and not (field == "nodelist" and renderer.point.pin)
    if is_named and not place_outside_recipe(renderer, field) then
      local backend = renderer.context.backend.name
      return { says = ("asks for a %s, and the %s backend has none"):format(field, backend) }
    end
  end
  local obstacle = renderer.context.backend.obstacle(wanted)
  if obstacle then
    return { says = obstacle }
  end
  local here = renderer.context.cluster:inventory().nodes
  local anywhere = tables.merge(wanted, { constraint = false })
  local lack = #here == 1 and node_needs.lack(anywhere, here, "this machine", true)
  return lack and { says = lack.says } or nil
end

---@param renderer Renderer
---@param wanted Request
---@param limits? LimitCheck
---@return Misfit?
local function lack_of_nodes(renderer, wanted, limits)
  local inventory = renderer.context.cluster:inventory()
  -- A submit plugin often picks the partition of a job that names none.
  local may_go_anywhere = not wanted.partition and limits and limits.facts().has_submit_plugin
  local partition = wanted.partition or not may_go_anywhere and inventory.default_partition
  local where =
    { partition = partition or "", nodelist = wanted.nodelist, exclude = wanted.exclude }
  local nodes, pin = hardware.candidates(inventory, where), renderer.point.pin
  if pin and pin.hosts then
    return node_needs.lack(wanted, nodes, table.concat(pin.hosts, " or "), true)
  end
  local title = partition and "the partition " .. partition or "the cluster"
  local narrowed = wanted.nodelist and ", within the nodelist,"
    or wanted.exclude and ", without those in exclude,"
  return node_needs.lack(wanted, nodes, title .. (narrowed or ""))
end

---@param renderer Renderer
---@return Misfit?
local function misfit_in_slurm(renderer)
  local wanted, is_whole = known_request(renderer)
  if request.flag_value(wanted, "--clusters") then
    return nil
  end
  local limits, variant = renderer.context.cluster:limits(), renderer.point.variant
  local closed = limits and limits.closed(wanted, variant.must_fit)
  if closed and not closed.is_outage then
    return closed
  elseif limits then
    -- A job that names no count gets one node, which may be below the partition's MinNodes.
    local count = wanted.count or wanted.partition and request.node_count(wanted)
    local says, field = limits.exceeded(tables.merge(wanted, { count = count }))
    if says then
      return { says = says, field = field }
    end
  end
  local needs_nodes = variant.must_fit or variant.each or variant.pairs or variant.groups
  needs_nodes = needs_nodes or not is_whole or node_needs.has_any(wanted)
  return needs_nodes and lack_of_nodes(renderer, wanted, limits) or closed
end

---What the user typed as a flag, or wrote in the site, is never passed over as a misfit of the
---recipe. It is refused here, or by Slurm, unless the entry says to run wherever it fits.
---@param renderer Renderer
---@return Misfit?
local function find_misfit(renderer)
  local has_slurm = renderer.context.backend.can.choose_nodes
  local misfit = cluster.if_known(has_slurm and misfit_in_slurm or misfit_without_slurm, renderer)
  local place = misfit and place_outside_recipe(renderer, misfit.field)
  if misfit and place and misfit.is_unknown then
    place:fail("%s", misfit.says)
  elseif misfit and (not place or renderer.point.variant.must_fit) then
    return tables.merge(misfit, { says = text.printable(misfit.says) })
  end
end

---@param renderer Renderer
---@return Misfit? misfit  nil if the point fits
function M.misfit(renderer)
  local variant = renderer.point.variant
  if variant.varies or renderer.point.pin then
    return find_misfit(renderer)
  elseif variant.misfit == nil then
    variant.misfit = find_misfit(renderer) or false
  end
  return variant.misfit or nil
end

---@param variant Variant
---@param name string
---@param place Place
---@return Variant
local function in_partition(variant, name, place)
  return tables.merge(variant, {
    resources = tables.merge(variant.resources, { partition = { value = name, place = place } }),
    axes = tables.merge(variant.axes, { partition = name }),
  })
end

---@param context PlanContext
---@param variant Variant
---@return Variant[]
local function partitions_of(context, variant)
  local given = variant.each_partition == "given" and variant.resources.partition
  if given and render.varies(given.value) then
    given.place:fail('with each = "partition", name the partitions in plain text')
  elseif given and given.value then
    return tables.map(text.split(text.scalar(given.value), ","), function(name)
      return in_partition(variant, name, given.place)
    end)
  end
  variant.resources.partition = nil
  if not context.backend.can.choose_nodes then
    return { variant }
  end
  -- The limits will be needed too, and the inventory then takes its partitions from them.
  context.cluster:limits()
  local inventory = cluster.if_known(context.cluster.inventory, context.cluster)
  variant.is_provisional = not inventory
  local variants = tables.map(inventory and inventory.partitions or {}, function(partition)
    return in_partition(variant, partition.name, variant.place)
  end)
  return variants[1] and variants or { variant }
end

---Gives each variant of `each = "partition"` a copy for every partition. They are not made with the
---others, since the backend is chosen by those.
---@param context PlanContext
---@param variants Variant[]
---@return Variant[]
function M.over_partitions(context, variants)
  return tables.flat_map(variants, function(variant)
    local copies = variant.each_partition and partitions_of(context, variant) or { variant }
    if copies[2] and context.recipe.acceptance then
      return require("tidemark.plan.node_owners").divide(context, copies, find_misfit)
    end
    return copies
  end)
end

return M
