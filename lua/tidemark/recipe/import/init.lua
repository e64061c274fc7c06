-- Turns other tools' files into recipes. An importer only writes Lua, and that text is loaded. So
-- what runs is exactly what `tidemark import` prints and the run folder keeps.
local chunks = require "tidemark.recipe.lua.chunks"
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"
local writer = require "tidemark.recipe.lua.writer"

local M = {}

---These name the modules `tidemark.recipe.import.NAME`, in the order in which they are asked.
---@type string[]
M.IMPORTERS = { "oscar", "cloudai" }

---@class Importer
---@field tool string  whose files it reads
---@field takes string  which files, for messages
---@field recognises fun(path: string): any  a file or folder that exists; only a quick look
---@field translate fun(paths: string[], flags: ImportFlags): Translation  or raises a problem

---@class ImportFlags  of the command, since what files mean can depend on the cluster
---@field site? string
---@field backend? string
---@field load_site? fun(): Site  the one that `site` names, or else the one that is set up here

---@class Translation
---@field code string  Lua that returns the recipe, with absolute paths so that it can move
---@field origins? table<integer, string>  by line of the code, where in the files it comes from
---@field warnings? string[]  what has no effect here, or another one than in the tool
---@field options? table<string, string|integer>  run options that no recipe holds; flags win

---@class Imported: Translation
---@field title string  stands for the code's file in messages

---@return Importer[]
local function importers()
  return tables.map(M.IMPORTERS, function(name)
    return (require("tidemark.recipe.import." .. name))
  end)
end

---@param paths string[]
---@return Importer? importer  the first that recognises any of them
function M.find(paths)
  local present = tables.filter(paths, fs.kind)
  return tables.find(importers(), function(importer)
    return tables.any(present, importer.recognises)
  end)
end

local function refuse(paths)
  local lines = tables.map(importers(), function(importer)
    return ("\n  %s: %s"):format(importer.tool, importer.takes)
  end)
  local names = text.printable(table.concat(paths, ", "))
  problem.usage("%s: expected one recipe, or another tool's files%s", names, table.concat(lines))
end

local function heading(importer, paths, options)
  local names = table.concat(tables.map(paths, fs.basename), ", ")
  local lines = { writer.comment(("Imported from %s's %s."):format(importer.tool, names)) }
  for name, value in tables.sorted_pairs(options or {}) do
    local flag = ("--%s %s"):format(name:gsub("_", "-"), core.template.quote(tostring(value)))
    lines[#lines + 1] = writer.comment(("Run it with %s, which a recipe cannot say."):format(flag))
  end
  return table.concat(lines, "\n") .. "\n"
end

---Translates the files, and prints the warnings.
---@param paths string[]  files or folders
---@param flags? ImportFlags
---@return Imported
function M.translate(paths, flags)
  for _, path in ipairs(paths) do
    if not fs.kind(path) then
      problem.usage("%s: no such file or folder", text.printable(path))
    end
  end
  local importer = assert(M.find(paths) or refuse(paths))
  local translation = importer.translate(paths, flags or {})
  for _, warning in ipairs(translation.warnings or {}) do
    terminal.say("warning: " .. warning)
  end
  local above, origins = heading(importer, paths, translation.options), {}
  local _, lines_above = above:gsub("\n", "")
  for line, position in pairs(translation.origins or {}) do
    origins[lines_above + line] = position
  end
  return tables.merge(translation, {
    code = above .. translation.code,
    title = chunks.generated_from(paths, origins),
  })
end

return M
