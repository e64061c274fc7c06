local tm = require "tidemark"

return tm.recipe {
  params = {
    size = tm.doubling("512K", "1M"),
    share = tm.range(0.1, 0.3, 0.1),
    model = { { name = "s", batch = 8 }, { name = "l", batch = 2 } },
  },
  where = function(p)
    return p.model.name == "s" or p.size == "1M"
  end,
  run = "true",
}
