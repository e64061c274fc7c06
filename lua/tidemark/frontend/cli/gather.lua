-- Reads the runs that a command names.
local display = require "tidemark.report.terminal.status"
local folders = require "tidemark.run.store.folder"
local results_of = require "tidemark.results"
local runs = require "tidemark.frontend.api.run"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"

local M = {}

---A run that is named twice would count its trials twice.
---@return Folder[]
local function open_each_once(paths)
  if #paths == 0 then
    return { folders.open() }
  end
  local by_path = tables.group(tables.map(paths, folders.open), tables.field("path"))
  return tables.map(by_path, tables.field(1))
end

---@param paths string[]  none for the newest run
---@param only? string
---@param read? fun(folder: Folder): Results, Status
---@return Results results, Status[] standings
function M.runs(paths, only, read)
  local parts, standings = {}, {}
  for index, folder in ipairs(open_each_once(paths)) do
    parts[index], standings[index] = (read or runs.read)(folder)
  end
  local results = results_of.join(parts)
  return only and results_of.filter(results, only) or results, standings
end

---Tells of the runs that are unfinished or have failures.
---@param standings Status[]
function M.warn(standings)
  for _, status in ipairs(standings) do
    if not status.ok or #status.notes > 0 then
      terminal.say(display.report(status))
    end
  end
end

return M
