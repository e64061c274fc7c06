-- Prints the results, for the commands that end with them.
local csv = require "tidemark.report.export.csv"
local folders = require "tidemark.run.store.folder"
local json = require "tidemark.report.export.json"
local legends = require "tidemark.report.terminal.legend"
local overviews = require "tidemark.results.overview"
local peers = require "tidemark.results.compare.peers"
local problem = require "tidemark.util.problem"
local results_of = require "tidemark.results"
local results_table = require "tidemark.report.terminal.results"
local runs = require "tidemark.frontend.api.run"
local search = require "tidemark.report.terminal.search"
local status_text = require "tidemark.report.terminal.status"
local statuses = require "tidemark.results.status"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

local EXIT = problem.EXIT

---@param results Results
---@return string[] sentences  none unless enough hosts are pinned to tell
local function host_sentences(results)
  local samples = results_of.samples(results)
  local has_hosts = not results_of.acceptance(results)
    and tables.any(samples.shared, function(trial)
      return samples:planned(trial).nodes.hosts
    end)
  local report = has_hosts and require("tidemark.results.compare.hosts").of(results)
  if not report or #report.judged + #report.unjudged < peers.LEAST then
    return {}
  end
  return require("tidemark.report.terminal.hosts").sentences(report)
end

---@param results Results
local function say_findings(results)
  terminal.say_all(wording.warnings(results))
  for _, one in ipairs(results.searches) do
    terminal.say_all(search.findings(results, one))
  end
  terminal.say_all(tables.map(host_sentences(results), text.printable))
end

---@param results Results
---@param format string
local function print_comparisons(results, format)
  local as_markdown, paired = format == "markdown", results.paired
  local report = paired and require("tidemark.report.terminal.paired").report(paired, as_markdown)
    or results.comparison
      and require("tidemark.report.terminal.comparison").report(results.comparison, as_markdown)
  if results.diagnosis then
    report = require("tidemark.report.terminal.diagnosis").report(results.diagnosis, as_markdown)
  end
  if report and results.diagnosis and format ~= "table" and not as_markdown then
    terminal.say(report)
  elseif report and format ~= "table" and not as_markdown then
    terminal.say(report:match("[^\n]*$"))
  elseif report then
    terminal.emit("\n" .. report)
  end
  local acceptance = results_of.acceptance(results)
  if acceptance then
    local show, paint = terminal.say, terminal.paint
    if format == "table" then
      show, paint = terminal.emit, terminal.paint_data
    end
    show("\n" .. require("tidemark.report.terminal.acceptance").report(acceptance, paint))
  end
end

---A terminal shows the end of the output, so the overview comes last there, and first in Markdown.
---@param results Results  of one run of a suite
---@param as_markdown boolean
---@param per_cost? boolean
local function print_suite(results, as_markdown, per_cost)
  local overview = require "tidemark.report.terminal.overview"
  local values, commands =
    require("tidemark.report.terminal.suite_values").of(results, as_markdown, per_cost)
  local legend = values[1] and legends.of(results, per_cost) or {}
  if as_markdown then
    local parts = tables.extend({ overview.markdown(results) }, tables.extend(values, legend))
    local verdict = text.lines(overview.verdict(results, {}))
    tables.extend(parts, tables.map(verdict, require("tidemark.util.markdown").escape))
    terminal.emit(table.concat(parts, "\n\n"))
    return say_findings(results)
  end
  terminal.emit(table.concat(values, "\n\n"))
  terminal.say_all(legend)
  say_findings(results)
  terminal.emit(
    (values[1] and "\n" or "") .. overview.ending(results, terminal.paint_data, commands)
  )
end

---@param source ResultSource
---@return string
local function verdict_of(source)
  return require("tidemark.frontend.api.verdict").of(folders.open(source.dir), source.status)
end

---The overview is the data of a suite. After any other data it is a message.
---@param results Results
---@param format string
---@param per_cost? boolean
---@param is_quiet? boolean  an overview that would be a message is left out
---@return boolean has_verdict  it printed an overview
local function print_values(results, format, per_cost, is_quiet)
  if format ~= "csv" and format ~= "prometheus" then
    runs.add_paired(results)
  end
  if format == "json" then
    json.print_results(results)
  elseif format == "csv" then
    csv.write(results, terminal.write)
  elseif format == "prometheus" then
    require("tidemark.report.export.prometheus").write(results, verdict_of, terminal.write)
  elseif results.run and (results_of.samples(results).shared[1] or {}).member then
    print_suite(results, format == "markdown", per_cost)
    return true
  elseif format == "markdown" then
    local legend = legends.of(results, per_cost)
    local grid = results_table.table(results, true, per_cost)
    terminal.emit(table.concat({ grid, table.unpack(legend) }, "\n\n"))
  else
    terminal.emit(results_table.table(results, false, per_cost))
    terminal.say_all(legends.of(results, per_cost))
  end
  say_findings(results)
  local has_overview = not is_quiet and overviews.applies(results)
  if has_overview then
    terminal.say(
      "\n" .. require("tidemark.report.terminal.overview").ending(results, terminal.paint)
    )
  end
  return has_overview
end

---@param results Results
---@param format string
---@param per_cost? boolean
---@param is_quiet? boolean  an overview that would be a message is left out
---@return boolean has_verdict  it printed an overview
function M.results(results, format, per_cost, is_quiet)
  local has_verdict = print_values(results, format, per_cost, is_quiet)
  print_comparisons(results, format)
  return has_verdict
end

---A trial that exceeded Tidemark's output limit counts as bad input, and not as a failed benchmark.
---@param results Results  of which not all passed
---@return integer code
function M.failure_code(results)
  local is_past_limit = tables.any(results_of.samples(results).shared, function(trial)
    return trial.reason == "output_limit"
  end)
  return is_past_limit and EXIT.BAD_INPUT or EXIT.FAILED
end

---A limit on the number of jobs (EFULL) is no failure, since the rest only has to wait.
---@param results Results
---@param status Status
---@param trouble? string
---@param trouble_code? string
---@return integer code
local function report_detached(results, status, trouble, trouble_code)
  if status.unsubmitted > 0 then
    local why = trouble or "they wait for room in the queue, or for the results before them"
    local advice = folders.command("resume --detach", status.dir)
    terminal.say(
      ("%d left over (%s); later, or from cron: %s"):format(status.unsubmitted, why, advice)
    )
  elseif trouble then
    terminal.say(trouble)
  end
  if results_of.source(results, status.run).manifest.site.on_finish then
    terminal.say("on_finish will run when `status` or `resume` finds that the run has ended")
  end
  if results_of.source(results, status.run).manifest.against then
    terminal.say("there is no verdict yet; the `resume` that ends the run exits with it")
  end
  terminal.say("to see how it stands: " .. folders.command("status", status.dir))
  if trouble and trouble_code ~= "EFULL" then
    return EXIT.SURROUNDINGS_FAILED
  end
  return statuses.has_failures(status) and M.failure_code(results) or EXIT.FINE
end

---The table of values is shown only on request, since it pools sound and faulty groups.
---@param results Results  of a diagnosis
---@param status Status
---@param arguments table
---@return integer code
local function report_diagnosis(results, status, arguments)
  local diagnosis, format = assert(status.diagnosis), arguments.format
  local words = require "tidemark.report.terminal.diagnosis"
  if format == "json" then
    json.print_diagnosis(diagnosis)
    terminal.say(text.printable(words.headline(diagnosis)))
  elseif format == "csv" or format == "prometheus" or arguments.columns or arguments.per_cost then
    runs.choose_columns(results, arguments.columns, true)
    M.results(results, format, arguments.per_cost)
  else
    terminal.emit(words.report(diagnosis, format == "markdown"))
    terminal.say_all(require("tidemark.report.terminal.costs").legend(results))
  end
  status_text.say_ending(results, status)
  terminal.say_all({ words.next_step(diagnosis) })
  return status.ok and EXIT.FINE or EXIT.FAILED
end

---Drives a run as the flags say, and reports how it ended.
---@param folder Folder
---@param arguments table
---@param only? integer[]
---@return integer code
function M.drive(folder, arguments, only)
  local results, status, trouble, trouble_code = runs.drive_and_read(folder, arguments, only)
  if status.diagnosis then
    return report_diagnosis(results, status, arguments)
  end
  local complaint, is_error, has_verdict
  if status.finished or arguments.format ~= "table" then
    if arguments.columns then
      complaint, is_error = require("tidemark.results.columns").choose(results, arguments.columns)
    end
    terminal.say_all({ complaint })
    has_verdict = print_values(results, arguments.format, arguments.per_cost)
  end
  if not has_verdict then
    status_text.say_ending(results, status)
  end
  if not status.finished then
    return report_detached(results, status, trouble, trouble_code)
  end
  print_comparisons(results, arguments.format)
  if not status.ok then
    return M.failure_code(results)
  elseif folder.manifest.against and not (results.comparison or {}).ok then
    return EXIT.FAILED
  end
  return complaint and is_error and EXIT.BAD_INPUT or EXIT.FINE
end

return M
