local acceptances = require "tidemark.results.history.acceptances"
local flags = require "tidemark.frontend.cli.flags"
local folders = require "tidemark.run.store.folder"
local history_api = require "tidemark.frontend.api.history"
local history_verdict = require "tidemark.report.history.verdict"
local json = require "tidemark.report.export.json"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local terminal_history = require "tidemark.report.terminal.history"
local text = require "tidemark.util.text"

local M = { summary = "Find the steps and drifts in all runs, and what else changed with them." }

M.examples = [[
  tidemark history                       exits with 1 if something got worse
  tidemark history /scratch/me/nightly --tag branch=main --threshold 3%
  tidemark history --member net/pingpong --accept    its present levels are to stay]]

local EXIT = problem.EXIT

M.flags = {
  flags.FINDING_RUNS,
  flags.THRESHOLD,
  { "--member ID", "Only the series of this member of a suite or library." },
  { "--metric NAME", "Only the series of this metric." },
  { "--accept", "Accept the changes that are found, so that they no longer fail." },
  flags.format("table", "json"),
}

---@param arguments table
---@return integer code
function M.run(arguments)
  local filter, home = flags.run_filter(arguments), arguments.home or folders.HOME
  local options = { threshold = arguments.threshold, accept = arguments.accept }
  options.member, options.metric = arguments.member, arguments.metric
  local history, accepted = history_api.of(arguments.home, tables.merge(filter, options))
  if arguments.format == "json" then
    json.print_history(history)
    terminal.say_all(tables.map(history.notes, text.printable))
    terminal.say(select(2, history_verdict.of(history)) .. ".")
  else
    terminal.emit(terminal_history.report(history, terminal.paint_data))
  end
  if accepted then
    local file = home:gsub("/+$", "") .. "/" .. acceptances.FILE
    terminal.say(
      ("accepted %s; the levels are in %s"):format(text.plural(accepted, "change"), file)
    )
  elseif history.runs == 0 then
    local is_filtered = filter.name or filter.before or next(filter.tags)
    local cause = is_filtered and "no run in %s matches the filters" or "there is no run in %s"
    terminal.say(
      ("tidemark: %s; `tidemark runs DIR` lists those in a folder"):format(cause:format(home))
    )
  end
  return history.series == 0 and EXIT.BAD_INPUT or history.ok and EXIT.FINE or EXIT.FAILED
end

return M
