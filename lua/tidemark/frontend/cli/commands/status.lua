local core = require "tidemark.core"
local flags = require "tidemark.frontend.cli.flags"
local folders = require "tidemark.run.store.folder"
local grid = require "tidemark.util.grid"
local json = require "tidemark.report.export.json"
local points = require "tidemark.report.terminal.points"
local runs = require "tidemark.frontend.api.run"
local statuses = require "tidemark.results.status"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local terminal_status = require "tidemark.report.terminal.status"

local M = { summary = "Show how a run stands, why jobs wait and what failed." }

M.examples = [[
  tidemark status
  tidemark status tidemark-runs/stream-20270104-101500 --format json
  tidemark status --only 'status == "running"']]

---@param parser any
function M.declare(parser)
  flags.run_folder(parser)
  flags.only(parser, "trials")
  flags.format(parser, { "table", "json" })
end

local function listing(trials)
  local columns = { grid.column("trial", trials, tables.field("id")) }
  tables.extend(columns, points.columns(trials))
  for _, name in ipairs({ "status", "job", "dir" }) do
    local column = grid.column(name, trials, tables.field(name))
    if next(column.cells) then
      columns[#columns + 1] = column
    end
  end
  return grid.render(columns, #trials)
end

local function as_json(status)
  local fields = tables.merge({ driver = core.json.null }, status)
  fields.problems = json.trials(status.problems)
  fields.trials = status.trials and json.trials(status.trials)
  return json.json(fields)
end

---@return Status
local function status_of(folder, only)
  if not only then
    return runs.status(folder)
  end
  local results, status = runs.read(folder, only)
  statuses.narrow(status, results.trials)
  return status
end

---@param arguments table
function M.run(arguments)
  local status = status_of(folders.open(arguments.folder), arguments.only)
  if arguments.format == "json" then
    return terminal.emit(as_json(status))
  elseif status.trials and #status.trials > 0 then
    terminal.emit(listing(status.trials))
  end
  terminal.emit(terminal_status.report(status))
end

return M
