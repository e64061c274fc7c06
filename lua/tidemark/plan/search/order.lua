-- The order in which a search takes its candidates before it knows any reward.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"

local M = {}

local LONGEST_OPENING, SHORTEST_OPENING = 10, 3

---@class Candidate
---@field id string
---@field promise? number  the reward that `predict` expects

---A hash and not a generator: a seed then means the same in every release, and a point that is
---added to the matrix does not change the order of the others.
---@generic T: Candidate
---@param candidates T[]
---@param seed integer
---@return T[]
local function shuffled(candidates, seed)
  local by_lot = {}
  for _, candidate in ipairs(candidates) do
    by_lot[core.system.sha256(("%d %s"):format(seed, candidate.id))] = candidate
  end
  return tables.map(tables.keys(by_lot), function(lot)
    return by_lot[lot]
  end)
end

---Equals keep their order, and those without a promise come last.
---@generic T: Candidate
---@param candidates T[]
---@return T[]
local function by_promise(candidates)
  local sorted, position = tables.extend({}, candidates), {}
  for index, candidate in ipairs(candidates) do
    position[candidate] = index
  end
  table.sort(sorted, function(a, b)
    if a.promise == b.promise then
      return position[a] < position[b]
    end
    return (a.promise or -math.huge) > (b.promise or -math.huge)
  end)
  return sorted
end

local function first(list, count)
  return table.move(list, 1, math.min(count, #list), 1, {})
end

---@param steps integer
---@return integer count  of the steps that `bayes` takes without a model
function M.opening(steps)
  return math.min(steps, LONGEST_OPENING, math.max(SHORTEST_OPENING, steps // 3))
end

---@generic T: Candidate
---@param candidates T[]  in the order of the matrix
---@param method "grid"|"random"|"bayes"
---@param steps integer
---@param seed integer
---@return T[] ordered  those that are taken; for `bayes`, all that could be
function M.of(candidates, method, steps, seed)
  if method == "grid" then
    return first(by_promise(candidates), steps)
  end
  local drawn = shuffled(candidates, seed)
  if method == "random" then
    return by_promise(first(drawn, steps))
  end
  -- The other half of the opening stays random, in case the predictions mislead.
  local favoured = first(by_promise(drawn), (M.opening(steps) + 1) // 2)
  local is_favoured = tables.set(favoured)
  return tables.extend(
    favoured,
    tables.filter(drawn, function(candidate)
      return not is_favoured[candidate]
    end)
  )
end

return M
