-- Each kind of value that enters an id, and a derived one that does not.
local tm = require "tidemark"

return tm.recipe {
  params = {
    value = { 16, -3, 0.1, 2.5e-7, 1e20, 1 << 53, "17", "1.10", "", "a, b", 'é"\n', true, false },
    whole = 8.0,
    list = tm.value { "-O3", 2 },
    nested = { depth = tm.axis { 1 }, name = "x" },
    derived = function(p)
      return p.whole * 2
    end,
  },
  run = "true",
}
