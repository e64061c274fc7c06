-- The copies between GPUs are a trial of their own. nvbandwidth waives them where the GPUs cannot
-- reach each other, and the copies to the host must not hide that.
local common = require "_common"
local tm = require "tidemark"

local TESTS = {
  host = "host_to_device_memcpy_ce device_to_host_memcpy_ce",
  gpus = "device_to_device_memcpy_read_ce",
}

return tm.recipe {
  description = "Each GPU copies to the host and to the other GPUs as fast as its peers",
  tags = { "node" },
  acceptance = { compare = { "bandwidth" } },
  params = common.params { to = { "host", "gpus" }, min_host_copy = false, min_gpu_copy = false },
  where = function(p)
    return p.to == "host" or p.nodes.gpus_per_node > 1
  end,
  nodes = common.EACH_NODE,
  resources = common.whole_nodes("20m"),
  modules = common.MODULES,
  container = common.container,
  env = common.GPU_ORDER,
  run = function(p)
    return common.needs("nvbandwidth") .. ("nvbandwidth -t %s 2>&1 || true"):format(TESTS[p.to])
  end,
  silence = "10m",
  parse = "nvbandwidth",
  expect = {
    {
      metric = "bandwidth",
      min = function(p)
        return p[p.to == "host" and "min_host_copy" or "min_gpu_copy"]
      end,
    },
  },
}
