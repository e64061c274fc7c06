-- Each adapter of a node writes to the adapter of the same name on the next node, one at a time.
-- If only one of them has it, the inventory tells which node is at fault.
local common = require "_common"
local tm = require "tidemark"

return tm.recipe {
  description = "Each RDMA adapter writes to the next node's as fast as its peers",
  tags = { "network" },
  acceptance = { compare = { "bandwidth" }, device = "device" },
  params = common.params {
    adapters = tm.value {},
    perftest_flags = tm.value {},
    min_adapter = false,
  },
  nodes = common.PAIRS,
  resources = common.whole_nodes("20m"),
  modules = common.MODULES,
  container = common.container,
  ports = { "control" },
  files = { ["adapters.sh"] = { copy = "_adapters.sh" }, ["write.sh"] = { copy = "_write.sh" } },
  launcher = "none",
  run = [[
    on_both() { {{launch}} {{contain}} sh -c "$(cat "$1")" "$@" || exit 1; }
    found=$(on_both adapters.sh /sys/class/infiniband {{adapters}})
    for adapter in $(cut -d ' ' -f 2 <<<"$found" | sort -uV); do
      for host in $TIDEMARK_JOB_HOSTS; do
        grep -qxF "$host $adapter" <<<"$found" && continue
        echo "not tested: $adapter is not active on $host" >&2
        exit 1
      done
      on_both write.sh {{job.head}} "$adapter" -p {{ports.control}} {{perftest_flags}}
    done
  ]],
  silence = "5m",
  parse = "perftest",
  expect = { common.at_least("bandwidth", "min_adapter") },
}
