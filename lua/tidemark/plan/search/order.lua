-- The order in which a search takes its candidates before it knows any reward.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"

local M = {}

local MOST_INITIAL, FEWEST_INITIAL = 10, 3

---The order comes from a hash, so that a seed means the same in every release, and so that a point
---that is added to the matrix does not change the order of the others.
---@param candidates Candidate[]
---@param seed integer
---@return Candidate[]
local function shuffled(candidates, seed)
  local by_hash = {}
  for _, candidate in ipairs(candidates) do
    by_hash[core.system.sha256(("%d %s"):format(seed, candidate.id))] = candidate
  end
  return tables.map(tables.keys(by_hash), function(hash)
    return by_hash[hash]
  end)
end

---Candidates with equal predictions keep their order, and those without one come last.
---@param candidates Candidate[]
---@return Candidate[]
local function by_prediction(candidates)
  return tables.sorted_by(candidates, function(candidate)
    return -(candidate.predicted_reward or -math.huge)
  end)
end

local function first(list, count)
  return table.move(list, 1, math.min(count, #list), 1, {})
end

---@param steps integer
---@return integer count  of the steps that `bayes` takes without a model
function M.initial_steps(steps)
  return math.min(steps, MOST_INITIAL, math.max(FEWEST_INITIAL, steps // 3))
end

---@param candidates Candidate[]  in the order of the matrix
---@param method "grid"|"random"|"bayes"
---@param steps integer
---@param seed integer
---@return Candidate[] ordered  those that are taken; for `bayes`, all that could be
function M.of(candidates, method, steps, seed)
  if method == "grid" then
    return first(by_prediction(candidates), steps)
  end
  local drawn = shuffled(candidates, seed)
  if method == "random" then
    return by_prediction(first(drawn, steps))
  end
  -- The other half of the initial steps stays random, in case the predictions mislead.
  local favoured = first(by_prediction(drawn), (M.initial_steps(steps) + 1) // 2)
  return tables.extend(favoured, tables.without(drawn, favoured))
end

return M
