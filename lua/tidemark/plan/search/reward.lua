-- The reward of a trial that passed, which a search tries to make as high as it can.
local problem = require "tidemark.util.problem"
local series = require "tidemark.recipe.series"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Objective  the part of `search` that trials are judged by
---@field metric? string
---@field key? table<string, any>
---@field reduce? "mean"|"median"|"min"|"max"
---@field reward? string|function

---@class SearchScore
---@field value? number  of the search's metric
---@field unit? string
---@field reward? number  without one, the point cannot win

---@type table<string, fun(value: number): number?>
M.NAMED = {
  identity = function(value)
    return value
  end,
  negative = function(value)
    return 0 - value
  end,
  -- A time of 0 was not really measured, and the inverse would reverse the order below 0.
  inverse = function(value)
    return value > 0 and 1 / value or nil
  end,
}

M.BY_DIRECTION = { higher = "identity", lower = "negative" }

M.NO_DIRECTION = "nothing says whether '%s' should be high or low; "
  .. "give the metric a `better`, or name the search's `reward`"

---@param search tm.Search
---@return Objective objective  as data, so without a reward that is a function
function M.freeze(search)
  local reward = type(search.reward) == "string" and search.reward or nil
  return { metric = search.metric, key = search.key, reduce = search.reduce, reward = reward }
end

---@param objective Objective
---@param rows Metric[]
---@return Metric[]? chosen
---@return string? message
local function rows_for(objective, rows)
  local name = objective.metric
  local named = tables.filter(rows, function(row)
    return row.name == name
  end)
  local chosen = tables.filter(named, function(row)
    return series.has_parts(row.key, objective.key or {})
  end)
  if #named == 0 then
    local advice =
      text.suggest(name, tables.keys(tables.set(tables.map(rows, tables.field("name")))))
    return nil, ("the search finds no '%s'; %s"):format(name, advice)
  elseif #chosen == 0 then
    local message = "the search finds no '%s' with %s; its keys are %s"
    return nil, message:format(name, text.assignments(objective.key), series.some_keys(named))
  elseif #chosen > 1 and not objective.reduce then
    local message = "'%s' has %d values (%s); give the search a `key`, or `reduce`"
    return nil, message:format(name, #chosen, series.some_keys(chosen))
  end
  return chosen
end

---@param reward function
---@return number? reward, string? mistake
local function call(reward, m, p, trial)
  local ok, answer = problem.pcall(reward, m, p, trial)
  if not ok then
    return nil, "reward raised an error: " .. tostring(answer)
  elseif answer and type(answer) ~= "number" then
    return nil, ("reward must return a number, not a %s"):format(type(answer))
  end
  return answer or nil
end

---@param objective Objective
---@param found { m: table, rows: Metric[] }
---@param p table
---@param trial table
---@return SearchScore? score
---@return string? mistake  in the recipe, which fails the trial
function M.score(objective, found, p, trial)
  local score, reward, mistake = {}, objective.reward, nil
  if objective.metric then
    local rows, message = rows_for(objective, found.rows)
    if not rows then
      return nil, message
    end
    score.value = stats[objective.reduce or "max"](tables.map(rows, tables.field("value")))
    score.unit, reward = rows[1].unit, reward or M.BY_DIRECTION[rows[1].better]
  end
  if not reward then
    return nil, M.NO_DIRECTION:format(objective.metric)
  elseif type(reward) == "function" then
    score.reward, mistake = call(reward, found.m, p, trial)
  else
    score.reward = M.NAMED[reward](score.value)
  end
  score.reward = text.is_finite(score.reward) and score.reward or nil
  return not mistake and score or nil, mistake
end

return M
