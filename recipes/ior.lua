-- Bandwidth of a shared file system: by default that of the run folder, or `--set dir=/lustre/me`.
local tm = require "tidemark"

return tm.recipe {
  name = "ior",
  description = "Parallel file system bandwidth, with a file for each task",
  params = { dir = ".", transfer = "1m", per_task = "1g" },
  -- With one node, every read would come from its page cache.
  nodes = { 2 },
  resources = { tasks_per_node = 4, exclusive = true, time = "30m" },
  launcher = "none",
  -- -e counts the time to flush, and -C has each task read another node's file. -R checks the data
  -- against -G's pattern, in a pass of its own, since IOR would count that time as reading.
  run = [[
    folder=$(mktemp -d {{dir}}/tidemark-ior.XXXXXX)
    trap 'rm -rf "$folder"' EXIT
    shared=(-F -C -G 1 -t {{transfer}} -b {{per_task}} -o "$folder/data")
    {{mpirun}} {{contain}} ior -w -r -e -k "${shared[@]}"
    {{mpirun}} {{contain}} ior -r -R "${shared[@]}" >&2
  ]],
  parse = "ior",
  repeats = 3,
  -- Two trials at once would share the file system, whatever their nodes.
  max_parallel = 1,
}
