local accounting = require "tidemark.report.terminal.accounting"
local annotate = require "tidemark.cost.accounting.annotate"
local common = require "tidemark.frontend.cli.cost.common"
local connections = require "tidemark.backend.slurm.connection"
local flags = require "tidemark.frontend.cli.flags"
local json = require "tidemark.report.export.json"
local periods = require "tidemark.cost.accounting.period"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"

local M = { summary = "Store the cost of each job that ended in a period in its SlurmDBD record." }

M.examples = [[
  tidemark cost annotate --since 2027-01-01            what it would do
  tidemark cost annotate --since 2027-01-01 --apply    as an administrator]]

M.flags = {
  common.period_flags("the month's first"),
  { "--apply", "Write the comments; without it they are only shown." },
  common.SITE,
  flags.format("table", "json"),
}

---@param arguments table
---@return integer? code
function M.run(arguments)
  local period = periods.close(periods.enter(arguments))
  local model = common.model(arguments)
  local connection = connections.for_site(model.site)
  -- Slurm's settings are needed, or a job whose GPUs are not recorded would seem to have none.
  problem.check(model:facts(), model.failure, "ESLURM")
  local annotations, counts = annotate.plan(connection, model, period), {}
  if arguments.apply then
    annotate.apply(connection, annotations)
  end
  for _, annotation in ipairs(annotations) do
    counts[annotation.action] = (counts[annotation.action] or 0) + 1
  end

  local report = periods.view(period)
  if arguments.format == "json" then
    local jobs = json.list(annotations, "cost field comment message")
    json.print(tables.merge(report, { jobs = jobs }))
  else
    terminal.emit(accounting.annotations(annotations))
  end
  terminal.say(periods.describe(report))
  terminal.say(accounting.annotation_counts(counts))
  return (counts.skipped or counts.failed) and problem.EXIT.SURROUNDINGS_FAILED or problem.EXIT.FINE
end

return M
