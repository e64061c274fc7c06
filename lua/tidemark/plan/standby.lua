-- Gives a job to each point of `each = "node"` that is skipped because its node is out of service.
-- The point stays skipped, but `resume --failed` can then run it once the node is back.
local builds = require "tidemark.plan.builds"
local jobs = require "tidemark.plan.jobs"
local problem = require "tidemark.util.problem"
local renderers = require "tidemark.plan.renderer"
local tables = require "tidemark.util.tables"

local M = {}

---@class Standby
---@field point Point
---@field planned PlannedPoint
---@field outage? string  as in its ruling

---Slurm may not know the hardware of a node that is down, so a point that cannot be rendered gets
---no job. Nor does one that needs an image or a dataset of its own, which would have to be fetched.
---@param context PlanContext
---@param standby Standby
local function add_job(context, standby)
  local point, planned = standby.point, standby.planned
  local builds_before, assets = #context.builds, context.assets
  local usable = tables.merge(point, { pin = { hosts = point.pin.hosts } })
  local complete = { id = planned.id, nodes = planned.nodes }
  context.assets = tables.merge(assets)
  problem.attempt(jobs.complete, renderers.new(context, usable), complete, standby.outage)
  local is_kept = complete.job and #tables.keys(context.assets) == #tables.keys(assets)
  context.assets = assets

  local own_build = context.builds[builds_before + 1]
  if is_kept then
    for field, value in pairs(complete) do
      planned[field] = value
    end
  end
  if own_build and is_kept then
    own_build.skip = planned.skip
  else
    builds.drop_after(context, builds_before)
  end
end

---It is called after the other points are planned, since a build runs on its first point's node.
---@param context PlanContext
---@param skipped Standby[]
function M.add_jobs(context, skipped)
  for _, standby in ipairs(skipped) do
    add_job(context, standby)
  end
end

return M
