-- Narrows a plan to the points that its search may take, in the order in which it takes them.
local bayes = require "tidemark.plan.search.bayes"
local builds = require "tidemark.plan.builds"
local cluster = require "tidemark.plan.cluster"
local core = require "tidemark.core"
local labels = require "tidemark.plan.labels"
local order = require "tidemark.plan.search.order"
local recipes = require "tidemark.recipe"
local rerun = require "tidemark.plan.search.rerun"
local rewards = require "tidemark.plan.search.reward"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local telemetry = require "tidemark.recipe.telemetry"
local text = require "tidemark.util.text"

local M = {}

local array = core.json.array

---Each candidate has a script in the run folder, and is weighed at every step.
local MOST_CANDIDATES = 20000

---@class SearchRules
---@field method "grid"|"random"|"bayes"
---@field steps integer
---@field candidates integer
---@field seed integer
---@field metric? string  that `predict` estimated
---@field parallel? integer
---@field axes? SearchAxis[]  for `bayes`
---@field rerun Rerun

---@class PointSearch
---@field predicted? number
---@field place? number[]  on the axes of `bayes`
---@field role? "tentative"|"spare"  a tentative point may lose its trials to a spare one
---@field build? integer  as frozen

---@class Candidate
---@field id string
---@field point PlannedPoint
---@field given table<string, any>
---@field predicted? number
---@field predicted_reward? number

---@class Searcher
---@field search tm.Search
---@field place Place
---@field reward_of? fun(value: number): number?
---@field candidates Candidate[]
---@field variation Variation
local Searcher = {}
Searcher.__index = Searcher

---A parser's metrics cannot be checked, since they are known only once it has read a log.
---@param recipe Recipe
---@param place Place
---@return string? reward  the named one that agrees with the search on which values are good
local function check_metric(recipe, place)
  local search, metrics = recipe.search, telemetry.with_metrics(recipe)
  local name, metric = search.metric, metrics[search.metric]
  if name and not metric and not recipe.parse then
    local advice = text.suggest(name, tables.keys(metrics))
    place:at("metric"):fail("no metric is called '%s'; %s", name, advice)
  end
  local fields = type(metric) == "table" and metric or {}
  local named = rewards.NAMED[search.reward] and search.reward
    or rewards.BY_DIRECTION[fields.better]
  local is_needed = search.predict or not search.reward and metric and not fields.from
  if not named and is_needed then
    place:fail(rewards.NO_DIRECTION, name)
  elseif fields.optional then
    place:at("metric"):fail("'%s' is optional; a reward function can do without a metric", name)
  elseif fields.reduce == "all" and not search.reduce and not search.key then
    place:at("metric"):fail("'%s' is a series; give the search a `reduce`", name)
  end
  return named
end

---@param recipe Recipe  that has a search
---@return Searcher
function M.new(recipe)
  local place = recipes.place(recipe):at("search")
  return setmetatable({
    search = recipe.search,
    place = place,
    reward_of = rewards.NAMED[check_metric(recipe, place)],
    candidates = {},
    variation = { params = {}, by_id = false },
  }, Searcher)
end

---@param searcher Searcher
---@param renderer Renderer
---@param planned PlannedPoint
---@return number?
local function predict(searcher, renderer, planned)
  local place = searcher.place:at("predict")
  local scope = builds.with_dir(renderer, planned.build):scope()
  local estimate = cluster.if_known(place.call, place, searcher.search.predict, scope)
  if estimate and not text.is_finite(estimate) then
    local params = text.printable(text.assignments(renderer.point.given))
    -- A table may be `p` or a part of it, which cannot be written out.
    local given = type(estimate) == "table" and "a table" or "'" .. text.scalar(estimate) .. "'"
    place:fail(
      "must return a finite number or nothing, and gave %s at %s",
      text.printable(given),
      params
    )
  end
  return estimate or nil
end

---@param renderer Renderer  of any point of the matrix
---@param planned? PlannedPoint  if it stays in the plan
function Searcher:add(renderer, planned)
  local point = renderer.point
  rerun.compare(self.variation, point)
  if planned and not planned.skip then
    local predicted = self.search.predict and predict(self, renderer, planned)
    table.insert(self.candidates, {
      id = planned.id,
      point = planned,
      given = point.given,
      predicted = predicted,
      predicted_reward = predicted and self.reward_of(predicted),
    })
  end
end

---The prediction is one more axis, so the model finds out how far it can be trusted.
---@param candidate Candidate
local function description_of(candidate, least_reward)
  local row = labels.flatten(candidate.given, "params.")
  row.predicted = candidate.predicted_reward or least_reward
  return labels.flatten(candidate.point.nodes, "nodes.", row)
end

---@param candidates Candidate[]
---@param steps integer
---@return SearchAxis[]
local function prepare_model(candidates, steps)
  local predicted = tables.map(candidates, tables.field("predicted_reward"))
  local least = predicted[1] and stats.min(predicted)
  local axes, places = bayes.places_of(tables.map(candidates, function(candidate)
    return description_of(candidate, least)
  end))
  for index, candidate in ipairs(candidates) do
    local search = assert(candidate.point.search)
    search.place = array(places[index])
    if index > order.initial_steps(steps) then
      search.role = index > steps and "spare" or "tentative"
    end
  end
  return array(axes)
end

---@param plan Plan
local function drop_unused_builds(plan)
  local kept, renumbered = {}, {}
  for _, point in ipairs(plan.points) do
    if point.build and not renumbered[point.build] then
      table.insert(kept, plan.builds[point.build])
      renumbered[point.build] = #kept
    end
    point.build = renumbered[point.build]
  end
  plan.builds = kept
end

---@param plan Plan
local function note_unavailable(plan)
  local skipped = tables.filter(plan.points, tables.field("skip"))
  if #skipped > 0 then
    local note = "the search leaves out %s that cannot run here; the first: %s"
    table.insert(plan.notes, note:format(text.plural(#skipped, "point"), skipped[1].skip))
  end
end

---A plan of which nothing can run stays as it is, so that each point says why.
---@param plan Plan
---@param options PlanOptions
function Searcher:narrow(plan, options)
  local search, count = self.search, #self.candidates
  if count == 0 then
    return
  end
  local steps = math.floor(math.min(search.steps or count, count))
  local rules = { method = search.method, steps = steps, candidates = count }
  rules.seed, rules.parallel = math.floor(search.seed or plan.policy.seed or 1), search.parallel
  rules.metric, rules.rerun = search.metric, rerun.of(self.variation, options)
  local ordered = order.of(self.candidates, search.method, steps, rules.seed)
  local most = math.max(MOST_CANDIDATES, steps)
  if #ordered > most then
    local note = "the search chooses among %d of the %d points, drawn at random"
    table.insert(plan.notes, note:format(most, count))
    ordered = table.move(ordered, 1, most, 1, {})
  end
  for _, candidate in ipairs(ordered) do
    candidate.point.search = { predicted = candidate.predicted }
  end
  rules.axes = search.method == "bayes" and prepare_model(ordered, steps) or nil
  note_unavailable(plan)
  plan.points, plan.policy.search = tables.map(ordered, tables.field("point")), rules
  drop_unused_builds(plan)
end

return M
