local flags = require "tidemark.frontend.cli.flags"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"

local M = { summary = "Read the numbers and the verdict out of a benchmark's log." }

M.examples = [[
  tidemark parse nccl slurm-812.out
  fio --output-format=json job.fio | tidemark parse fio --format csv
  tidemark parse loadgen mlperf_log_summary.txt accuracy.txt --model resnet50]]

local EXIT = problem.EXIT

---@param parser any
function M.declare(parser)
  local names = table.concat(require("tidemark.parsers").names(), ", ")
  parser:argument("parser", ("One of %s."):format(names)):argname("FORMAT")
  parser:argument("files", "Logs; none, or -, is standard input."):argname("FILE"):args("*")
  parser:option("--model", "Hold MLPerf accuracy to this model's target."):argname("NAME")
  parser:option("--division", "MLPerf's division; open has no target."):argname("NAME")
  flags.format(parser, { "table", "json", "csv" })
end

local function as_table(parsed)
  local grid, metrics = require "tidemark.util.grid", parsed.metrics
  local key = grid.column("key", metrics, function(metric)
    return next(metric.key) and text.assignments(metric.key)
  end)
  key.is_whole = true
  local columns = { grid.column("metric", metrics, tables.field("name")) }
  if next(key.cells) then
    columns[#columns + 1] = key
  end
  for _, name in ipairs({ "value", "unit", "better" }) do
    columns[#columns + 1] = grid.column(name, metrics, tables.field(name))
  end
  return #metrics > 0 and grid.render(columns, #metrics) or ""
end

local function as_json(parsed)
  local json = require("tidemark.core").json
  local metrics = tables.map(parsed.metrics, function(metric)
    return tables.merge({ unit = json.null, better = json.null }, metric)
  end)
  return require("tidemark.report.export.json").json({
    format = 1,
    status = parsed.status,
    message = parsed.message or json.null,
    metrics = json.array(metrics),
    facts = parsed.facts,
    notes = parsed.notes,
    unranked = parsed.unranked or json.null,
  })
end

---The columns are named as in `tidemark results`. Without metrics, one row holds the verdict.
local function as_csv(parsed)
  local csv = require "tidemark.report.export.csv"
  local flatten = require("tidemark.plan.labels").flatten
  local rows, key_columns = {}, {}
  for index, metric in ipairs(#parsed.metrics > 0 and parsed.metrics or { {} }) do
    local key = flatten(metric.key or {}, "key.")
    rows[index] = tables.merge(parsed, metric, key, { metric = metric.name })
    key_columns = tables.merge(key_columns, key)
  end
  local names = tables.extend({ "status" }, tables.keys(key_columns))
  tables.extend(names, { "metric", "value", "unit", "better", "message", "unranked" })
  return csv.table(rows, names)
end

local WRITERS = { table = as_table, json = as_json, csv = as_csv }

---@param arguments table
---@return integer code
function M.run(arguments)
  local parsers = require "tidemark.parsers"
  local paths = tables.map(#arguments.files > 0 and arguments.files or { "-" }, function(file)
    return file == "-" and "/dev/stdin" or file
  end)
  local options = { model = arguments.model, division = arguments.division }
  local parsed = parsers.read(arguments.parser, paths, options)
  if parsed.is_unreadable then
    problem.usage("%s", parsed.message)
  end
  terminal.emit(WRITERS[arguments.format](parsed))
  for _, facts in ipairs(arguments.format == "json" and {} or parsed.facts) do
    terminal.say(text.printable(text.assignments(facts)))
  end
  for _, note in ipairs(parsed.notes) do
    terminal.say(note)
  end
  if parsed.unranked then
    terminal.say("not to be ranked: " .. parsed.unranked)
  end
  if parsed.status == "failed" then
    terminal.say(terminal.paint("failed", "failed") .. ": " .. parsed.message)
    return EXIT.FAILED
  end
  return EXIT.FINE
end

return M
