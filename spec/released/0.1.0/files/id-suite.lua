local tm = require "tidemark"

return tm.suite {
  name = "suite",
  { recipe = "hello" },
  { id = "sweep", recipe = { params = { n = { 1, 2 } }, run = "echo {{n}}" }, after = "hello" },
}
