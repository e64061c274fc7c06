-- With `--set factor=1` it is slower, and with `--set failing=4` one point fails.
local tm = require "tidemark"

return tm.recipe {
  params = { size = { 1, 2, 4 }, factor = 10, failing = 0 },
  resources = { time = "5m" },
  datasets = { log = "stream.log" },
  record = { firmware = "echo {{factor}}" },
  run = [[echo "rate: {{size * factor}}"; echo "step 1"; [ {{size}} != {{failing}} ] ]],
  metrics = {
    rate = { match = [[rate: (\S+)]], unit = "MB/s", better = "higher" },
    steps = { match = [[step (\d+)]], reduce = "all" },
  },
  scaling = { metric = "rate", over = "size" },
  repeats = 3,
}
