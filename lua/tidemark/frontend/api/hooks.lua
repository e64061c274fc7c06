-- The modules in run/ must not require cost/ or report/, so their callers pass them these hooks.
local cost = require "tidemark.cost"

---@type RunHooks
return {
  freeze_prices = cost.freeze,
  cost_tracker = cost.tracker,
  progress = function(quiet)
    return require("tidemark.report.terminal.progress").new(quiet)
  end,
}
