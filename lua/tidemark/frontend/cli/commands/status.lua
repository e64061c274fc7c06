local flags = require "tidemark.frontend.cli.flags"
local folders = require "tidemark.run.store.folder"
local frozen = require "tidemark.run.measure.frozen"
local json = require "tidemark.report.export.json"
local problem = require "tidemark.util.problem"
local runs = require "tidemark.frontend.api.run"
local status_text = require "tidemark.report.terminal.status"
local terminal = require "tidemark.util.terminal"

local M = { summary = "Show how a run stands, why jobs wait and what failed." }

M.examples = [[
  tidemark status
  tidemark status --watch
  tidemark status tidemark-runs/stream-20270104-101500 --format json
  tidemark status --only 'status == "running"']]

M.flags = {
  flags.RUN,
  { "-w --watch", "Show each change, until the trials end." },
  flags.only("trials"),
  flags.format("table", "json"),
}

local function print_line(status)
  json.print_status(status, true)
end

---@param folder Folder
---@param arguments table
---@return Status status  the last
local function watch(folder, arguments)
  local watching = require "tidemark.frontend.api.watch"
  local status, advice
  if arguments.format == "json" then
    status, advice = watching.changes(folder, arguments.only, print_line, true)
  else
    status, advice = watching.show(folder, arguments.only)
    terminal.emit(status_text.whole(status))
  end
  terminal.say_all({ advice })
  return status
end

---Only a gate, an acceptance or a diagnosis shows in the exit code. A watch that ends without its
---verdict has not seen it pass.
---@param arguments table
---@return integer code
function M.run(arguments)
  local folder = folders.open(arguments.folder)
  local status = arguments.watch and watch(folder, arguments) or runs.status(folder, arguments.only)
  if not arguments.watch and arguments.format == "json" then
    json.print_status(status)
  elseif not arguments.watch then
    terminal.emit(status_text.whole(status))
  end
  local is_gate = folder.manifest.against or frozen.has_acceptance(folder.manifest.measure)
  local has_verdict = is_gate or status.acceptance or status.diagnosis
  local fails = has_verdict and (status.finished or arguments.watch) and not status.ok
  return fails and problem.EXIT.FAILED or problem.EXIT.FINE
end

return M
