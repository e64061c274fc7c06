local flags = require "tidemark.frontend.cli.flags"
local named_runs = require "tidemark.frontend.cli.named_runs"
local page_history = require "tidemark.report.page.history"
local problem = require "tidemark.util.problem"
local report = require "tidemark.report"
local reports = require "tidemark.frontend.api.report"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"

local M = { summary = "Write the results of runs as a report." }

M.examples = [[
  tidemark report                        report.html, of the newest run
  tidemark report --format text          with plots, in the terminal
  tidemark report after --base before -o results.xml
  tidemark report --title "Rack 7" --note "Order 4711" --no-costs
  tidemark report tidemark-runs/nightly-* -o history.html
  tidemark report tidemark-runs/ray-* --format tensorboard]]

M.flags = {
  flags.RUNS,
  { "-o --output PATH", "Where to write it; - is stdout." },
  { "--base RUN", "An earlier run to compare with." },
  { "--title TEXT", "The heading; by default the recipe's name." },
  { "--note TEXT", "A paragraph for the top of the report.", count = "*" },
  { "--no-costs", "Leave out prices, budgets and all that is derived from them." },
  flags.COMPARING,
  flags.only("trials"),
  flags.COLUMNS,
  {
    "--format",
    "By default html, unless PATH ends in .md, .txt or .xml.",
    choices = report.FORMATS,
  },
}

---One damaged run would otherwise stop the report of every later night. With too few runs for a
---history, it is an error, since each of them matters.
---@param paths string[]
---@return Results results, Status[] statuses, string[]? left_out
local function read(paths)
  local results, outcome = problem.attempt(named_runs.read, paths)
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
    results, statuses = named_runs.read(whole)
  end
  if not page_history.has_enough_runs(statuses) then
    error(outcome, 0)
  end
  terminal.say_all(tables.map(left_out, text.printable))
  return results, statuses, left_out
end

---@param arguments table
function M.run(arguments)
  reports.check(arguments)
  local results, statuses, left_out = read(arguments.folders)
  local base = arguments.base and named_runs.read({ arguments.base })
  local path = reports.write(results, base, arguments, left_out)
  if path ~= reports.STDOUT then
    named_runs.warn(statuses, true)
    terminal.say("wrote " .. path)
  end
end

return M
