local fetch = require "tidemark.job.cache.fetch"
local flags = require "tidemark.frontend.cli.flags"
local json = require "tidemark.report.export.json"
local plans = require "tidemark.plan"
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"
local terminal = require "tidemark.util.terminal"

local M = { summary = "Bring a recipe's images and datasets into the cache." }

M.examples = [[
  tidemark fetch mine.lua
  tidemark fetch mine.lua --site cluster.lua --only 'nodes.label == "h100"'
  tidemark fetch mine.lua --format json]]

M.flags = { flags.PLANNING, flags.format("table", "json") }

---@param asset Asset
local function state_of(asset)
  if asset.method == "remote" then
    return "remote"
  elseif asset.method == "local" then
    return "present"
  end
  return asset.fetched and "fetched" or "cached"
end

---@param asset Asset
local function row_of(asset)
  return {
    kind = asset.kind,
    source = asset.source,
    state = state_of(asset),
    digest = asset.digest,
    path = asset.path,
  }
end

---@param arguments table
function M.run(arguments)
  local recipe, options = flags.recipe_and_options(arguments)
  local needed = fetch.of(plans.preview(recipe, options), true)
  fetch.fetch(needed, options.quiet)
  local rows = tables.map(needed, row_of)
  if arguments.format == "json" then
    json.print({ assets = json.list(rows, "digest") })
  elseif #rows == 0 then
    terminal.say("the recipe has no image and no dataset")
  else
    terminal.emit(tabulate.render(rows, { "kind", "source", "state", "digest", "path" }))
  end
end

return M
