-- A sweep's agent, metric and reward as a recipe's `search`.
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local writer = require "tidemark.recipe.lua.writer"

local M = {}

M.FIELDS = "agent agent_steps agent_metrics agent_reward_function agent_config"

---Only the first ships with CloudAI; the others are names for Tidemark's methods.
local METHODS = {
  grid_search = "grid",
  random = "random",
  random_search = "random",
  random_walker = "random",
  bayes = "bayes",
  bayesian = "bayes",
  bayesian_optimization = "bayes",
  bo = "bayes",
  bo_gp = "bayes",
}

local REWARDS = { inverse = "inverse", negative = "negative", identity = "identity" }

local CLOUDAI_SEED = 42

---@param node FileValue
---@param choices table<string, string>
local function chosen(node, choices)
  local name = node:text()
  if name and not choices[name] then
    node:fail("'%s' is not supported; %s", name, text.suggest(name, tables.keys(choices)))
  end
  return choices[name]
end

local function metric_of(test, metrics)
  local names = test:at("agent_metrics"):items()
  for index = 2, #names do
    chosen(names[index], metrics)
    names[index]:warn("is measured, but only the first metric decides the reward")
  end
  return names[1] and chosen(names[1], metrics) or metrics.default
end

---@param test FileValue
---@param metrics? table<string, string>  Tidemark's name for each that an agent may ask for
---@param is_swept boolean
---@return Written? search
function M.of(test, metrics, is_swept)
  if not is_swept or not metrics then
    local reason = is_swept and "this template has no metric" or "the test sweeps no list"
    for _, node in ipairs(test:only(M.FIELDS):entries()) do
      node:warn("has no effect, since %s", reason)
    end
    return nil
  end
  local method, steps = chosen(test:at("agent"), METHODS) or "grid", test:at("agent_steps")
  local is_grid, config = method == "grid", test:at("agent_config")
  if is_grid and steps:integer() then
    steps:warn("has no effect, since grid_search takes every point")
  end
  config:warn_of_others("random_seed", "start_action rewards")
  local metric = metric_of(test, metrics)
  -- Left to its default, a bandwidth would reward the slowest point.
  local default_reward = (metric:find("latency") or metric:find("time")) and "inverse" or "identity"
  return writer.record({
    { "method", method },
    { "steps", not is_grid and (steps:integer(1) or 1) or nil },
    { "seed", not is_grid and (config:at("random_seed"):integer(0) or CLOUDAI_SEED) or nil },
    { "metric", metric },
    { "reduce", "mean" },
    { "reward", chosen(test:at("agent_reward_function"), REWARDS) or default_reward },
  })
end

return M
