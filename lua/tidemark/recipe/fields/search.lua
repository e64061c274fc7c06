-- The field that asks for the best point, and not for all of them.
local T = require "tidemark.recipe.types"

local M = {}

local record = T.record("Search", {
  { "method", T.choice("grid", "random", "bayes"), "How points are chosen.", required = true },
  { "steps", T.integer(1), "The most points to measure; `grid` takes all by default." },
  { "metric", T.text, "What is to be improved." },
  { "key", T.map(T.scalar), "Of a series, only the values with this key." },
  { "reduce", T.choice("mean", "median", "min", "max"), "Makes one number of a series." },
  {
    "reward",
    T.either(T.choice("identity", "inverse", "negative"), T.func),
    "Of `metric`, or `function(m, p, trial)`; the highest wins. By default as `better` says.",
  },
  { "predict", T.func, "`function(p)` that estimates `metric`; promising points go first." },
  { "seed", T.integer(0), "For `random` and `bayes`; by default the recipe's." },
  { "parallel", T.integer(1), "Points that `bayes` has in flight; by default `-j`, or else 4." },
})

local search = T.refine(record, function(value, place)
  if value.method ~= "grid" and not value.steps then
    place:fail("give steps, the number of points that %s may measure", value.method)
  elseif not value.metric and type(value.reward) ~= "function" then
    place:fail("give the metric to improve, or a function as the reward")
  elseif value.parallel and value.method ~= "bayes" then
    place:at("parallel"):fail("is only for bayes; limit the jobs with max_parallel")
  end
  for _, name in ipairs({ "key", "reduce", "predict" }) do
    if value[name] and not value.metric then
      place:at(name):fail("has no effect without a metric")
    end
  end
end)

M.rows = {
  { "search", search, "Looks for the best point, and need not measure them all." },
}

return M
