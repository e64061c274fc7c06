-- Decides which points are skipped before their jobs are rendered. The templates of such a point
-- may not make sense, so it is described only as far as they do.
local T = require "tidemark.recipe.types"
local cluster = require "tidemark.plan.cluster"
local common = require "tidemark.recipe.fields.common"
local identity = require "tidemark.plan.identity"
local problem = require "tidemark.util.problem"
local text = require "tidemark.util.text"

local M = {}

local REASON = common.not_empty(T.text, "the reason is empty; return nothing to run the point")
REASON.name = "the reason as text, or nothing"

---@param renderer Renderer
---@return string? reason
local function ask_recipe(renderer)
  local place = renderer.context.place:at("skip_if")
  local skip_if = renderer.context.recipe.skip_if
  local answer = skip_if and renderer:evaluate(skip_if, place)
  if answer then
    T.check(REASON, answer, place)
    return text.printable(text.trim(answer))
  end
end

---@param renderer Renderer
---@return Misfit?
local function misfit_of(renderer)
  local variant = renderer.point.variant
  if variant.must_fit or variant.in_library then
    -- Most plans have no such point, and all must start quickly.
    return require("tidemark.plan.fit").misfit(renderer)
  end
end

---@param renderer Renderer
---@return string? reason  why the point does not fit the cluster, if it is skipped for that
function M.misfit(renderer)
  local misfit = misfit_of(renderer)
  return misfit and not misfit.is_outage and misfit.says or nil
end

---An outage is what a run after a maintenance looks for, so it fails a point and does not skip it.
---A search chooses its points as it goes, and leaves their jobs to Slurm.
---@class Ruling  if it has neither field, the point gets a job that can run
---@field skip? string  why it gets no job
---@field outage? string  why its partition or its nodes cannot run its job now

---The cluster comes before `skip_if`, which could read no hardware where no node fits.
---@param renderer Renderer
---@return Ruling
local function judge(renderer)
  local misfit = misfit_of(renderer)
  if misfit and not misfit.is_outage then
    return { skip = misfit.says }
  end
  local outage = misfit and not renderer.context.recipe.search and misfit.says or nil
  return { skip = ask_recipe(renderer), outage = outage }
end

---@param renderer Renderer
---@return Ruling? ruling  nil if only Slurm could tell
function M.ruling(renderer)
  local variant, pin = renderer.point.variant, renderer.point.pin
  if variant.skip then
    return { skip = variant.skip }
  elseif pin and pin.skip and not pin.hosts then
    return { skip = pin.skip }
  elseif pin and pin.skip then
    -- A node that is out of service keeps its job for later only if it is sure to be wanted then.
    local ruling = problem.attempt(judge, renderer)
    return ruling and not ruling.skip and ruling or { skip = pin.skip }
  elseif not variant.is_provisional then
    return cluster.if_known(judge, renderer)
  end
end

---@param renderer Renderer
---@param reason string
---@return PlannedPoint
function M.skipped(renderer, reason)
  local given = renderer.point.given
  local id, nodes = identity.of(renderer, problem.attempt)
  for name in pairs(given) do
    -- No template is filled in, which must not look as if none used the parameter.
    renderer.context.used[name] = true
  end
  return {
    id = id,
    nodes = nodes,
    params = problem.attempt(renderer.params, renderer) or given,
    request = problem.attempt(renderer.request, renderer) or { partition = nodes.partition },
    skip = reason,
  }
end

return M
