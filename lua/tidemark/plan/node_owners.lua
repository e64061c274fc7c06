-- Gives each node to one of its partitions, so that an acceptance check tests it once, and beside
-- the nodes that are most like it.
local cluster = require "tidemark.plan.cluster"
local matrix = require "tidemark.plan.matrix"
local renderers = require "tidemark.plan.renderer"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class PartitionOffer
---@field variant Variant
---@field names string[]  of its nodes that fit
---@field is_open boolean  it takes the job
---@field is_uniform boolean  Slurm lists the same GPUs for all those nodes
---@field size integer  with the nodes that do not fit
---@field listed? string[]  the nodelist, if there is one

---@param context PlanContext
---@param variant Variant
---@param misfit_of fun(renderer: Renderer): Misfit?
---@return PartitionOffer
local function offer_of(context, variant, misfit_of)
  local given = matrix.first_given(variant)
  local renderer = renderers.new(context, { variant = variant, given = given })
  local wanted, where = renderer:wanted(), {}
  for _, name in ipairs({ "partition", "nodelist", "exclude", "constraint" }) do
    where[name] = wanted[name]
  end
  -- Where no node is left, a resource that reads the hardware has no value.
  local nodes = context.cluster:candidates(where)[1] and renderer:candidates() or {}
  -- A nodelist is here a choice of nodes, and not the size of one job.
  local unlisted = tables.merge(variant, { resources = tables.merge(variant.resources) })
  unlisted.resources.nodelist = nil
  local kinds = tables.group(nodes, function(node)
    return text.canonical(node.gpu_types or {})
  end)
  return {
    variant = variant,
    names = tables.map(nodes, tables.field("name")),
    is_open = not misfit_of(renderers.new(context, { variant = unlisted, given = given })),
    is_uniform = #kinds == 1,
    size = #context.cluster:candidates({ partition = variant.axes.partition }),
    listed = where.nodelist,
  }
end

---The largest partition comes first, unless it only joins partitions of different GPUs.
---@param offers PartitionOffer[]
---@return PartitionOffer[]
local function in_order(offers)
  local among_like = tables.set(tables.flat_map(offers, function(offer)
    return offer.is_open and offer.is_uniform and offer.names or {}
  end))
  return tables.sorted_by(offers, function(offer)
    local only_joins = not offer.is_uniform
      and tables.all(offer.names, function(name)
        return among_like[name]
      end)
    return offer.is_open and 0 or 1, only_joins and 1 or 0, -#offer.names, offer.size
  end)
end

---@param context PlanContext
---@param variants Variant[]  one for each partition
---@param misfit_of fun(renderer: Renderer): Misfit?
---@return Variant[] variants  that share no node
function M.divide(context, variants, misfit_of)
  local offers = tables.map(variants, function(variant)
    return cluster.if_known(offer_of, context, variant, misfit_of)
  end)
  if #offers < #variants then
    return variants
  end
  offers = in_order(offers)
  -- A node that was named and fits nowhere stays in a list, to be reported as not tested.
  local fitting, taken = tables.flat_map(offers, tables.field("names")), {}
  local unfit = tables.without(offers[1].listed or {}, fitting)
  local chosen = tables.map(offers, function(offer)
    local own, variant = tables.without(offer.names, taken), offer.variant
    tables.extend(taken, own)
    if own[1] and (offer.listed or #own < #offer.names) then
      local place = (variant.resources.nodelist or variant).place
      local nodelist = { value = text.hosts(tables.extend(own, unfit)), place = place }
      variant.resources.nodelist, variant.request, unfit = nodelist, nil, {}
    end
    return own[1] and variant
  end)
  return chosen[1] and chosen or { offers[1].variant }
end

return M
