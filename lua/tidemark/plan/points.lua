-- Plans each point of the matrix: it is dropped, skipped, or given an id and a job.
local cluster = require "tidemark.plan.cluster"
local identity = require "tidemark.plan.identity"
local jobs = require "tidemark.plan.jobs"
local labels = require "tidemark.plan.labels"
local matrix = require "tidemark.plan.matrix"
local problem = require "tidemark.util.problem"
local renderers = require "tidemark.plan.renderer"
local skips = require "tidemark.plan.skips"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class PlannedPoint: PointDescription
---@field environment? table<string, any>  its name and values
---@field request? Request
---@field class? string  of the site, if its node entry names one
---@field job? Job  absent if the point is partial or can never run, or the plan is only viewed
---@field is_partial? boolean  it needs a cluster that is out of reach
---@field shares_allocation? boolean  as its job says
---@field build? integer  its place in the plan's builds
---@field inputs? PointInputs
---@field skip? string  why it cannot run
---@field failure? string  the same, for an outage or a mistake in a library, which fail the run
---@field is_outage? boolean  it has a job, which `resume --failed` runs
---@field default_partition? string  the cluster's, if it is known that the job will go there
---@field expected_failure? string  why it is known to fail
---@field search? PointSearch
---@field metric_files? table<string, string>  those whose names depend on the point

---A condition may read what a skipped point lacks, such as the parameters of an unknown class.
---@param renderer Renderer
---@param selection Selection
---@return boolean?
local function is_dropped(renderer, selection)
  local drops, failure = problem.attempt(selection.drops, selection, renderer)
  if failure and failure.code ~= "EUNKNOWN" then
    local pin = renderer.point.pin or {}
    if
      not (renderer.point.variant.skip or pin.skip and not pin.hosts or skips.misfit(renderer))
    then
      error(failure, 0)
    end
  end
  return drops
end

---`where` comes first, since it may be there to keep a point from functions that would refuse it.
---@param renderer Renderer
---@param selection Selection
---@return PlannedPoint? planned  unless the point is dropped
---@return boolean? is_out_of_service  it is skipped only for the state of its node
local function plan_point(renderer, selection)
  if selection.may_drop and is_dropped(renderer, selection) then
    return nil
  end
  local variant = renderer.point.variant
  local reason = variant.may_skip and skips.reason(renderer)
  if reason then
    return skips.skipped(renderer, reason)
  end
  local id, described = identity.of(renderer)
  local planned = { id = id, nodes = described, params = renderer.point.given }
  if variant.environment then
    planned.environment = variant.environment
  end
  if reason == nil or not cluster.if_known(jobs.complete, renderer, planned) then
    planned.is_partial = true
  elseif variant.may_skip and not planned.skip then
    local outage = skips.outage(renderer)
    planned.skip, planned.failure, planned.is_outage = outage, outage, outage and true
  end
  return planned, variant.each and renderer.point.pin.skip ~= nil
end

local function fail_at_point(raised, point)
  local environment = point.variant.environment
  local axes = tables.merge(point.given, { environment = environment and environment.name })
  if problem.is(raised) and raised.code == "EUSAGE" and next(axes) then
    local params = text.printable(text.assignments(axes))
    raised.message = ("%s\n  at the point %s"):format(raised.message, params)
  end
  error(raised, 0)
end

local LABEL_HIDES_CLASS = "the label takes the place of the names of the classes %s and %s, so "
  .. "remove it; to name a toolchain, use environments"

local function fail_as_duplicate(point, planned, other)
  local fix = "remove a repeated value, or give each row and node entry its own label"
  if other.class and point.variant.class and other.class ~= point.variant.class then
    fix = LABEL_HIDES_CLASS:format(other.class, point.variant.class)
  end
  local title = labels.title({ params = point.given, nodes = planned.nodes })
  point.variant.listed_at:fail("two points are the same (%s); %s", text.printable(title), fix)
end

---@param points PlannedPoint[]  to which they are added
---@param context PlanContext
---@param variants Variant[]
---@param selection Selection
---@param search? Searcher
---@return { point: Point, planned: PlannedPoint }[] out_of_service  skipped for their nodes' state
function M.add_all(points, context, variants, selection, search)
  local by_id, addition_of, out_of_service = {}, {}, {}
  local function add(point)
    local renderer = renderers.new(context, point)
    local ok, planned, is_out_of_service = pcall(plan_point, renderer, selection)
    if not ok then
      fail_at_point(planned, point)
    end
    local duplicate = planned and by_id[planned.id]
    if planned and (duplicate or point.variant.class) then
      planned.class = (duplicate or point.variant).class
    end
    -- A value that is added may be one that the run has already, perhaps as a default.
    local is_had = duplicate and addition_of[duplicate.id] ~= point.variant.addition
    if
      duplicate
      and not is_had
      and not (context.merges and text.canonical(duplicate) == text.canonical(planned))
    then
      fail_as_duplicate(point, planned, duplicate)
    elseif planned and not duplicate then
      by_id[planned.id], points[#points + 1] = planned, planned
      if point.variant.addition then
        addition_of[planned.id] = point.variant.addition
      end
      if context.coverage then
        context.coverage:add(planned, function()
          return renderer:scope()
        end)
      end
      if is_out_of_service then
        table.insert(out_of_service, { point = point, planned = planned })
      end
    end
    if context.pairing then
      context.pairing:add(point, not duplicate and planned or nil)
    end
    if search then
      search:add(renderer, not duplicate and planned or nil)
    end
  end
  for _, variant in ipairs(variants) do
    matrix.each_point(context, variant, add)
  end
  return out_of_service
end

return M
