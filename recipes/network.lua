-- Finds groups of nodes whose network is slow. It is also the test that `diagnose` runs by default.
local tm = require "tidemark"

return tm.recipe {
  name = "network",
  description = "MPI bandwidth of the slowest connection in each group of nodes",
  params = { seconds = 2 },
  nodes = { { groups = 2 } },
  resources = { tasks_per_node = 1, exclusive = true, time = "2m" },
  build = [[
for program in mpicc mpirun; do
  command -v "$program" || {
    echo "$program is not on the PATH; load an MPI, or add its module to the site's modules" >&2
    exit 1
  }
done
mpicc -O2 {{recipe_dir}}/pingpong/pingpong.c -o {{build_dir}}/pingpong
]],
  launcher = "mpirun",
  silence = "1m",
  run = { "{{build_dir}}/pingpong", "--group", "{{seconds}}" },
  metrics = {
    bandwidth = { match = [[slowest of \d+ nodes: (\S+) GB/s]], unit = "GB/s", better = "higher" },
  },
  -- A node that the launcher left out would pass without having been measured.
  check = function(_, p, trial)
    local ranks, nodes = tonumber(trial.stdout:match("slowest of (%d+)")), p.nodes.count
    return ranks == nodes, ("%s ranks ran, but the job had %s nodes"):format(ranks, nodes)
  end,
  repeats = 3,
}
