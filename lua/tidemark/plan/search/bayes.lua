-- Chooses the candidate that a Gaussian process expects to improve most on the best reward. The
-- choice depends only on its arguments, so a search that is resumed goes on as it would have.
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"
local gaussian = require("tidemark.core").gaussian
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"

local M = {}

---The time for a fit grows with the cube of the number of observations.
local MOST_OBSERVATIONS = 300

---These log-normal priors decide while there are so few observations that anything would fit.
local LENGTH = { median = 0.6, sigma = 1, least = 0.05, most = 50 }
local UNORDERED_LENGTH = { median = 2, sigma = 1, least = 0.2, most = 50 }
local QUIRKS = { median = 0.05, sigma = 2.5, least = 1e-5, most = 100 }
local NOISE = { median = 1e-3, sigma = 3, least = 1e-6, most = 1 }

---The steps of the fit, in units of each prior's sigma.
local STEP_SIZES = { 0.8, 0.8, 0.4, 0.2 }

---@class SearchAxis
---@field name string
---@field ordered boolean  then its values lie evenly from 0 to 1; otherwise they are only numbered

---@param value any
---@return number? amount  of a number, or of text such as "0.5" or "64M"
local function amount_of(value)
  if type(value) == "string" then
    return tonumber(value) or units.size(value, 1)
  end
  return type(value) == "number" and value or nil
end

---Values are placed by their rank, so that 1, 2, 4 and 8 are evenly spaced, as their author meant.
---@param amounts table<string, number>  by level
---@return table<string, number> positions
local function spread(amounts)
  local sorted = tables.keys(tables.set(tables.map(tables.keys(amounts), function(level)
    return amounts[level]
  end)))
  local position_of, positions = {}, {}
  for rank, amount in ipairs(sorted) do
    position_of[amount] = (rank - 1) / math.max(1, #sorted - 1)
  end
  for level, amount in pairs(amounts) do
    positions[level] = position_of[amount]
  end
  return positions
end

---@param rows table<string, any>[]
---@param name string
---@return number[]? positions  by row; nil if all rows agree
---@return boolean? ordered
local function positions_on(rows, name)
  local levels, numbered, amounts, count, ordered = {}, {}, {}, 0, true
  for index, row in ipairs(rows) do
    local level = row[name] == nil and "" or text.canonical(row[name])
    if not numbered[level] then
      count = count + 1
      numbered[level], amounts[level] = count, amount_of(row[name])
      ordered = ordered and amounts[level] ~= nil
    end
    levels[index] = level
  end
  if count == 1 then
    return nil
  end
  local positions = ordered and spread(amounts) or numbered
  return tables.map(levels, function(level)
    return positions[level]
  end), ordered
end

---Gives each candidate a place: a number on every axis along which the candidates differ.
---@param rows table<string, any>[]  what tells each candidate from the others, by name
---@return SearchAxis[] axes
---@return number[][] places  by row
function M.places_of(rows)
  local names, axes, places = {}, {}, {}
  for index, row in ipairs(rows) do
    places[index] = {}
    for name in pairs(row) do
      names[name] = true
    end
  end
  for _, name in ipairs(tables.keys(names)) do
    local positions, ordered = positions_on(rows, name)
    axes[#axes + 1] = positions and { name = name, ordered = ordered }
    for index, position in ipairs(positions or {}) do
      places[index][#axes] = position
    end
  end
  return axes, places
end

---@class SearchObservation
---@field place number[]  on each axis
---@field reward? number  absent if the point failed

---@param observation SearchObservation
---@return number? reward  scaled so that no difference of two overflows
local function reward_of(observation)
  return observation.reward and observation.reward / 4
end

---Rewards above the median are scaled linearly and those below it logarithmically, since a few very
---bad points would otherwise make all good ones look alike. A failure counts as the worst reward.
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
    local excess = unit > 0 and (reward - middle) / unit or 0
    return excess >= 0 and excess or -math.log(1 - math.max(excess, -1e6))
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

---Finds likely settings for the kernel by hill climbing, one setting at a time.
---@param axes SearchAxis[]
---@param places number[][]
---@param values number[]
---@return core.Kernel
local function likeliest_kernel(axes, places, values)
  local priors = tables.map(axes, function(axis)
    return axis.ordered and LENGTH or UNORDERED_LENGTH
  end)
  tables.extend(priors, { QUIRKS, NOISE })
  local function likelihood_of(settings)
    local _, likelihood = gaussian.fit(kernel_of(axes, settings), places, values)
    likelihood = likelihood or -math.huge
    for index, prior in ipairs(priors) do
      likelihood = likelihood - (math.log(settings[index] / prior.median) / prior.sigma) ^ 2 / 2
    end
    return likelihood
  end
  local settings = tables.map(priors, tables.field("median"))
  local likelihood = likelihood_of(settings)
  local function try(index, step)
    local prior = priors[index]
    local moved = settings[index] * math.exp(step * prior.sigma)
    local changed = tables.merge(settings, { [index] = moved })
    local new_likelihood = moved >= prior.least and moved <= prior.most and likelihood_of(changed)
    if new_likelihood and new_likelihood > likelihood then
      settings, likelihood = changed, new_likelihood
      return true
    end
  end
  for _, step in ipairs(STEP_SIZES) do
    for index in ipairs(priors) do
      if not try(index, step) then
        try(index, -step)
      end
    end
  end
  return kernel_of(axes, settings)
end

---@param observations SearchObservation[]  oldest first
---@return SearchObservation[] kept  the best, and as many of the newest
local function subsample(observations)
  if #observations <= MOST_OBSERVATIONS then
    return observations
  end
  local rewards, half = tables.map(observations, tables.field("reward")), MOST_OBSERVATIONS // 2
  table.sort(rewards)
  local threshold, kept = rewards[#rewards - half] or -math.huge, {}
  for index, observation in ipairs(observations) do
    local is_good = observation.reward and observation.reward > threshold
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
  observations = subsample(observations)
  local values = values_of(observations)
  if not values then
    return nil
  end
  local places = tables.map(observations, tables.field("place"))
  local kernel = likeliest_kernel(axes, places, values)
  local model = assert(gaussian.fit(kernel, places, values))
  if #in_flight > 0 then
    -- Points in flight get the model's own estimate, so that the next choice is not beside them.
    for _, place in ipairs(in_flight) do
      places[#places + 1], values[#values + 1] = place, model:belief(place)
    end
    model = assert(gaussian.fit(kernel, places, values))
  end
  local threshold, choice, most = stats.max(values), nil, -1
  for index, place in ipairs(candidates) do
    local mean, deviation = model:belief(place)
    local improvement = gaussian.improvement(mean, deviation, threshold)
    if improvement > most then
      choice, most = index, improvement
    end
  end
  return choice
end

return M
