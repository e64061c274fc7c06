local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local recipe_loader = require "tidemark.recipe.loader"
local recipes = require "tidemark.recipe"
local terminal = require "tidemark.util.terminal"

local M = { summary = "Print another tool's files as the recipe that `run` makes of them." }

M.examples = [[
  tidemark import config.yaml run_config.csv
  tidemark import config.yaml run_config.csv -o mlperf.lua
  tidemark import conf/test_scenario/nccl.toml conf/system/lab.toml]]

M.flags = {
  { "files FILE", "The tool's files or folders, in any order.", args = "+" },
  { "-o --output PATH", "Write the recipe into this new file." },
}

---@param arguments table
function M.run(arguments)
  local code = assert(recipes.source(recipe_loader.import(arguments.files))).text
  local path = arguments.output
  if not path then
    return terminal.emit(code)
  elseif path == "" then
    problem.usage("-o is empty")
  end
  problem.check(fs.save_new(path, code))
  terminal.say(("wrote %s; next: tidemark plan %s"):format(path, core.template.quote(path)))
end

return M
