-- What results say of a point besides its summaries: its speed-up and its cost.
local core = require "tidemark.core"
local per_trial = require "tidemark.cost.per_trial"
local scaling = require "tidemark.results.scaling"

local M = {}

---@class PointResult: PointDescription, PointCosts
---@field run string
---@field metrics Summary[]
---@field unranked? string  the reason, if all its trials that have values are unranked
---@field scaling ScalingEntry[]

---@param samples SampleTable
---@param point integer
---@return PointCosts? costs  nil if its run has no prices
local function costs_of(samples, point)
  local id, first = samples:point_row(point)
  local overhead = samples.sources[samples.shared[first].run].costs.overheads[id]
  if overhead then
    local trials = samples:trials_of(point)
    for index, trial in ipairs(trials) do
      trials[index] = samples.shared[samples:trial_row(trial)]
    end
    return per_trial.of_point(overhead, trials)
  end
end

---@param samples SampleTable
---@return CostFields
function M.total_cost(samples)
  local parts = {}
  for point = 1, samples.size.points do
    parts[point] = costs_of(samples, point)
    if not parts[point] then
      return {}
    end
  end
  return per_trial.sum(parts)
end

---@param samples SampleTable  whose groups are its points
---@param index integer
---@return PointResult point  without `metrics`
function M.describe(samples, index)
  local point = samples:point(index)
  point.unranked = samples:unranked(index)
  point.scaling = scaling.of(samples)[index] or core.json.array({})
  for name, value in pairs(costs_of(samples, index) or {}) do
    point[name] = value
  end
  return point
end

return M
