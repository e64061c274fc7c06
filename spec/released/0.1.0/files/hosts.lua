-- One host is slow.
local tm = require "tidemark"

return tm.recipe {
  nodes = { { each = "node" } },
  resources = { time = "1m", partition = "all" },
  run = "if [ {{job.host}} = cpu02 ]; then echo 50; else echo 100; fi",
  metrics = { rate = { match = "(.+)", unit = "MB/s", better = "higher" } },
  repeats = 3,
}
