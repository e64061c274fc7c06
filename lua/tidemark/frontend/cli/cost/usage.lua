local accounting = require "tidemark.report.terminal.accounting"
local common = require "tidemark.frontend.cli.cost.common"
local connections = require "tidemark.backend.slurm.connection"
local core = require "tidemark.core"
local dumps = require "tidemark.cost.accounting.dump"
local flags = require "tidemark.frontend.cli.flags"
local periods = require "tidemark.cost.accounting.period"
local problem = require "tidemark.util.problem"
local usage = require "tidemark.cost.accounting.usage"

local M = { summary = "What jobs used and cost, from sacct or a saved dump of it." }

M.examples = [[
  tidemark cost usage --by job    your jobs this month, with the GPUs that each had
  tidemark cost usage --all-users --since 2027-01-01 --until 2027-02-01 --by account,user
  tidemark cost usage --input january.txt --site prices.lua --format csv]]

M.flags = {
  common.period_flags("the month's first"),
  { "--all-users", "Everyone's jobs, and not only yours. A dump always counts whole." },
  {
    "--by LIST",
    "Group by some of " .. table.concat(usage.GROUPINGS, ",") .. ".",
    default = "account,user",
  },
  { "--input FILE", "A saved output of sacct --parsable2, or - for stdin." },
  { "--assume-no-gpus", "Believe a dump without GPUs, though Slurm cannot be asked." },
  common.SITE,
  flags.format("table", "csv", "json"),
}

---@param arguments table
---@return integer? code
function M.run(arguments)
  local by, period = usage.groupings(arguments.by), periods.enter(arguments)
  local model, uid = common.model(arguments), not arguments.all_users and core.system.identity().uid
  local dump <close> = arguments.input and dumps.saved(arguments.input)
    or dumps.of_sacct(connections.for_site(model.site), periods.close(period), uid or nil)
  local options = { dump = dump, model = model, period = period, by = by }
  local report = usage.report(options, arguments.assume_no_gpus)
  if arguments.all_users and not arguments.input then
    report.notes[#report.notes + 1] = dumps.privacy_note(model:facts(), "jobs")
  end
  accounting.print_usage(report, arguments.format)
  common.say_remarks(report, dump.title)
  if report.damaged_rows > 0 then
    return problem.EXIT.BAD_INPUT
  end
  return not report.total.cost and problem.EXIT.SURROUNDINGS_FAILED or problem.EXIT.FINE
end

return M
