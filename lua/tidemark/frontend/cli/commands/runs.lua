local copies = require "tidemark.run.store.copy"
local flags = require "tidemark.frontend.cli.flags"
local fs = require "tidemark.util.fs"
local json = require "tidemark.report.export.json"
local lookup = require "tidemark.run.store.lookup"
local problem = require "tidemark.util.problem"
local runs = require "tidemark.report.terminal.runs"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"

local M = { summary = "List runs, oldest first." }

M.examples = [[
  tidemark runs
  tidemark runs /scratch/me/runs --format json
  tidemark runs --name stream --tag branch=main --format paths | tail -n 1    a baseline]]

M.flags = {
  flags.FINDING_RUNS,
  flags.format("table", "json", "paths"),
}

---@param row table
---@return boolean
local function may_be_stale(row)
  local counts = row.counts
  return row.backend == "slurm" and counts and counts.pending + counts.running > 0
end

---@param arguments table
function M.run(arguments)
  if arguments.home and fs.kind(arguments.home) ~= "directory" then
    problem.usage("%s is not a folder", arguments.home)
  end
  local filter = flags.run_filter(arguments)
  local folders, complaints = lookup.runs(arguments.home, filter)
  for _, complaint in ipairs(complaints) do
    terminal.say("left out: " .. complaint)
  end
  if arguments.format == "paths" then
    terminal.emit(table.concat(tables.map(folders, tables.field("path")), "\n"))
  elseif arguments.format == "json" then
    json.print({ runs = runs.rows(folders) })
  else
    local rows = runs.rows(folders)
    terminal.emit(runs.table(rows))
    if tables.any(rows, may_be_stale) then
      terminal.say("the counts are from each run's last look at Slurm; `status RUN` asks again")
    end
    for _, folder in ipairs(folders) do
      local record = copies.read(folder.path)
      if record and not record.finished then
        local format = "%s is a copy from %s, and may be out of date; `status RUN` asks again"
        terminal.say(text.printable(format:format(fs.relative(folder.path), record.host)))
      end
    end
    if #folders == 0 and not arguments.home and lookup.runs(".", filter)[1] then
      terminal.say("there are runs in this folder: tidemark runs .")
    end
  end
end

return M
