local flags = require "tidemark.frontend.cli.flags"
local folders = require "tidemark.run.store.folder"
local output = require "tidemark.frontend.cli.output"
local runs = require "tidemark.frontend.api.run"

local M = { summary = "Finish what is left of a run, add to it, or take up a mended recipe." }

M.examples = [[
  tidemark resume
  tidemark resume --failed --only 'reason == "node_failure"'
  tidemark resume --set size=4M,8M --repeats 5    runs only what is new
  tidemark resume --failed --resource time=2h
  tidemark resume --reload    after an edit of the recipe
  tidemark resume --budget 500    also what a smaller budget skipped
  tidemark resume --detach tidemark-runs/sweep-20270104-101500    one pass, fit for cron]]

M.flags = {
  flags.RUN,
  {
    "--failed",
    "Also repeat trials that failed, were cancelled, or whose node is back in service.",
  },
  flags.only("failures"),
  { "--set K=A,B", "Add these values of a parameter to the run.", count = "*" },
  { "--value K=TEXT", "Add exactly this text as a value of a parameter.", count = "*" },
  { "--repeats N", "Bring each point to this many trials.", convert = flags.positive },
  { "--resource K=V", "Change a limit such as time=2h, or add points with count=4.", count = "*" },
  { "--reload", "Take the recipe's files as they are now; a changed job starts afresh." },
  { "--site FILE", "Plan again with this site file, in place of the one that the run recorded." },
  flags.REFERENCES,
  flags.DRIVING,
  flags.RESULTS,
}

---@param arguments table
---@return integer code
function M.run(arguments)
  local folder = folders.open(arguments.folder)
  arguments.budget = arguments.budget[1] and arguments.budget
  runs.check_columns(folder, arguments)
  if arguments.set[1] or arguments.value[1] or arguments.resource[1] then
    -- Loaded late, since a plain resume plans nothing.
    local overrides = require "tidemark.plan.overrides"
    arguments.params = overrides.parse_params(arguments.set, arguments.value)
    arguments.resources = overrides.parse_resources(arguments.resource)
  end
  arguments.change = runs.change_of(arguments)
  return output.drive(folder, arguments, runs.select_failures(folder, arguments))
end

return M
