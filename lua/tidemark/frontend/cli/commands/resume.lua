local flags = require "tidemark.frontend.cli.flags"
local folders = require "tidemark.run.store.folder"
local output = require "tidemark.frontend.cli.output"
local runs = require "tidemark.frontend.api.run"

local M = { summary = "Finish what is left of a run." }

M.examples = [[
  tidemark resume
  tidemark resume --failed --only 'reason == "node_failure"'
  tidemark resume --budget 500    also what a smaller budget skipped
  tidemark resume --detach tidemark-runs/sweep-20270104-101500    one pass, fit for cron]]

---@param parser any
function M.declare(parser)
  flags.run_folder(parser)
  parser:flag("--failed", "Also repeat trials that failed or were cancelled.")
  flags.only(parser, "failures")
  flags.driving(parser)
  flags.per_cost(parser)
  flags.format(parser, output.FORMATS)
end

---@param arguments table
---@return integer code
function M.run(arguments)
  local folder = folders.open(arguments.folder)
  arguments.budget = flags.budget(arguments)
  return output.drive(folder, arguments, runs.select_failures(folder, arguments))
end

return M
