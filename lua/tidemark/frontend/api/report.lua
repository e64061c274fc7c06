-- Writes a report, for the command and for `tm.report`.
local T = require "tidemark.recipe.types"
local changes = require "tidemark.results.compare.change"
local compare = require "tidemark.results.compare"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local report = require "tidemark.report"
local results_of = require "tidemark.results"
local run_order = require "tidemark.report.run_order"
local runs = require "tidemark.frontend.api.run"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"

local M = {}

M.STDOUT = "-"

local TEXTS = T.either(T.text, T.list(T.text))

M.options = T.record("ReportOptions", {
  T.field("output", T.text) 'The report is written here, and `"-"` is stdout (`-o`).',
  T.field("format", T.choice(table.unpack(report.FORMATS))) [[
    By default it is `"html"`, unless `output` ends in `.md`, `.txt` or `.xml` (`--format`).]],
  T.field("title", T.text) "This replaces the recipe's name as the heading (`--title`).",
  T.field("note", TEXTS) "These paragraphs stand at the top (`--note`).",
  T.field("no_costs", T.boolean) "If true, all that tells of money is left out (`--no-costs`).",
  T.field("base", T.either(T.text, T.table)) "The newest run is compared with this one (`--base`).",
  compare.options.by_name.threshold,
  compare.options.by_name.ignore,
  T.field("only", T.either(T.text, T.func, T.table)) "Only these trials are shown (`--only`).",
  T.field("columns", TEXTS) "The tables of results have these columns (`--columns`).",
})

---Raises for options that cannot work, before any run is read.
---@param options tm.ReportOptions
---@return ReportFormat format, string path
function M.check(options)
  local format = report.format(options.format, options.output)
  local path = options.output or format.default_path
  if path == "" then
    problem.usage("-o is empty")
  elseif format.render and (fs.kind(path) == "directory" or path:find("/$")) then
    problem.usage("%s is a folder; give -o the name of a file", path)
  elseif not format.render and path == M.STDOUT then
    problem.usage("this format is a folder, which cannot go to stdout")
  elseif options.title and not options.title:find("%S") then
    problem.usage("--title is empty")
  end
  changes.threshold(options.threshold)
  return format, path
end

---@param results Results
---@param statuses Status[]
---@return boolean  whether a program has filtered some trials out
local function is_partial(results, statuses)
  local total = 0
  for _, status in ipairs(statuses) do
    for _, count in pairs(status.counts) do
      total = total + count
    end
  end
  return #results.trials < total
end

---@param notes? string|string[]
---@return string[] paragraphs  one for each line that is not blank
local function paragraphs_of(notes)
  return tables.flat_map(tables.listed(notes), function(note)
    return tables.without(tables.map(text.split(note --[[@as string]], "\r\n"), text.trim), { "" })
  end)
end

---@param all Results
---@param base? Results
---@param options tm.ReportOptions
---@return ReportSubject
local function subject_of(all, base, options)
  local only = options.only
  local results, statuses = only and results_of.filter(all, only) or all, results_of.statuses(all)
  if #results.trials == 0 then
    problem.usage("there is no trial to report%s", only and "; --only keeps none" or "")
  end
  runs.choose_columns(results, options.columns)
  local subject = { results = results, statuses = statuses, comparison = results.comparison }
  subject.only = type(only) == "string" and only or is_partial(results, statuses) or nil
  subject.title, subject.notes =
    options.title and text.trim(options.title), paragraphs_of(options.note)
  subject.compare_options = { threshold = options.threshold, ignore = options.ignore }
  if base then
    base = only and results_of.filter(base, only) or base
    local comparison = compare.results(base, run_order.newest(results), subject.compare_options)
    if comparison.base and comparison.base == comparison.new then
      comparison.base = results_of.source(base, comparison.base).dir
    end
    subject.comparison = comparison
  end
  return subject
end

---@param all Results  of the runs, before `only` is applied
---@param base? Results  likewise
---@param options tm.ReportOptions
---@param left_out? string[]  as in ReportSubject
---@return string path
function M.write(all, base, options, left_out)
  local format, path = M.check(options)
  local subject = tables.merge(subject_of(all, base, options), { left_out = left_out })
  if options.no_costs then
    if subject.comparison and not base then
      local folder = require("tidemark.run.store.folder").open(subject.statuses[1].dir)
      base = runs.read_journal(require("tidemark.run.store.base").open(folder))
    end
    local notes
    subject, notes = require("tidemark.report.without_costs").of(subject, base)
    terminal.say_all(notes)
  end
  if path == M.STDOUT then
    terminal.write(format.render(subject))
  elseif format.render then
    problem.check(fs.save(path, format.render(subject)))
  else
    terminal.say_all(format.write(subject, path))
  end
  return path
end

return M
