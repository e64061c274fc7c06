local bundled = require "tidemark.recipe.bundled"
local flags = require "tidemark.frontend.cli.flags"
local json = require "tidemark.report.export.json"
local problem = require "tidemark.util.problem"
local recipe_loader = require "tidemark.recipe.loader"
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"
local terminal = require "tidemark.util.terminal"

local M = { summary = "List the bundled recipes." }

M.examples = [[
  tidemark list
  tidemark list --format json    with the path of each, to copy from]]

M.flags = { flags.format("table", "json") }

---@param arguments table
function M.run(arguments)
  problem.check(bundled.dir())
  local rows = {}
  for name, path in tables.sorted_pairs(recipe_loader.bundled()) do
    rows[#rows + 1] =
      { name = name, description = recipe_loader.load(path).description, path = path }
  end
  if arguments.format == "json" then
    return json.print({ recipes = rows })
  end
  terminal.emit(tabulate.render(rows, { "name", { "description", is_whole = true } }))
end

return M
