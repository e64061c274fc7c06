local baselines = require "tidemark.frontend.api.baseline"
local flags = require "tidemark.frontend.cli.flags"
local json = require "tidemark.report.export.json"
local named_runs = require "tidemark.frontend.cli.named_runs"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local terminal_status = require "tidemark.report.terminal.status"

local M = { summary = "Write references from past runs, with tolerances that cover their spread." }

M.examples = [[
  tidemark baseline tidemark-runs/stream-* -o references.yaml
  tidemark baseline tidemark-runs/checks-* --only 'member == "mpi"' -o references.yaml
  tidemark run stream --references references.yaml]]

M.flags = {
  flags.RUNS,
  { "-o --output FILE", "Write this file, or bring it up to date; by default print it." },
  flags.only("trials"),
  flags.format("yaml", "json"),
}

---@param arguments table
function M.run(arguments)
  local results, statuses = named_runs.read(arguments.folders, arguments.only)
  for _, status in ipairs(statuses) do
    terminal.say_all(
      tables.extend({ not status.ok and terminal_status.line(status) or nil }, status.notes)
    )
  end
  local view = baselines.write(results, arguments.output ~= "-" and arguments.output or nil)
  if arguments.format == "json" then
    json.print(view, "file")
  elseif not view.file then
    terminal.write(view.text)
  end
  terminal.say(tostring(view))
end

return M
