-- The field that asks for speed-up and efficiency.
local T = require "tidemark.recipe.types"

local M = {}

local scaling = T.record("Scaling", {
  { "metric", T.text, "A time, or a rate of the whole job.", required = true },
  { "over", T.text, 'A numeric parameter, derived or not; by default `"nodes.count"`.' },
  {
    "kind",
    T.choice("strong", "weak"),
    "Whether the work is fixed or grows with `over`. A time needs it.",
  },
})

M.rows = {
  { "scaling", scaling, "Adds speed-up and efficiency to the results." },
}

return M
