-- These fields say which points are measured, how often, and how many at once.
local T = require "tidemark.recipe.types"
local stats = require "tidemark.util.stats"
local units = require "tidemark.util.units"

local M = {}

local LEAST = stats.LEAST_FOR_INTERVAL

local share = T.refine(T.either(T.text, T.number), function(value, place)
  place:check(units.share(value))
end, 'a share such as "2%"')

local repeats_fields = T.record("Repeats", {
  T.field("min", T.integer(LEAST)) [[
    Every point gets at least this many trials. The default is 6, or `max` if that is less.]],
  T.required("max", T.integer(LEAST)) [[
    No point gets more trials than this, for a `precision` or for `run --against`.]],
  T.field("precision", share) [[
    A point gets more trials until the 95% interval of its median reaches no further from it than
    this. Without it, only `run --against` goes beyond `min`.]],
  T.field("metric", T.text) [[
    This metric must reach the precision. By default all must, or the time if there are no
    metrics.]],
})

local until_precise = T.refine(repeats_fields, function(value, place)
  if value.max < (value.min or LEAST) then
    place:at("max"):fail("is below min, which is %d", value.min)
  elseif value.metric and not value.precision then
    place:at("metric"):fail("has no effect without a precision")
  end
end, "a table of min, max and precision")

local search_fields = T.record("Search", {
  T.required("method", T.choice("grid", "random", "bayes")) [[
    `"grid"` takes the points in order, `"random"` draws them, and `"bayes"` chooses each by the
    results so far.]],
  T.field("steps", T.integer(1)) [[
    At most this many points are measured. Only `"grid"` can do without it, and then takes all.]],
  T.field("metric", T.text) [[
    The search improves this metric. It is required unless `reward` is a function.]],
  T.field("key", T.map(T.scalar)) "If the metric is a series, only the values with this key count.",
  T.field("reduce", T.choice("mean", "median", "min", "max")) [[
    If the metric is a series, this makes one number of its values.]],
  T.field("reward", T.either(T.choice("identity", "inverse", "negative"), T.func)) [[
    The point with the highest reward wins. That is the metric itself, 1 divided by it, its
    negative, or what a `function(m, p, trial)` returns. The default follows the metric's
    `better`.]],
  T.field("predict", T.func) [[
    This `function(p)` estimates the metric before a point has run, so that promising points go
    first.]],
  T.field("seed", T.integer(0)) [[
    This number fixes the choices of `"random"` and `"bayes"`. The default is the recipe's
    `seed`.]],
  T.field("parallel", T.integer(1)) [[
    `"bayes"` measures this many points at once. The default is the value of `-j`, or else 4.]],
})

local search = T.refine(search_fields, function(value, place)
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
  T.field("search", search) [[
    With this, the run looks for the best point, and need not measure them all.]],
  T.field("repeats", T.either(T.integer(1), until_precise)) [[
    Each point gets this many trials, by default 1. With a table it gets as many as a given
    precision takes.]],
  T.field("seed", T.integer(0)) [[
    From the second repeat on, the points run in a random order that this number fixes. The default
    is 1.]],
  T.field("warmup", T.integer(0)) [[
    Each point runs this many times before its first trial, without being measured. On Slurm these
    are separate jobs, perhaps on other nodes.]],
  T.field("retries", T.integer(0)) [[
    A trial is tried again this many times after a fault of the cluster, such as a node failure, but
    never after a fault of its own. The default is 0.]],
  T.field("max_parallel", T.integer(1)) "At most this many of the recipe's jobs run at once.",
  T.field("pack", T.either(T.integer(1), T.boolean)) [[
    Up to this many trials run one after another in each Slurm job, which saves waiting in the
    queue. `true` means 100. Of points that are pinned to different hosts, it counts rounds of
    trials that run at the same time.]],
}

return M
