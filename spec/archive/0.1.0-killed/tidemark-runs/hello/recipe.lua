local tm = require "tidemark"

return tm.recipe {
  name = "hello",
  description = "Prints the name of the host: the smallest run there is",
  run = { "uname", "-n" },
}
