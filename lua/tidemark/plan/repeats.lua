-- How often each point is measured.
local limits = require "tidemark.recipe.limits"
local point_table = require "tidemark.plan.point_table"
local recipes = require "tidemark.recipe"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local telemetry = require "tidemark.recipe.telemetry"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

---An interval holds less than 95% of the time if a point may stop after fewer trials than this.
local DEFAULT_MIN = 6

---Without a `max`, `--against` gives a point up to this many trials, or so many times its first.
local GATED = { most = 24, growth = 4 }

---A parser's metrics cannot be checked, since they are known only once it has read a log.
---@param recipe Recipe
---@param field "repeats"|"scaling"  a table that may name a `metric`
function M.check_metric(recipe, field)
  local name, metrics = recipe[field].metric, telemetry.with_metrics(recipe)
  if name and not metrics[name] and not recipe.parse then
    local place = recipes.place(recipe):at(field):at("metric")
    place:fail("unknown metric '%s'; %s", name, text.suggest(name, tables.keys(metrics)))
  end
end

---@param recipe Recipe
---@param options PlanOptions
---@return integer? most, Precision? precision
function M.of(recipe, options)
  local given = recipe.repeats or 1
  given = type(given) == "table" and given or { min = given }
  local least = math.tointeger(options.repeats or given.min or math.min(given.max, DEFAULT_MIN))
  if least and options.against then
    least = math.max(least, stats.LEAST_FOR_INTERVAL)
    local most = given.max or math.max(GATED.most, GATED.growth * math.min(least, limits.TRIALS))
    return math.tointeger(math.max(least, most)), { min = least, share = 0, is_gated = true }
  elseif options.repeats or not given.precision then
    return least, nil
  end
  M.check_metric(recipe, "repeats")
  local precision = { min = least, share = units.share(given.precision), metric = given.metric }
  return math.tointeger(given.max), precision
end

---@param part Plan
---@param points number  how many it has, or will have at least
---@param earlier? number  the trials of the run's other parts
---@return number total  of trials and warm-ups
function M.check_points(part, points, earlier)
  local each = 0.0 + (part.policy.repeats or math.huge) + (part.policy.warmup or math.huge)
  local total = (earlier or 0) + (points > 0 and points * each or 0)
  if total > limits.TRIALS then
    local complaint = "the run has more than %d trials and warm-ups; repeat less, or split it"
    recipes.place(part.recipe):at("repeats"):fail(complaint, limits.TRIALS)
  end
  return total
end

---@param parts Plan[]  of one run
function M.check_total(parts)
  local total = 0
  for _, part in ipairs(parts) do
    local points = point_table.count(part.points, function(kind)
      return not (kind.search and kind.search.role == "spare")
    end)
    total = M.check_points(part, points, total)
  end
end

return M
