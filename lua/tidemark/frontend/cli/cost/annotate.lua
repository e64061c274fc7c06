local amounts = require "tidemark.util.amounts"
local annotate = require "tidemark.cost.accounting.annotate"
local common = require "tidemark.frontend.cli.cost.common"
local connections = require "tidemark.backend.slurm.connection"
local core = require "tidemark.core"
local flags = require "tidemark.frontend.cli.flags"
local grid = require "tidemark.util.grid"
local json = require "tidemark.report.export.json"
local periods = require "tidemark.cost.accounting.period"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"

local M = { summary = "Store the cost of each job that ended in a period in its SlurmDBD record." }

M.examples = [[
  tidemark cost annotate --since 2027-01-01            what it would do
  tidemark cost annotate --since 2027-01-01 --apply    as an administrator]]

local ACTIONS = { "write", "written", "unchanged", "skipped", "failed" }

---@param parser any
function M.declare(parser)
  common.period_flags(parser, "the month's first")
  parser:flag("--apply", "Write the comments; without it they are only shown.")
  common.site_flag(parser)
  flags.format(parser, { "table", "json" })
end

---@param annotations Annotation[]
local function emit_table(annotations)
  local rows = tables.filter(annotations, function(annotation)
    return annotation.action ~= "unchanged"
  end)
  local columns = {
    grid.column("job", rows, tables.field("job")),
    grid.column("cost", rows, function(row)
      return row.cost and amounts.format(row.cost)
    end),
    grid.column("action", rows, tables.field("action")),
    grid.column("field", rows, tables.field("field")),
    grid.column("comment", rows, function(row)
      return row.message and ("(%s)"):format(row.message) or row.comment
    end),
  }
  columns[#columns].is_whole = true
  if #rows > 0 then
    terminal.emit(grid.render(columns, #rows))
  end
end

---@param arguments table
---@return integer? code
function M.run(arguments)
  local period = periods.close(periods.enter(arguments))
  local model = common.model(arguments)
  local connection = connections.for_site(model.site)
  -- Without its settings, a job whose GPUs are not recorded would seem to have none.
  problem.check(model:facts(), model.failure, "ESLURM")
  local annotations, counts = annotate.plan(connection, model, period), {}
  if arguments.apply then
    annotate.apply(connection, annotations)
  end
  for _, annotation in ipairs(annotations) do
    counts[annotation.action] = (counts[annotation.action] or 0) + 1
  end

  local report = tables.merge(periods.view(period), { format = 1 })
  if arguments.format == "json" then
    report.jobs = core.json.array(tables.map(annotations, function(annotation)
      return tables.merge(json.nulls("cost field comment message"), annotation)
    end))
    common.emit_json(report)
  else
    emit_table(annotations)
  end
  local parts = tables.map(ACTIONS, function(action)
    local word = action == "write" and "to write with --apply" or action
    return counts[action] and ("%d %s"):format(counts[action], word)
  end)
  terminal.say(periods.describe(report))
  terminal.say("Jobs: " .. (parts[1] and table.concat(parts, ", ") or "none") .. ".")
  return (counts.skipped or counts.failed) and problem.EXIT.SURROUNDINGS_FAILED or problem.EXIT.FINE
end

return M
