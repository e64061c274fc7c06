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
---@field span? integer  as its pin says
---@field script? string  the id of the point whose script it runs, if that is not its own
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
---@param selection? Selection
---@return PlannedPoint? planned  unless the point is dropped
---@return Standby? standby  if it is skipped only for the state of its node
local function plan_point(renderer, selection)
  if selection and selection.may_drop and is_dropped(renderer, selection) then
    return nil
  end
  local variant = renderer.point.variant
  local ruling = variant.may_skip and skips.ruling(renderer)
  if ruling and ruling.skip then
    return skips.skipped(renderer, ruling.skip)
  end
  local id, described = identity.of(renderer)
  local planned = { id = id, nodes = described, params = renderer.point.given }
  if variant.environment then
    planned.environment = variant.environment
  end
  local outage = ruling and ruling.outage or nil
  if ruling == nil or not cluster.if_known(jobs.complete, renderer, planned, outage) then
    planned.is_partial = true
  elseif outage and not planned.skip then
    planned.skip, planned.failure, planned.is_outage = outage, outage, true
  end
  if variant.each and renderer.point.pin.skip then
    return planned, { point = renderer.point, planned = planned, outage = outage }
  end
  return planned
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

---A plan that is only shown keeps no jobs, so both points are planned again to compare theirs.
---@param context PlanContext
---@param point Point
---@param other Point
---@return boolean
local function have_equal_jobs(context, point, other)
  local keeps_jobs = context.keeps_jobs
  context.keeps_jobs = true
  local spelled = tables.map({ point, other }, function(one)
    return text.canonical((plan_point(renderers.new(context, one))))
  end)
  context.keeps_jobs = keeps_jobs
  return spelled[1] == spelled[2]
end

---@param variant Variant
---@param planned PlannedPoint  that has no pin
---@return Point
local function point_of(variant, planned)
  local given = tables.merge(planned.params)
  for name in pairs(variant.derived) do
    given[name] = nil
  end
  return { variant = variant, given = given }
end

---@param points PlannedPoint[]  to which they are added
---@param context PlanContext
---@param variants Variant[]
---@param selection Selection
---@param search? Searcher
---@return Standby[] out_of_service
function M.add_all(points, context, variants, selection, search)
  -- For each id, one number holds the row of its point and the place of that point's variant.
  local first_of, rows, place, pinned, out_of_service = {}, 0, 0, {}, {}
  local function check_duplicate(point, planned, first)
    local row = first // #variants + 1
    local other = pinned[row] or point_of(variants[first % #variants + 1], points[row])
    -- A value that is added may be one that the run has already, perhaps as a default.
    local is_had = other.variant.addition ~= point.variant.addition
    if not (is_had or context.merges and have_equal_jobs(context, point, other)) then
      fail_as_duplicate(point, planned, points[row])
    end
  end
  local function add(point)
    local renderer = renderers.new(context, point)
    local ok, planned, standby = pcall(plan_point, renderer, selection)
    if not ok then
      fail_at_point(planned, point)
    end
    local id = planned and tonumber(planned.id, 16) --[[@as integer]]
    local earlier = first_of[id]
    if earlier then
      check_duplicate(point, planned, earlier)
    elseif planned then
      if point.variant.class then
        planned.class = point.variant.class
      end
      if point.pin then
        planned.span = point.pin.span
      end
      if context.coverage then
        context.coverage:add(planned, function()
          return renderer:scope()
        end)
      end
      first_of[id], rows = rows * #variants + place - 1, rows + 1
      points[rows] = planned
      if point.pin then
        pinned[rows] = point
      end
      if standby then
        table.insert(out_of_service, standby)
      end
    end
    if context.pairing then
      context.pairing:add(point, not earlier and planned or nil)
    end
    if search then
      search:add(renderer, not earlier and planned or nil)
    end
  end
  for index, variant in ipairs(variants) do
    place = index
    matrix.each_point(context, variant, add)
  end
  return out_of_service
end

return M
