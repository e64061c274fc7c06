local accounting = require "tidemark.report.terminal.accounting"
local common = require "tidemark.frontend.cli.cost.common"
local flags = require "tidemark.frontend.cli.flags"
local json = require "tidemark.report.export.json"
local terminal = require "tidemark.util.terminal"
local weights = require "tidemark.cost.accounting.weights"

local M = { summary = "From the prices of nodes to the lines for slurm.conf. It edits nothing." }

M.examples = [[
  tidemark cost weights 'cpu[01-12]=5000' 'gpu[01-12]=10000'
  tidemark cost weights 'cpu[01-12]=1,cpus=20' 'gpu[01-12]=2,cpus=20,gpus=2' --partition all]]

M.flags = {
  {
    "prices HOSTS=PRICE[,cpus=N[,gpus=[TYPE:]N]]",
    "The price of one such node; Slurm knows the hardware, unless it is given.",
    args = "+",
  },
  { "--partition NAME", "That the weights are for; by default the cluster's." },
  common.SITE,
  flags.format("conf", "json"),
}

---@param arguments table
function M.run(arguments)
  local report = weights.report(arguments.prices, common.model(arguments), arguments.partition)
  if arguments.format == "json" then
    report.nodes = json.list(report.nodes, "gpu_type")
    json.print(report)
  else
    terminal.emit(accounting.weights(report))
  end
  terminal.say_all(report.notes)
end

return M
