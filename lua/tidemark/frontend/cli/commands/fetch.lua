local fetch = require "tidemark.job.cache.fetch"
local flags = require "tidemark.frontend.cli.flags"
local listings = require "tidemark.report.terminal.listings"
local plans = require "tidemark.plan"
local tables = require "tidemark.util.tables"

local M = { summary = "Bring a recipe's images and datasets into the cache." }

M.examples = [[
  tidemark fetch mine.lua
  tidemark fetch mine.lua --site cluster.lua --only 'nodes.label == "h100"'
  tidemark fetch mine.lua --format json]]

M.flags = { flags.PLANNING, flags.format("table", "json") }

---@param arguments table
---@return integer code
function M.run(arguments)
  local recipe, options = flags.recipe_and_options(arguments)
  local plan = plans.preview(recipe, options, "fetch")
  local fetched, failures = fetch.for_plan(plan, options.quiet, true)
  listings.print_assets(fetched, arguments.format)
  local unfetched = tables.map(tables.keys(failures), function(id)
    return { failure = failures[id] }
  end)
  return flags.report_failures(tables.extend(unfetched, plan.points))
end

return M
