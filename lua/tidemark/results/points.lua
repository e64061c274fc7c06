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
---@return CostFields? overhead  nil if its run has no prices
local function overhead_of(samples, point)
  local id, first = samples:point_row(point)
  return samples.sources[samples.shared[first].run].costs.overheads[id]
end

---@param samples SampleTable
---@param point integer
---@return PointCosts? costs  nil if its run has no prices
local function costs_of(samples, point)
  local overhead, ids, places, trials = overhead_of(samples, point), {}, {}, {}
  for index = 1, overhead and samples:ids_of(point, ids, places) or 0 do
    local common = samples.shared[places[index]]
    trials[index] = setmetatable({ cost = samples:cost(common, ids[index]) }, { __index = common })
  end
  return overhead and per_trial.of_point(overhead, trials)
end

---@param samples SampleTable
---@return CostFields total  the sum of the points' costs
function M.total_cost(samples)
  local total, ids, places = per_trial.nothing(), {}, {}
  for point = 1, samples.size.points do
    local overhead, own = overhead_of(samples, point), per_trial.nothing()
    if not overhead then
      return {}
    end
    for index = 1, samples:ids_of(point, ids, places) do
      per_trial.add(own, samples.shared[places[index]], samples.shares[ids[index]])
    end
    per_trial.add(total, per_trial.add(own, overhead))
  end
  return total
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
