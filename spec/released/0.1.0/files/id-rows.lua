local tm = require "tidemark"

return tm.recipe {
  params = { n = 1 },
  points = {
    { label = "first" },
    { params = { n = { 2, 3 } }, nodes = 2 },
    { label = "both", nodes = { { label = "entry", partition = "cpu" } } },
  },
  run = "true",
}
