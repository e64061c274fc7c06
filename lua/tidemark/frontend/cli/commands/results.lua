local flags = require "tidemark.frontend.cli.flags"
local named_runs = require "tidemark.frontend.cli.named_runs"
local output = require "tidemark.frontend.cli.output"
local problem = require "tidemark.util.problem"
local recipe_loader = require "tidemark.recipe.loader"
local runs = require "tidemark.frontend.api.run"
local statuses = require "tidemark.results.status"
local tables = require "tidemark.util.tables"

local M = { summary = "Print the results of runs." }

M.examples = [[
  tidemark results
  tidemark results tidemark-runs/stream-* --format csv > stream.csv
  tidemark results --format prometheus > tidemark.prom
  tidemark results --columns size,busbw
  tidemark results --references refs.yaml    judge the run again, by these
  tidemark results --reparse mine.lua    after mending a metric; nothing runs again]]

M.flags = {
  flags.RUNS,
  { "--reparse RECIPE", "Judge the stored output by this recipe's metrics, check and expect." },
  flags.REFERENCES,
  flags.only("trials"),
  flags.RESULTS,
}

---The exit code shows failed trials only with --reparse or --references, which judge anew, and
---for an acceptance or a diagnosis, whose verdict is its result.
---@param arguments table
---@return integer code
function M.run(arguments)
  local recipe = arguments.reparse and recipe_loader.load(arguments.reparse)
  local judges_anew = recipe or arguments.references
  local function read(folder)
    if judges_anew then
      return runs.reparse(folder, recipe, arguments.references)
    end
    return runs.read(folder)
  end
  local results, run_statuses = named_runs.read(arguments.folders, arguments.only, read)
  runs.choose_columns(results, arguments.columns)
  local all_ok = tables.all(run_statuses, tables.field("ok"))
  if not output.results(results, arguments.format, arguments.per_cost, all_ok) then
    named_runs.warn(run_statuses)
  end

  local has_failures = tables.any(run_statuses, function(status)
    local is_not_ok = status.finished and not status.ok
    return is_not_ok and status.diagnosis
      or (is_not_ok or statuses.has_failures(status)) and (judges_anew or status.acceptance)
  end)
  return has_failures and output.failure_code(results) or problem.EXIT.FINE
end

return M
