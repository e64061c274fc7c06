local tm = require "tidemark"

return tm.recipe {
  params = { command = "true" },
  run = "eval {{command}}",
}
