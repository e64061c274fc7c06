local bundled = require "tidemark.recipe.bundled"
local flags = require "tidemark.frontend.cli.flags"
local grid = require "tidemark.util.grid"
local json = require "tidemark.report.export.json"
local problem = require "tidemark.util.problem"
local recipe_loader = require "tidemark.recipe.loader"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"

local M = { summary = "List the bundled recipes." }

M.examples = [[
  tidemark list
  tidemark list --format json    with the path of each, to copy from]]

---@param parser any
function M.declare(parser)
  flags.format(parser, { "table", "json" })
end

---@param arguments table
function M.run(arguments)
  problem.check(bundled.dir())
  local rows = {}
  for name, path in tables.sorted_pairs(recipe_loader.bundled()) do
    rows[#rows + 1] =
      { name = name, description = recipe_loader.load(path).description, path = path }
  end
  if arguments.format == "json" then
    return terminal.emit(json.json({ format = 1, recipes = rows }))
  end
  local names = grid.column("name", rows, tables.field("name"))
  local descriptions = grid.column("description", rows, tables.field("description"))
  descriptions.is_whole = true
  terminal.emit(grid.render({ names, descriptions }, #rows))
end

return M
