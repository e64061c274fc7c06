-- Reads many runs as one set of results, for `tm.results`.
local folders = require "tidemark.run.store.folder"
local fs = require "tidemark.util.fs"
local lookup = require "tidemark.run.store.lookup"
local problem = require "tidemark.util.problem"
local results_of = require "tidemark.results"
local run_methods = require("tidemark.frontend.api.run_object").methods
local runs = require "tidemark.frontend.api.run"
local status_text = require "tidemark.report.terminal.status"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"

local M = {}

---@param list any
---@return Folder[]
local function open_listed(list)
  if type(list) ~= "table" or next(list) and not tables.is_list(list) then
    local example = "tm.results(nil, { name = ... })"
    problem.usage("tm.results: a folder or a list of runs comes first, as in %s", example)
  end
  return folders.open_each(tables.map(list, function(given)
    if getmetatable(given) == run_methods then
      return given.dir
    end
    return type(given) == "string" and given
      or problem.usage("tm.results: list runs or their folders, not a %s", type(given))
  end))
end

---A script may never print the results, so it is told here if values are missing from them.
---@param folder Folder
---@return Results
local function read(folder)
  local results, status = runs.read(folder)
  terminal.say_all({ not status.finished and status_text.line(status) or nil })
  terminal.say_all(tables.map(status.notes, text.printable))
  return results
end

---A run that was only found is left out if it is damaged. One that was named is an error.
---@param home? string
---@param filter tm.RunFilter
---@return Results[]
local function read_found(home, filter)
  if home and fs.kind(home .. "/run.json") then
    problem.usage("tm.results: %s is one run; name the folder that holds it, or give a list", home)
  end
  local found, complaints = lookup.runs(home, filter)
  local parts = tables.map(found, function(folder)
    local results, failure = problem.attempt(read, folder)
    complaints[#complaints + 1] = failure and failure.message
    return results
  end)
  for _, complaint in ipairs(complaints) do
    terminal.say("left out: " .. complaint)
  end
  return parts
end

---@param where? string|(Run|string)[]
---@param filter tm.RunFilter
---@return Results
function M.read(where, filter)
  local parts
  if where == nil or type(where) == "string" then
    parts = read_found(where, filter)
  elseif next(filter) then
    problem.usage("tm.results: a filter chooses among the runs in a folder, and not in a list")
  else
    parts = tables.map(open_listed(where), read)
  end
  -- Empty results would pass any check that a script makes of all their trials.
  if not parts[1] then
    local place = type(where) == "table" and "the list" or where or folders.HOME
    local wanted = next(filter) and " that fits " .. text.brief(filter) or ""
    problem.raise("ENOENT", text.printable(("tm.results: %s has no run%s"):format(place, wanted)))
  end
  return results_of.join(parts)
end

return M
