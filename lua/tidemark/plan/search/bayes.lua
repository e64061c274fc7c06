-- Chooses the candidate that a Gaussian process expects to improve most on the best reward. The
-- choice depends only on its arguments, so a search that is resumed goes on as it would have.
local gaussian = require("tidemark.core").gaussian
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"

local M = {}

---Fitting takes the cube of this in time.
local MOST_OBSERVATIONS = 300

---Log-normal priors. They decide while there are few observations, which would fit anything.
local LENGTH = { typical = 0.6, doubt = 1, least = 0.05, most = 50 }
local UNORDERED_LENGTH = { typical = 2, doubt = 1, least = 0.2, most = 50 }
local QUIRKS = { typical = 0.05, doubt = 2.5, least = 1e-5, most = 100 }
local NOISE = { typical = 1e-3, doubt = 3, least = 1e-6, most = 1 }

---The steps of the fit, in units of each prior's doubt.
local STRIDES = { 0.8, 0.8, 0.4, 0.2 }

---@class SearchObservation
---@field place number[]
---@field reward? number  absent if the point failed

---@param observation SearchObservation
---@return number? reward  scaled so that no difference of two overflows
local function reward_of(observation)
  return observation.reward and observation.reward / 4
end

---The better half keeps its distances, and the worse half is drawn in: a few dreadful points
---would otherwise make all good ones look alike. A failure counts as the worst reward.
---@param observations SearchObservation[]
---@return number[]? values  nil while the rewards tell no points apart
local function values_of(observations)
  local rewards = tables.map(observations, reward_of)
  if #rewards == 0 then
    return nil
  end
  local best, middle, worst = stats.max(rewards), stats.median(rewards), stats.min(rewards)
  local unit = best > middle and best - middle or best - worst
  if unit == 0 and #rewards == #observations then
    return nil
  end
  local function value_of(reward)
    local lead = unit > 0 and (reward - middle) / unit or 0
    return lead >= 0 and lead or -math.log(1 - math.max(lead, -1e6))
  end
  local failure = math.min(value_of(worst), -1)
  return tables.map(observations, function(observation)
    return observation.reward and value_of(reward_of(observation)) or failure
  end)
end

---@param axes SearchAxis[]
---@param settings number[]  a length for each axis, then the quirks and the noise
---@return core.Kernel
local function kernel_of(axes, settings)
  local kernel = { quirks = settings[#axes + 1], noise = settings[#axes + 2] }
  for index, axis in ipairs(axes) do
    kernel[index] = { length = settings[index], ordered = axis.ordered }
  end
  return kernel
end

---Climbs towards the likeliest settings, one at a time.
---@param axes SearchAxis[]
---@param places number[][]
---@param values number[]
---@return core.Kernel
local function likeliest_kernel(axes, places, values)
  local priors = tables.map(axes, function(axis)
    return axis.ordered and LENGTH or UNORDERED_LENGTH
  end)
  tables.extend(priors, { QUIRKS, NOISE })
  local function merit_of(settings)
    local _, merit = gaussian.fit(kernel_of(axes, settings), places, values)
    merit = merit or -math.huge
    for index, prior in ipairs(priors) do
      merit = merit - (math.log(settings[index] / prior.typical) / prior.doubt) ^ 2 / 2
    end
    return merit
  end
  local settings = tables.map(priors, tables.field("typical"))
  local merit = merit_of(settings)
  local function try(index, stride)
    local prior = priors[index]
    local moved = settings[index] * math.exp(stride * prior.doubt)
    local changed = tables.merge(settings, { [index] = moved })
    local new_merit = moved >= prior.least and moved <= prior.most and merit_of(changed)
    if new_merit and new_merit > merit then
      settings, merit = changed, new_merit
      return true
    end
  end
  for _, stride in ipairs(STRIDES) do
    for index in ipairs(priors) do
      if not try(index, stride) then
        try(index, -stride)
      end
    end
  end
  return kernel_of(axes, settings)
end

---@param observations SearchObservation[]  oldest first
---@return SearchObservation[] kept  the best, and as many of the newest
local function thinned(observations)
  if #observations <= MOST_OBSERVATIONS then
    return observations
  end
  local rewards, half = tables.map(observations, tables.field("reward")), MOST_OBSERVATIONS // 2
  table.sort(rewards)
  local bar, kept = rewards[#rewards - half] or -math.huge, {}
  for index, observation in ipairs(observations) do
    local is_good = observation.reward and observation.reward > bar
    kept[#kept + 1] = (is_good or index > #observations - half) and observation or nil
  end
  return kept
end

---@param axes SearchAxis[]
---@param observations SearchObservation[]  oldest first
---@param in_flight number[][]  the places of points that are being measured
---@param candidates number[][]  the places of those that can be chosen
---@return integer? index  among the candidates; nil while there is nothing to go by
function M.choose(axes, observations, in_flight, candidates)
  observations = thinned(observations)
  local values = values_of(observations)
  if not values then
    return nil
  end
  local places = tables.map(observations, tables.field("place"))
  local kernel = likeliest_kernel(axes, places, values)
  local model = assert(gaussian.fit(kernel, places, values))
  if #in_flight > 0 then
    -- Taking the model at its word on those leaves nothing to learn beside them.
    for _, place in ipairs(in_flight) do
      places[#places + 1], values[#values + 1] = place, model:belief(place)
    end
    model = assert(gaussian.fit(kernel, places, values))
  end
  local bar, choice, most = stats.max(values), nil, -1
  for index, place in ipairs(candidates) do
    local mean, deviation = model:belief(place)
    local improvement = gaussian.improvement(mean, deviation, bar)
    if improvement > most then
      choice, most = index, improvement
    end
  end
  return choice
end

return M
