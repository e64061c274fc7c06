local flags = require "tidemark.frontend.cli.flags"
local folders = require "tidemark.run.store.folder"
local json = require "tidemark.report.export.json"
local narrow = require("tidemark.results.status").narrow
local runs = require "tidemark.frontend.api.run"
local status_text = require "tidemark.report.terminal.status"
local terminal = require "tidemark.util.terminal"

local M = { summary = "Show how a run stands, why jobs wait and what failed." }

M.examples = [[
  tidemark status
  tidemark status tidemark-runs/stream-20270104-101500 --format json
  tidemark status --only 'status == "running"']]

M.flags = { flags.RUN, flags.only("trials"), flags.format("table", "json") }

---@return Status
local function status_of(folder, only)
  if not only then
    return runs.status(folder)
  end
  local results, status = runs.read(folder, only)
  narrow(status, results.trials)
  return status
end

---@param arguments table
function M.run(arguments)
  local status = status_of(folders.open(arguments.folder), arguments.only)
  if arguments.format == "json" then
    return json.print_status(status)
  elseif status.trials and #status.trials > 0 then
    terminal.emit(status_text.table(status.trials))
  end
  terminal.emit(status_text.report(status))
end

return M
