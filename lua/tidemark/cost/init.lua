-- The way in to cost for a run. The cost model is loaded only where jobs have a price.
local M = {}

---@param plan Plan
---@param job_name string
---@return FrozenPrices? prices  to keep in the run folder
function M.freeze(plan, job_name)
  if plan.backend == "slurm" then
    return require("tidemark.cost.frozen").freeze(plan.site, plan.root, job_name)
  end
end

---@type NewCostTracker
function M.tracker(folder, driver)
  if folder.manifest.backend == "slurm" and folder.manifest.prices then
    return require("tidemark.cost.tracker").new(folder, driver)
  end
end

return M
