-- Reads the runs that a command names.
local folders = require "tidemark.run.store.folder"
local results_of = require "tidemark.results"
local runs = require "tidemark.frontend.api.run"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local terminal_status = require "tidemark.report.terminal.status"
local text = require "tidemark.util.text"

local M = {}

---@param paths string[]  none for the newest run
---@param only? string
---@param read? fun(folder: Folder): Results, Status
---@return Results results, Status[] statuses
function M.read(paths, only, read)
  local parts, statuses = {}, {}
  for index, folder in ipairs(paths[1] and folders.open_each(paths) or { folders.open() }) do
    parts[index], statuses[index] = (read or runs.read)(folder)
  end
  local results = results_of.join(parts)
  return only and results_of.filter(results, only) or results, statuses
end

---Reports the runs that are unfinished or have failures.
---@param statuses Status[]
---@param is_brief? boolean  a report has the failures, so a finished run gets only its counts
function M.warn(statuses, is_brief)
  for _, status in ipairs(statuses) do
    if status.diagnosis then
      local words = require "tidemark.report.terminal.diagnosis"
      local headline = ("%s: %s"):format(status.run, words.headline(status.diagnosis))
      terminal.say_all({ (is_brief or statuses[2]) and text.printable(headline) or nil })
      terminal.say_all(tables.map(status.notes, text.printable))
      terminal.say_all({ terminal_status.next_step(status) })
    elseif is_brief and status.finished and not status.ok and #status.notes == 0 then
      terminal.say(terminal_status.line(status))
    elseif not status.ok or #status.notes > 0 then
      terminal.say(terminal_status.report(status))
    end
  end
end

return M
