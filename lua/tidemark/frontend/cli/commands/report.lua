local changes = require "tidemark.results.compare.change"
local compare = require "tidemark.results.compare"
local flags = require "tidemark.frontend.cli.flags"
local fs = require "tidemark.util.fs"
local named_runs = require "tidemark.frontend.cli.named_runs"
local page_history = require "tidemark.report.page.history"
local problem = require "tidemark.util.problem"
local report = require "tidemark.report"
local run_order = require "tidemark.report.run_order"
local runs = require "tidemark.frontend.api.run"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"

local M = { summary = "Write the results of runs as a report." }

M.examples = [[
  tidemark report                        report.html, of the newest run
  tidemark report --format text          with plots, in the terminal
  tidemark report after --base before -o results.xml
  tidemark report tidemark-runs/nightly-* -o history.html
  tidemark report tidemark-runs/ray-* --format tensorboard]]

local STDOUT = "-"

M.flags = {
  flags.RUNS,
  { "-o --output PATH", "Where to write it; - is stdout." },
  { "--base RUN", "An earlier run to compare with." },
  flags.COMPARING,
  flags.only("trials"),
  flags.COLUMNS,
  {
    "--format",
    "By default html, unless PATH ends in .md, .txt or .xml.",
    choices = report.FORMATS,
  },
}

local function check_path(format, path)
  if path == "" then
    problem.usage("-o is empty")
  elseif format.render and (fs.kind(path) == "directory" or path:find("/$")) then
    problem.usage("%s is a folder; give -o the name of a file", path)
  elseif not format.render and path == STDOUT then
    problem.usage("this format is a folder, which cannot go to stdout")
  end
end

---@param format ReportFormat
---@param subject ReportSubject
---@param path string
local function write(format, subject, path)
  if path == STDOUT then
    return terminal.write(format.render(subject))
  elseif format.render then
    problem.check(fs.save(path, format.render(subject)))
  else
    terminal.say_all(format.write(subject, path))
  end
  named_runs.warn(subject.statuses, true)
  terminal.say("wrote " .. path)
end

---One damaged run would otherwise stop the report of every later night. With too few runs for a
---history, it is an error, since each of them matters.
---@param paths string[]
---@param only? string
---@return Results results, Status[] statuses, string[]? left_out
local function read(paths, only)
  local results, outcome = problem.attempt(named_runs.read, paths, only)
  if results then
    return results, outcome
  end
  local left_out = {}
  local whole = tables.filter(paths, function(path)
    local own, failure = problem.attempt(named_runs.read, { path })
    local is_damaged = not own and failure.code == "EJOURNAL"
    left_out[#left_out + 1] = is_damaged and "left out: " .. failure.message or nil
    return not is_damaged
  end)
  local statuses = {}
  if whole[1] and left_out[1] then
    results, statuses = named_runs.read(whole, only)
  end
  if not page_history.has_enough_runs(statuses) then
    error(outcome, 0)
  end
  terminal.say_all(tables.map(left_out, text.printable))
  return results, statuses, left_out
end

---@param arguments table
function M.run(arguments)
  local format = report.format(arguments.format, arguments.output)
  local path = arguments.output or format.default_path
  check_path(format, path)
  changes.threshold(arguments.threshold)
  local results, statuses, left_out = read(arguments.folders, arguments.only)
  if #results.trials == 0 then
    problem.usage("there is no trial to report%s", arguments.only and "; --only keeps none" or "")
  end
  runs.choose_columns(results, arguments.columns)
  local subject = { results = results, statuses = statuses, only = arguments.only }
  subject.compare_options = { threshold = arguments.threshold, ignore = arguments.ignore }
  subject.comparison, subject.left_out = results.comparison, left_out
  if arguments.base then
    local base, base_statuses = named_runs.read({ arguments.base }, arguments.only)
    local comparison = compare.results(base, run_order.newest(results), subject.compare_options)
    -- The base is named by its path if both folders have the same name.
    comparison.base = comparison.base == comparison.new and base_statuses[1].dir or comparison.base
    subject.comparison = comparison
  end
  write(format, subject, path)
end

return M
