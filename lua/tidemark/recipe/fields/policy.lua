-- The fields that say how often, and how many at once.
local T = require "tidemark.recipe.types"
local stats = require "tidemark.util.stats"
local units = require "tidemark.util.units"

local M = {}

local LEAST = stats.LEAST_FOR_INTERVAL

local share = T.refine(T.either(T.text, T.number), function(value, place)
  place:check(units.share(value))
end, 'a share such as "2%"')

local repeats_record = T.record("Repeats", {
  { "min", T.integer(LEAST), "Trials that every point gets; by default 6, or `max` if less." },
  { "max", T.integer(LEAST), "The most trials of a point.", required = true },
  {
    "precision",
    share,
    'How far the interval may reach from the median, as `"2%"` or 0.02.',
    required = true,
  },
  { "metric", T.text, "The metric that must be so precise; by default all." },
})

local until_precise = T.refine(repeats_record, function(value, place)
  if value.max < (value.min or LEAST) then
    place:at("max"):fail("is below min, which is %d", value.min)
  end
end, "a table of min, max and precision")

M.rows = {
  {
    "repeats",
    T.either(T.integer(1), until_precise),
    "Trials of each point, by default 1; or as many as a precision takes.",
  },
  { "seed", T.integer(0), "Draws the order of the points in each repeat; by default 1." },
  { "warmup", T.integer(0), "Unmeasured runs of each point before its first trial." },
  { "retries", T.integer(0), "Further attempts after a fault of the cluster; by default 0." },
  { "max_parallel", T.integer(1), "The most jobs that run at once." },
  { "pack", T.either(T.integer(1), T.boolean), "Trials in each Slurm job; `true` is 100." },
}

return M
