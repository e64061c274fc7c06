local fetch = require "tidemark.job.cache.fetch"
local flags = require "tidemark.frontend.cli.flags"
local listings = require "tidemark.report.terminal.listings"
local plans = require "tidemark.plan"

local M = { summary = "Bring a recipe's images and datasets into the cache." }

M.examples = [[
  tidemark fetch mine.lua
  tidemark fetch mine.lua --site cluster.lua --only 'nodes.label == "h100"'
  tidemark fetch mine.lua --format json]]

M.flags = { flags.PLANNING, flags.format("table", "json") }

---@param arguments table
function M.run(arguments)
  local recipe, options = flags.recipe_and_options(arguments)
  local needed = fetch.of(plans.preview(recipe, options), true)
  fetch.fetch(needed, options.quiet)
  listings.print_assets(needed, arguments.format)
end

return M
