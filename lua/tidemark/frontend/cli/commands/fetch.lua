local core = require "tidemark.core"
local fetch = require "tidemark.job.cache.fetch"
local flags = require "tidemark.frontend.cli.flags"
local grid = require "tidemark.util.grid"
local json = require "tidemark.report.export.json"
local plans = require "tidemark.plan"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"

local M = { summary = "Bring a recipe's images and datasets into the cache." }

M.examples = [[
  tidemark fetch mine.lua
  tidemark fetch mine.lua --site cluster.lua --only 'nodes.label == "h100"'
  tidemark fetch mine.lua --format json]]

local COLUMNS = { "kind", "source", "state", "digest", "path" }

---@param parser any
function M.declare(parser)
  flags.planning(parser)
  flags.format(parser, { "table", "json" })
end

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
    local completed = tables.map(rows, function(row)
      return tables.merge({ digest = core.json.null }, row)
    end)
    terminal.emit(json.json({ format = 1, assets = core.json.array(completed) }))
  elseif #rows == 0 then
    terminal.say("the recipe has no image and no dataset")
  else
    local columns = tables.map(COLUMNS, function(name)
      return grid.column(name, rows, tables.field(name))
    end)
    terminal.emit(grid.render(columns, #rows))
  end
end

return M
