-- gpu-burn multiplies matrices on all GPUs at once, and checks the products. It exits with 0 after
-- finding a GPU faulty, so only its output counts. A GPU that slows down for heat is faulty too.
local common = require "_common"
local tm = require "tidemark"

return tm.recipe {
  description = "Every GPU computes correctly under full load, and as fast as its peers",
  tags = { "node" },
  acceptance = { compare = { "gflops" }, device = "gpu" },
  params = common.params { seconds = 300, min_gflops = false },
  nodes = common.EACH_NODE,
  resources = common.whole_nodes("{{seconds // 60 + 15}}"),
  modules = common.MODULES,
  container = common.container,
  env = common.GPU_ORDER,
  -- It looks for its kernel in the current folder.
  run = common.needs("gpu_burn") .. [[
program=$(readlink -f "$(command -v gpu_burn)")
cd "$(dirname "$program")"
"$program" -tc {{seconds}} 2>&1 || true]],
  silence = "5m",
  telemetry = true,
  parse = "gpu_burn",
  check = function(m, p)
    local gpus = p.nodes.gpus_per_node
    return m.gpus >= gpus, ("gpu-burn found %d of the %d GPUs"):format(m.gpus, gpus)
  end,
  expect = { common.at_least("gflops", "min_gflops") },
}
