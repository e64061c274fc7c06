-- The modules in run/ must not require cost/ or report/, so their callers pass them these hooks.
local cost = require "tidemark.cost"

---@type RunHooks
return {
  freeze_prices = cost.freeze,
  cost_tracker = cost.tracker,
  undecided = function(folder)
    local runs = require "tidemark.frontend.api.run"
    return select(2, runs.compare_with_base(folder))
  end,
  progress = function(quiet)
    return require("tidemark.report.terminal.progress").new(quiet)
  end,
  on_finish = function(folder, state)
    if folder.manifest.site.on_finish and state:is_finished() then
      require("tidemark.frontend.api.on_finish").run(folder, state)
    end
  end,
}
