local tm = require "tidemark"

return tm.site {
  classes = { a100 = { partition = "gpu", gpus_per_node = 2 }, plain = { partition = "cpu" } },
  cost = { { unit = "EUR", weights = { cpu = 1, gpu = 10 } } },
}
