-- A run may not load cost/ or report/, which stand above it, so it gets these from its callers.
local cost = require "tidemark.cost"

---@type RunHooks
return {
  freeze_prices = cost.freeze,
  cost_tracker = cost.tracker,
  progress = function(quiet)
    return require("tidemark.report.terminal.progress").new(quiet)
  end,
}
