local common = require "tidemark.frontend.cli.cost.common"
local connections = require "tidemark.backend.slurm.connection"
local core = require "tidemark.core"
local csv = require "tidemark.report.export.csv"
local dumps = require "tidemark.cost.accounting.dump"
local flags = require "tidemark.frontend.cli.flags"
local grid = require "tidemark.util.grid"
local json = require "tidemark.report.export.json"
local periods = require "tidemark.cost.accounting.period"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local usage = require "tidemark.cost.accounting.usage"

local M = { summary = "What jobs used and cost, from sacct or a saved dump of it." }

M.examples = [[
  tidemark cost usage --by job    your jobs this month, with the GPUs that each had
  tidemark cost usage --all-users --since 2027-01-01 --until 2027-02-01 --by account,user
  tidemark cost usage --input january.txt --site prices.lua --format csv]]

local FIGURES = { "jobs", "cpu_hours", "gpu_hours", "gpus_per_job" }
local TITLES =
  { jobs = "jobs", cpu_hours = "CPU-hours", gpu_hours = "GPU-hours", gpus_per_job = "GPUs a job" }

---@param parser any
function M.declare(parser)
  common.period_flags(parser, "the month's first")
  parser:flag("--all-users", "Everyone's jobs, and not only yours. A dump always counts whole.")
  parser
    :option(
      "--by",
      "Group by some of " .. table.concat(usage.GROUPINGS, ",") .. ".",
      "account,user"
    )
    :argname("LIST")
  parser:option("--input", "A saved output of sacct --parsable2, or - for stdin."):argname("FILE")
  parser:flag("--assume-no-gpus", "Believe a dump without GPUs, though Slurm cannot be asked.")
  common.site_flag(parser)
  flags.format(parser, { "table", "csv", "json" })
end

---@param report UsageReport
---@return string[]
local function units_in(report)
  local units = {}
  for _, row in ipairs(report.rows) do
    for unit in pairs(row.cost or {}) do
      units[unit] = true
    end
  end
  return tables.keys(units)
end

---@return number? amount  nil only if it is not known
local function cost_in(row, unit)
  return row.cost and (row.cost[unit] or 0)
end

local function figure_column(title, rows, value_of)
  local column = grid.column(title, rows, function(row)
    return value_of(row) and grid.number(value_of(row)) or "?"
  end)
  column.is_numeric = true
  return column
end

---@param report UsageReport
local function as_table(report)
  local total = tables.merge(report.total)
  for index, name in ipairs(report.by) do
    total[name] = index == 1 and "total" or ""
  end
  local rows = tables.extend(tables.merge(report.by[1] and report.rows), { total })
  local columns = tables.map(report.by, function(name)
    return grid.column(name, rows, tables.field(name))
  end)
  for _, name in ipairs(FIGURES) do
    table.insert(columns, figure_column(TITLES[name], rows, tables.field(name)))
  end
  local units = units_in(report)
  for _, unit in ipairs(units[1] and units or { false }) do
    columns[#columns + 1] = figure_column(
      unit and ("cost (%s)"):format(unit) or "cost",
      rows,
      function(row)
        return cost_in(row, unit)
      end
    )
  end
  return grid.render(columns, #rows)
end

---@param report UsageReport
local function as_csv(report)
  local units, names = units_in(report), tables.extend(tables.merge(report.by), FIGURES)
  local rows = tables.map(report.rows, tables.merge)
  for _, unit in ipairs(units) do
    table.insert(names, "cost." .. unit)
    for _, row in ipairs(rows) do
      row["cost." .. unit] = cost_in(row, unit)
    end
  end
  return csv.table(rows, names)
end

---@param report UsageReport
local function as_json(report)
  local no_figures = json.nulls("cost " .. table.concat(FIGURES, " "))
  local no_names = json.nulls(table.concat(report.by, " "))
  local view = tables.merge(json.nulls("since until"), report)
  view.total = tables.merge(no_figures, report.total)
  view.rows = core.json.array(tables.map(report.rows, function(row)
    return tables.merge(no_figures, no_names, row)
  end))
  return json.json(view)
end

local WRITERS = { table = as_table, csv = as_csv, json = as_json }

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
  terminal.emit(WRITERS[arguments.format](report))
  common.say_remarks(report, dump.title)
  if report.damaged_rows > 0 then
    return problem.EXIT.BAD_INPUT
  end
  return not report.total.cost and problem.EXIT.SURROUNDINGS_FAILED or problem.EXIT.FINE
end

return M
