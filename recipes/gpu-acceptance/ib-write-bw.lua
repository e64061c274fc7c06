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
    if grep '^not tested: ' <<<"$found" >&2; then exit 1; fi
    adapters=$(cut -d ' ' -f 2 <<<"$found" | sort -uV)
    for adapter in $adapters; do
      case $(grep -cx "[^ ]* $adapter" <<<"$found" || true) in
        0) why="is down on both nodes; if it is unused, name the others with --set adapters" ;;
        1) why="is active only on $(grep -x "[^ ]* $adapter" <<<"$found" | cut -d ' ' -f 1)" ;;
        *) continue ;;
      esac
      echo "not tested: $adapter $why" >&2
      exit 1
    done
    for adapter in $adapters; do
      on_both write.sh {{job.head}} "$adapter" -p {{ports.control}} {{perftest_flags}}
    done
  ]],
  silence = "5m",
  parse = "perftest",
  expect = { common.at_least("bandwidth", "min_adapter") },
}
