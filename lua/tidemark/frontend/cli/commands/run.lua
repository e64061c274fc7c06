local flags = require "tidemark.frontend.cli.flags"
local output = require "tidemark.frontend.cli.output"
local start = require "tidemark.frontend.api.start"

local M = { summary = "Run a recipe and print its results." }

M.examples = [[
  tidemark run stream
  tidemark run mine.lua --set size=1M,64M --repeats 5
  tidemark run mine.lua --resource partition=gpu --resource count=1,2,4 --detach
  tidemark run mine.lua --only 'algo == "Ring"' --backend local
  tidemark run gpu-acceptance    a verdict on each GPU node
  tidemark run mine.lua --against tidemark-runs/last-night    the gate for CI
  tidemark run mine.lua --set version=old,new --paired version]]

M.flags = { flags.PLANNING, flags.RESULTS }

---@param arguments table
---@return integer code
function M.run(arguments)
  local folder = start.create(flags.recipe_and_options(arguments))
  -- The new folder has the budget already.
  arguments.budget = nil
  return output.drive(folder, arguments)
end

return M
