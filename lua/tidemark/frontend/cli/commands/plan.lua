local comparing = require "tidemark.frontend.api.comparing"
local flags = require "tidemark.frontend.cli.flags"
local planning = require "tidemark.plan"
local point_table = require "tidemark.plan.point_table"
local preview_of = require("tidemark.report.terminal.plan").preview
local problem = require "tidemark.util.problem"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"

local M = { summary = "Show the points of a recipe and their highest cost, and submit nothing." }

M.examples = [[
  tidemark plan stream
  tidemark plan mine.lua --backend slurm --scripts scripts/
  tidemark plan mine.lua --set size=1M,64M --format json]]

M.flags = {
  flags.PLANNING,
  { "--scripts DIR", "Write each point's job script into this folder." },
  flags.format("table", "json", "markdown"),
}

-- The modules that only some flags need are loaded late, so that `plan` starts quickly.

local function write_scripts(plan, dir)
  if require("tidemark.run.store.folder").enclosing(dir) then
    problem.usage("%s belongs to a run, which is never overwritten", dir)
  end
  local scripts = require "tidemark.plan.scripts"
  return ("wrote %s to %s"):format(text.plural(scripts.write(plan, dir), "script"), dir)
end

---@param arguments table
---@return integer code
function M.run(arguments)
  local recipe, options = flags.recipe_and_options(arguments)
  local plan = arguments.scripts and planning.make(recipe, options, arguments.scripts, "scripts")
    or planning.preview(recipe, options)
  comparing.check(plan, options)
  local preview = preview_of(plan, options.budget)
  if arguments.scripts then
    table.insert(plan.notes, write_scripts(plan, arguments.scripts))
  end
  if arguments.format == "json" then
    require("tidemark.report.export.json").print_plan(preview)
  else
    terminal.emit(preview:table(arguments.format == "markdown", terminal.write))
  end
  terminal.say_all(preview:remarks())
  return flags.report_failures(point_table.kinds(plan.points))
end

return M
