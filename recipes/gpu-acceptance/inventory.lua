-- What nvidia-smi says of each node, without load. The records must be the same on all nodes, and
-- the counts no worse than on the others. What `expect` lists is a fault even if all nodes have it.
local common = require "_common"
local nvidia_smi = require "_nvidia_smi"
local tm = require "tidemark"

local function query(fields)
  return ("set -o pipefail; nvidia-smi --query-gpu=%s --format=csv,noheader"):format(fields)
end

local function kinds_of(field)
  return query(field) .. " | sort -u"
end

local ADAPTERS = [[
set -- /sys/class/infiniband/*/ports/*
[ -e "$1" ] || exec echo none
for port; do
  echo "x $(cat "$port/rate") $(cut -d ' ' -f 2 "$port/state") $(cat "$port/../../fw_ver")"
done | sort | uniq -c]]

return tm.recipe {
  description = "Each node has the same GPUs, firmware, driver and links as its peers",
  tags = { "node" },
  acceptance = {
    compare = {
      "gpu_count",
      "model",
      "firmware",
      "driver",
      "memory",
      "ecc_mode",
      "pcie_generation",
      "adapters",
      "pcie_width",
      "nvlinks",
      "nvlink_speed",
      "corrected_errors",
      "retired_memory",
    },
    threshold = "1%",
    device = "gpu",
  },
  nodes = common.EACH_NODE,
  resources = common.whole_nodes("15m"),
  record = {
    gpu_count = query("name") .. " | wc -l",
    model = kinds_of("name"),
    firmware = kinds_of("vbios_version"),
    driver = kinds_of("driver_version"),
    memory = kinds_of("memory.total"),
    ecc_mode = kinds_of("ecc.mode.current"),
    pcie_generation = kinds_of("pcie.link.gen.max"),
    adapters = ADAPTERS,
    gpu_ids = query("index,serial,uuid,pci.bus_id"),
  },
  run = common.needs("nvidia-smi") .. nvidia_smi.SCRIPT,
  silence = "3m",
  parse = nvidia_smi.parse,
  expect = {
    {
      metric = "gpus",
      min = function(p)
        return p.nodes.gpus_per_node
      end,
    },
    { metric = "pcie_lanes_lost", max = 0 },
    { metric = "uncorrected_errors", max = 0 },
  },
}
