-- How often each point is measured.
local limits = require "tidemark.recipe.limits"
local recipes = require "tidemark.recipe"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

---Stopping sooner, as soon as an interval is tight, makes it hold less than 95% of the time.
local DEFAULT_MIN = 6

---What a parser finds is known only when it has read something.
local function check_metric(recipe, name)
  local metrics = recipe.metrics or {}
  if name and not metrics[name] and not recipe.parse then
    local place = recipes.place(recipe):at("repeats"):at("metric")
    place:fail("unknown metric '%s'; %s", name, text.suggest(name, tables.keys(metrics)))
  end
end

---@param recipe Recipe
---@param override? integer
---@return integer? most, Precision? precision
function M.of(recipe, override)
  local given = override or recipe.repeats or 1
  if type(given) ~= "table" then
    return math.tointeger(given), nil
  end
  check_metric(recipe, given.metric)
  local least = math.tointeger(given.min or math.min(given.max, DEFAULT_MIN))
  local precision = { min = least, share = units.share(given.precision), metric = given.metric }
  return math.tointeger(given.max), precision
end

---@param parts Plan[]  of one run
function M.check_total(parts)
  local total = 0.0
  for _, part in ipairs(parts) do
    for _, point in ipairs(part.points) do
      if not point.search or point.search.role ~= "spare" then
        total = total + (part.policy.repeats or math.huge) + (part.policy.warmup or math.huge)
      end
    end
    if total > limits.TRIALS then
      local complaint = "the run has more than %d trials and warm-ups; repeat less, or split it"
      recipes.place(part.recipe):at("repeats"):fail(complaint, limits.TRIALS)
    end
  end
end

return M
