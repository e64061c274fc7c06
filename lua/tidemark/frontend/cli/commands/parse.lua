local flags = require "tidemark.frontend.cli.flags"
local json = require "tidemark.report.export.json"
local labels = require "tidemark.plan.labels"
local listings = require "tidemark.report.terminal.listings"
local parsers = require "tidemark.parsers"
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

M.flags = {
  { "parser FORMAT", ("One of %s."):format(table.concat(parsers.names(), ", ")) },
  { "files FILE", "Logs; none, or -, is standard input.", args = "*" },
  { "--model NAME", "Hold MLPerf accuracy to this model's target." },
  { "--division NAME", "MLPerf's division; open has no target." },
  flags.format("table", "json", "csv"),
}

local function print_json(parsed)
  json.print({
    status = parsed.status,
    message = parsed.message,
    metrics = json.list(parsed.metrics, "unit better"),
    facts = parsed.facts,
    notes = parsed.notes,
    unranked = parsed.unranked,
  }, "message unranked")
end

---The columns are named as in `tidemark results`. Without metrics, one row holds the verdict.
local function as_csv(parsed)
  local rows, key_columns = {}, {}
  for index, metric in ipairs(#parsed.metrics > 0 and parsed.metrics or { {} }) do
    local key = labels.flatten(metric.key or {}, "key.")
    rows[index] = tables.merge(parsed, metric, key, { metric = metric.name })
    key_columns = tables.merge(key_columns, key)
  end
  local names = tables.extend({ "status" }, tables.keys(key_columns))
  tables.extend(names, { "metric", "value", "unit", "better", "message", "unranked" })
  return require("tidemark.report.export.csv").table(rows, names)
end

---@param arguments table
---@return integer code
function M.run(arguments)
  local paths = tables.map(#arguments.files > 0 and arguments.files or { "-" }, function(file)
    return file == "-" and "/dev/stdin" or file
  end)
  local options = { model = arguments.model, division = arguments.division }
  local parsed = parsers.read(arguments.parser, paths, options)
  if parsed.is_unreadable then
    problem.usage("%s", parsed.message)
  end
  if arguments.format == "json" then
    print_json(parsed)
  else
    terminal.emit(arguments.format == "csv" and as_csv(parsed) or listings.parsed(parsed))
    for _, facts in ipairs(parsed.facts) do
      terminal.say(text.printable(text.assignments(facts)))
    end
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
