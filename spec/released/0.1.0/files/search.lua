local tm = require "tidemark"

return tm.recipe {
  params = { size = { 1, 2 } },
  run = "echo {{size}}",
  metrics = { rate = { match = "(.+)", unit = "MB/s", better = "higher" } },
  search = {
    method = "grid",
    metric = "rate",
    predict = function(p)
      return p.size
    end,
  },
}
