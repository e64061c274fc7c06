local flags = require "tidemark.frontend.cli.flags"
local json = require "tidemark.report.export.json"
local listings = require "tidemark.report.terminal.listings"
local terminal = require "tidemark.util.terminal"

local M = { summary = "List the cluster's nodes with their CPUs, memory and GPUs." }

M.examples = [[
  tidemark nodes
  tidemark nodes --partition gpu --usable
  tidemark nodes --format json    each node, and the totals]]

M.flags = {
  { "--partition NAME", "Only the nodes of this partition." },
  {
    are_exclusive = true,
    { "--responding", "Only nodes that answer the controller." },
    { "--usable", "Only nodes that take jobs: not down, drained or in maintenance." },
  },
  flags.SITE,
  flags.format("table", "json"),
}

---@param arguments table
function M.run(arguments)
  local capacity = require "tidemark.backend.slurm.client.capacity"
  local site = require("tidemark.recipe.loader").site(arguments.site)
  local only = arguments.usable and "usable" or arguments.responding and "responding" or nil
  local filter = { partition = arguments.partition, only = only }
  local nodes = capacity.nodes(require("tidemark.backend.slurm.connection").for_site(site), filter)
  local totals = capacity.totals(nodes)
  if arguments.format == "json" then
    return json.print({ nodes = json.list(nodes, "arch"), totals = totals })
  end
  terminal.emit(listings.nodes(nodes, totals))
end

return M
