local compare = require "tidemark.results.compare"
local comparison_text = require "tidemark.report.terminal.comparison"
local failures = require "tidemark.results.compare.failures"
local flags = require "tidemark.frontend.cli.flags"
local gc = require "tidemark.util.gc"
local hosts = require "tidemark.results.compare.hosts"
local hosts_text = require "tidemark.report.terminal.hosts"
local json = require "tidemark.report.export.json"
local named_runs = require "tidemark.frontend.cli.named_runs"
local problem = require "tidemark.util.problem"
local terminal = require "tidemark.util.terminal"
local wording = require "tidemark.report.wording"

local M = { summary = "Set a run against an earlier one, or its hosts against each other." }

M.examples = [[
  tidemark compare before after
  tidemark compare before after --ignore version --threshold 2%
  tidemark compare --by host             sick nodes and links in the newest run]]

local EXIT = problem.EXIT

M.flags = {
  { "base BASE", "The earlier run's folder.", args = "?" },
  { "new NEW", "The later run's folder.", args = "?" },
  flags.COMPARING,
  {
    "--by",
    "With two runs, each host against itself; with one, against its like.",
    choices = { "host" },
  },
  { "--strict", "Exit with 1 also if something is missing or inconclusive." },
  flags.only("trials"),
  flags.format("table", "json", "markdown"),
}

---@param path? string
---@return Results results, string dir
local function read(path, only)
  local results, statuses = named_runs.read({ path }, only)
  terminal.say_all(statuses[1].notes)
  terminal.say_all(wording.warnings(results))
  return results, statuses[1].dir
end

local function compare_hosts(arguments)
  local results = read(arguments.base, arguments.only)
  if results.diagnosis then
    problem.usage("this run is a diagnosis, whose findings `tidemark results` shows")
  end
  local report = hosts.of(results, arguments)
  if #report.judged + #report.unjudged == 0 then
    problem.usage('no point of this run is pinned to hosts; give it each = "node" or pairs')
  end
  if arguments.format == "json" then
    json.print_hosts(report)
  else
    terminal.emit(hosts_text.report(report, arguments.format == "markdown"))
  end
  if #report.judged == 0 then
    return EXIT.BAD_INPUT
  end
  local has_doubts = arguments.strict and #report.doubtful + #report.unjudged > 0
  return report.ok and not has_doubts and EXIT.FINE or EXIT.FAILED
end

---@return Comparison
local function comparison_of(arguments)
  local base, base_dir = read(arguments.base, arguments.only)
  local new, new_dir = read(arguments.new, arguments.only)
  if base_dir == new_dir then
    terminal.say("BASE and NEW are the same run")
  end
  return compare.results(base, new, arguments)
end

local function compare_runs(arguments)
  local comparison = comparison_of(arguments)
  gc.reclaim(#comparison.rows)
  if arguments.format == "json" then
    json.print_comparison(comparison)
    terminal.say(comparison_text.headline(comparison))
  else
    terminal.emit(
      comparison_text.report(comparison, arguments.format == "markdown", terminal.write)
    )
  end
  if comparison.matched == 0 and not failures.fail_comparison(comparison.failures) then
    return EXIT.BAD_INPUT
  end
  return comparison.ok and EXIT.FINE or EXIT.FAILED
end

---@param arguments table
---@return integer code
function M.run(arguments)
  if arguments.new then
    return compare_runs(arguments)
  elseif not arguments.by then
    problem.usage("give two runs, BASE and NEW, or one with --by host; `tidemark runs` lists them")
  end
  return compare_hosts(arguments)
end

return M
