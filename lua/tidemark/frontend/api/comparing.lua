-- Checks `--paired` and `--against`, with the flags that go with them.
local problem = require "tidemark.util.problem"

local M = {}

---@param plan Plan
---@param options PlanOptions
---@return Comparing
function M.check(plan, options)
  if options.paired and options.against then
    problem.usage("--paired compares within this run, and --against with another; choose one")
  elseif options.ignore and not options.against then
    problem.usage("--ignore has no effect without --against")
  elseif not (options.paired or options.against) then
    problem.check(not options.threshold, "--threshold needs --against or --paired", "EUSAGE")
    return {}
  end
  local threshold = require("tidemark.results.compare.change").threshold(options.threshold)
  if options.paired then
    return { paired = { axis = options.paired, threshold = threshold } }
  end
  local against, base, reread = require("tidemark.frontend.api.against").check(plan, options)
  return { against = against, base = base, reread = reread }
end

return M
