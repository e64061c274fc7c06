-- Takes the points of the matrix one by one, and adds those that stay to the plan.
local identity = require "tidemark.plan.identity"
local labels = require "tidemark.plan.labels"
local problem = require "tidemark.util.problem"
local text = require "tidemark.util.text"

local M = {}

---@class PlannedPoint: PointDescription
---@field request? Request
---@field job? Job  absent if it is skipped or partial, and in a plan that is only viewed
---@field is_partial? boolean  only Slurm could complete it
---@field shares_allocation? boolean  as its job says
---@field build? integer
---@field inputs? PointInputs
---@field skip? string
---@field search? PointSearch
---@field metric_files? table<string, string>  where they depend on the point

---@class Planner
---@field points PlannedPoint[]
---@field selection Selection
---@field jobs JobMaker
---@field merges_twins boolean  a flag can make different entries equal
---@field by_id table<string, PlannedPoint>
local Planner = {}
Planner.__index = Planner

---@param selection Selection
---@param jobs JobMaker
---@param merges_twins boolean
---@return Planner
function M.new(selection, jobs, merges_twins)
  local planner = { selection = selection, jobs = jobs, merges_twins = merges_twins }
  planner.points, planner.by_id = {}, {}
  return setmetatable(planner, Planner)
end

---`where` comes first: it may be there to keep a point from functions that would refuse it.
---@return PlannedPoint?
local function plan_point(planner, point)
  local selection, jobs = planner.selection, planner.jobs
  if selection.may_drop and point:as_far_as_known(selection.drops, selection, point) then
    return nil
  end
  local id, nodes = identity.of(point)
  local planned = { id = id, nodes = nodes, params = point.given }
  if not point:as_far_as_known(jobs.complete, jobs, point, planned) then
    planned.is_partial = true
  end
  return planned
end

---@return PlannedPoint? planned  unless it is there already
local function register(planner, point, planned)
  local twin = planner.by_id[planned.id]
  if not twin then
    planner.by_id[planned.id] = planned
    planner.points[#planner.points + 1] = planned
    return planned
  elseif not planner.merges_twins or text.canonical(twin) ~= text.canonical(planned) then
    local fix = "remove a repeated value, or give each row and node entry its own label"
    local title = labels.title({ params = point.given, nodes = planned.nodes })
    point.variant.listed_at:fail("two points are the same (%s); %s", text.printable(title), fix)
  end
end

local function name_the_point(raised, point)
  if problem.is(raised) and raised.code == "EUSAGE" and next(point.given) then
    local params = text.printable(text.assignments(point.given))
    raised.message = ("%s\n  at the point %s"):format(raised.message, params)
  end
  return raised
end

---@param point Point
---@return PlannedPoint? planned  if it was added
function Planner:add(point)
  local ok, outcome = pcall(plan_point, self, point)
  if not ok then
    error(name_the_point(outcome, point), 0)
  end
  return outcome and register(self, point, outcome)
end

return M
