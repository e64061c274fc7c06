-- How the output of real jobs is read, on either backend. Each function takes a sandbox.
local assert = require "luassert"
local runs = require "spec.job.runs"

local M = {}

local function by_name(trial)
  local values = {}
  for _, metric in ipairs(trial.metrics) do
    values[metric.name .. (metric.key.rank or "")] = metric.value
  end
  return values
end

M["skips and reduces in each rank's share of stdout and stderr"] = function(box)
  local trial = runs.passed(
    box,
    [==[
    nodes = { { tasks = 2 } },
    run = [[rank={{job.rank}}; for v in 9 9 9 1 1 1; do
      echo "v $((v + rank))"; echo "{\"v\": $((v + rank))}" >&2
    done]],
    metrics = {
      mean = { match = [[v (\d+)]], skip_each = 3, reduce = "mean" },
      sum = { match = [[v (\d+)]], skip_each = 3, reduce = "sum", across = "all" },
      most = { json = "v", file = "stderr", skip_each = 3, reduce = "sum", across = "max" },
      rest = { match = [[v (\d+)]], skip = 3, reduce = "count" },
    },
  ]==]
  )[1]
  assert.same({ mean = 1.5, sum0 = 3, sum1 = 6, most = 6, rest = 9 }, by_name(trial))
  assert.equal(1, #trial.warnings)
  assert.matches("^metrics.rest: skip applies only once, though several ranks", trial.warnings[1])
end

M["judges files again as they were when the trial ended"] = function(box)
  local fields = [==[
    run = "echo v 1 | tee a.log",
    metrics = { files = { match = [[v (\d+)]], file = "*.log", reduce = "sum" }, out = "v (.+)" },
  ]==]
  local run = runs.start(box, fields)
  local dir = run.dir .. "/" .. run:passed()[1].dir
  for _, name in ipairs({ "stdout", "a.log", "b.log" }) do
    box:write(dir .. "/" .. name, "v 999\n", { append = true })
  end
  runs.output(box:tidemark("results", run.dir, "--reparse", runs.recipe(box, fields)))
  local trial = run:passed()[1]
  assert.same({ files = 1, out = 1 }, by_name(trial))
  assert.same({
    "a.log was changed or copied after the trial had ended, so it may not be what the trial wrote",
    "b.log was made after the trial had ended, and is not read",
  }, trial.warnings)
end

return M
