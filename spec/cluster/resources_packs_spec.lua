local cluster = require "spec.support.cluster"
local step_resources = require "spec.cluster.step_resources"

cluster.describe("the resources of each step in a pack #slow", function()
  local more = "pack = 2, params = { n = { 1, 2 } },"
  step_resources.check(it, step_resources.CORE, 'pairs = "all"', more)
end)
