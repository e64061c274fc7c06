local common = require "tidemark.frontend.cli.cost.common"
local core = require "tidemark.core"
local flags = require "tidemark.frontend.cli.flags"
local json = require "tidemark.report.export.json"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"
local weights = require "tidemark.cost.accounting.weights"

local M = { summary = "From the prices of nodes to the lines for slurm.conf. It edits nothing." }

M.examples = [[
  tidemark cost weights 'cpu[01-12]=5000' 'gpu[01-12]=10000'
  tidemark cost weights 'cpu[01-12]=1,cpus=20' 'gpu[01-12]=2,cpus=20,gpus=2' --partition all]]

---@param parser any
function M.declare(parser)
  parser
    :argument("prices", "The price of one such node; Slurm knows the hardware, unless it is given.")
    :argname("HOSTS=PRICE[,cpus=N[,gpus=[TYPE:]N]]")
    :args("+")
  parser
    :option("--partition", "That the weights are for; by default the cluster's.")
    :argname("NAME")
  common.site_flag(parser)
  flags.format(parser, { "conf", "json" })
end

---@param kind NodeKind
local function describe(kind)
  local hardware = text.plural(kind.cpus, "CPU")
  if kind.gpus > 0 then
    hardware = ("%s and %s"):format(hardware, text.plural(kind.gpus, "GPU"))
  end
  local line = "# %s: %s for %s; a whole node is billed %g an hour"
  return line:format(kind.nodes, hardware, text.scalar(kind.price), kind.billing)
end

---@param arguments table
function M.run(arguments)
  local report = weights.report(arguments.prices, common.model(arguments), arguments.partition)
  if arguments.format == "json" then
    report.nodes = core.json.array(tables.map(report.nodes, function(kind)
      return tables.merge(json.nulls("gpu_type"), kind)
    end))
    common.emit_json(report)
  else
    terminal.emit(
      table.concat(tables.extend(tables.map(report.nodes, describe), report.lines), "\n")
    )
  end
  for _, note in ipairs(report.notes) do
    terminal.say(note)
  end
end

return M
