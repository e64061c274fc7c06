local flags = require "tidemark.frontend.cli.flags"
local listings = require "tidemark.report.terminal.listings"
local parsers = require "tidemark.parsers"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = { summary = "Read the numbers and the verdict out of a benchmark's log." }

M.examples = [[
  tidemark parse nccl slurm-812.out
  fio --output-format=json job.fio | tidemark parse fio --format csv
  tidemark parse loadgen mlperf_log_summary.txt accuracy.txt --model resnet50]]

M.flags = {
  { "parser FORMAT", ("One of %s."):format(table.concat(parsers.names(), ", ")) },
  { "files FILE", "Logs; none, or -, is standard input.", args = "*" },
  { "--model NAME", "Hold MLPerf accuracy to this model's target." },
  { "--division NAME", "MLPerf's division; open has no target." },
  flags.format("table", "json", "csv"),
}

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
  listings.print_parsed(parsed, arguments.format)
  return parsed.status == "failed" and problem.EXIT.FAILED or problem.EXIT.FINE
end

return M
