-- The overview as text and as Markdown: the failures, the grid, what else did not pass, and last
-- the verdict.
local advice = require "tidemark.report.terminal.advice"
local causes_of = require "tidemark.results.causes"
local folders = require "tidemark.run.store.folder"
local fs = require "tidemark.util.fs"
local grid = require "tidemark.util.grid"
local markdown = require "tidemark.util.markdown"
local overview_grid = require "tidemark.report.terminal.overview_grid"
local overview_words = require "tidemark.report.overview"
local overviews = require "tidemark.results.overview"
local source_of = require("tidemark.results").source
local status_text = require "tidemark.report.terminal.status"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

local MOST_FAILURES, MOST_OTHERS = 50, 12

---A longer grid shows only the rows that need a look, and at most twice as many of those.
local SHORT_GRID = 20

local INDENT = (" "):rep(#"XPASS" + 1)
local OTHERS = "and %s; `tidemark report` and `results --format json` have them"

---The terminal's styles.
local STYLES = {
  error = "failed",
  unexpected_pass = "failed",
  unfinished = "running",
  expected_failure = "skipped",
  partial = "skipped",
}

---@class OverviewStyle
---@field paint? fun(style: string, words: string): string
---@field is_whole? boolean  no row of the grid is left out

---@param style OverviewStyle
---@return fun(status: string, words: string): string
local function painter(style)
  return function(status, words)
    return style.paint and style.paint(STYLES[status] or status, words) or words
  end
end

---@param words string
---@param prefix? string  of the first line; the others are indented as far
---@return string[] lines  within the terminal's width, unless a word is longer
function M.wrapped(words, prefix)
  prefix = prefix or ""
  local width = math.tointeger(math.min(terminal.table_width(), 1000)) --[[@as integer]]
  local lines = text.wrap(words, width - #prefix)
  for index, line in ipairs(lines) do
    lines[index] = (index == 1 and prefix or (" "):rep(#prefix)) .. line
  end
  return lines
end

---@param cause OverviewCause
---@param style OverviewStyle
---@return string[] lines  with its mark, its cells and its message
function M.cause_lines(cause, style)
  local mark = overview_words.cause_mark(cause)
  local lines = M.wrapped(overview_words.subject(cause), (" "):rep(math.max(#INDENT, #mark + 1)))
  local status = cause.status == "passed" and "partial" or cause.status
  lines[1] = painter(style)(status, mark) .. (lines[1] or ""):sub(#mark + 1)
  return tables.extend(lines, M.wrapped(overview_words.message(cause), INDENT .. "why: "))
end

---@param cause OverviewCause
---@param root string
---@return string? path
local function log_path(cause, root)
  return cause.log and text.printable(fs.relative(root .. "/" .. cause.log))
end

---@param cause OverviewCause
---@param trial TrialResult  its first
---@param root string
---@return string[] lines
local function evidence(cause, trial, root)
  local lines = cause.line and M.wrapped(cause.line, INDENT .. "out: ") or {}
  tables.extend(lines, cause.point and M.wrapped(cause.point, INDENT .. "at:  "))
  if cause.log then
    lines[#lines + 1] = INDENT .. "log: " .. log_path(cause, root)
    local hint = not causes_of.missed_bound(trial) and advice.on(trial, root, { cause.line })
    tables.extend(lines, hint and M.wrapped(hint, INDENT) or nil)
  end
  return lines
end

---@param causes OverviewCause[]
---@param most integer
---@param describe fun(cause: OverviewCause): string[]
---@return string[] lines
local function first_causes(causes, most, describe)
  local lines = tables.flat_map(table.move(causes, 1, most, 1, {}), describe)
  local others = text.plural(#causes - most, "other cause")
  return tables.extend(lines, #causes > most and M.wrapped(OTHERS:format(others)) or nil)
end

---@param causes OverviewCause[]
---@return OverviewCause[] failures, OverviewCause[] others
local function split(causes)
  local failures, others = {}, {}
  for _, cause in ipairs(causes) do
    table.insert(overviews.is_failure(cause.status) and failures or others, cause)
  end
  return failures, others
end

---@param rows OverviewRow[]
---@return OverviewRow[]
local function choose_rows(rows)
  if #rows <= SHORT_GRID then
    return rows
  end
  local notable = tables.filter(rows, function(row)
    return overviews.RANKS[row.status] < overviews.RANKS.passed
  end)
  return table.move(notable[1] and notable or rows, 1, notable[1] and 2 * SHORT_GRID or 0, 1, {})
end

---@param rows OverviewRow[]  that the grid leaves out
---@param are_all boolean
---@return string sentence
local function rest_of_grid(rows, are_all)
  local counts = {}
  for _, cell in ipairs(tables.flat_map(rows, tables.field("own"))) do
    counts[cell.status] = (counts[cell.status] or 0) + 1
  end
  return ("%s cells: %s"):format(are_all and "all" or "the other", overview_words.counts(counts))
end

---@param overview Overview
---@param source ResultSource
---@param style OverviewStyle
---@return string[] lines
local function grid_lines(overview, source, style)
  local lines, shown, all = overview_grid.lines(overview, {
    width = terminal.table_width(),
    backend = source.manifest.backend,
    paint = painter(style),
    choose = not style.is_whole and choose_rows or nil,
  })
  local legend = overview_words.legend(tables.flat_map(shown, tables.field("own")))
  tables.extend(lines, legend and M.wrapped(legend))
  if #shown < #all then
    tables.extend(lines, M.wrapped(rest_of_grid(tables.without(all, shown), #shown == 0)))
    lines[#lines + 1] = "the whole grid: " .. folders.command("report --format text", source.dir)
  end
  return lines
end

---@param results Results  of one run
---@param style OverviewStyle
---@return string text  without the verdict
function M.text(results, style)
  local overview, groups = overviews.of(results)
  local source, first_trial = source_of(results, results.run), {}
  for index, cause in ipairs(overview.causes) do
    first_trial[cause] = groups[index][1]
  end
  local failures, others = split(overview.causes)
  local parts = {
    first_causes(failures, MOST_FAILURES, function(cause)
      local lines = M.cause_lines(cause, style)
      return tables.extend(lines, evidence(cause, first_trial[cause], source.dir))
    end),
    grid_lines(overview, source, style),
    first_causes(others, style.is_whole and MOST_FAILURES or MOST_OTHERS, function(cause)
      return M.cause_lines(cause, style)
    end),
  }
  local paragraphs = tables.map(parts, function(lines)
    return lines[1] and table.concat(lines, "\n")
  end)
  return table.concat(paragraphs, "\n\n")
end

---@param causes OverviewCause[]
---@param root string
---@return string? list
local function markdown_list(causes, root)
  local items = tables.map(table.move(causes, 1, MOST_FAILURES, 1, {}), function(cause)
    local head =
      markdown.escape(overview_words.subject(cause) .. ": " .. overview_words.message(cause))
    local lines = { ("- **%s** %s"):format(overview_words.cause_mark(cause), head) }
    if overviews.is_failure(cause.status) then
      lines[#lines + 1] = cause.line and markdown.paragraph("output: " .. cause.line)
      lines[#lines + 1] = cause.point and markdown.paragraph("at: " .. cause.point)
      lines[#lines + 1] = cause.log and markdown.paragraph("log: " .. log_path(cause, root))
    end
    return table.concat(lines, "\n  - ")
  end)
  local others = OTHERS:format(text.plural(#causes - MOST_FAILURES, "other cause"))
  items[#items + 1] = #causes > MOST_FAILURES and "- " .. others or nil
  return items[1] and table.concat(items, "\n")
end

---A ticket or a pull request has room for about this many rows.
local MARKDOWN_ROWS = 200

---@param results Results  of one run
---@return string markdown  without the verdict
function M.markdown(results)
  local overview, source = overviews.of(results), source_of(results, results.run)
  local layout = overview_words.layout(overview)
  local rows = table.move(layout.rows, 1, MARKDOWN_ROWS, 1, {})
  local columns = { grid.column("test", rows, tables.field("name")) }
  for index, column in ipairs(layout.columns) do
    local title = overview_words.target(column, source.manifest.backend)
    title = column.environment and title .. " " .. column.environment or title
    columns[index + 1] = grid.column(title, rows, function(row)
      return row.cells[index] and overview_words.mark(row.cells[index])
    end)
  end
  local failures, others = split(overview.causes)
  local parts = { markdown_list(failures, source.dir) }
  parts[#parts + 1] = grid.render(columns, #rows, true)
  parts[#parts + 1] = overview_words.legend(tables.flat_map(rows, tables.field("own")))
  parts[#parts + 1] = layout.rows[#rows + 1]
    and rest_of_grid(tables.without(layout.rows, rows), false)
  parts[#parts + 1] = markdown_list(others, source.dir)
  return table.concat(parts, "\n\n")
end

---@param results Results  of one run
---@return string[] lines  on what can be done next
local function next_steps(results)
  local source, counts = source_of(results, results.run), {}
  for _, trial in ipairs(overviews.trials(results)) do
    local status = trial.reason == "untested" and "failed" or overviews.status_of(trial)
    counts[causes_of.missed_bound(trial) and "slow" or status] = true
  end
  local lines = tables.map(source.status.notes, text.printable)
  lines[#lines + 1] = not source.status.finished and status_text.next_step(source.status) or nil
  if source.status.finished and (counts.failed or counts.cancelled) then
    lines[#lines + 1] = "to try the failures again: "
      .. status_text.repeat_command(source.dir, counts.slow)
  end
  lines[#lines + 1] = counts.slow
    and "trials that only missed a bound ran well, and their values count"
  if counts.error or counts.unexpected_pass then
    lines[#lines + 1] = "after mending a recipe: " .. folders.command("resume --reload", source.dir)
  end
  return lines
end

---A misspelt class or environment only skips a test, which must not pass unnoticed.
---@param trials TrialResult[]  all of a run
---@return string? sentence
local function skipped_everywhere(trials)
  local names = tables.map(tables.group(trials, tables.field("member")), function(own)
    local is_unfit = tables.all(own, function(trial)
      return trial.status == "skipped" and trial.reason == "unavailable"
    end)
    return is_unfit and text.printable(own[1].member) or nil
  end)
  local shown = table.concat(names, ", ", 1, math.min(#names, MOST_OTHERS))
  local sentence = "%s skipped everywhere: %s" .. (#names > MOST_OTHERS and ", ..." or "")
  return names[1] and sentence:format(text.plural(#names, "test"), shown)
end

---The verdict and the counts are those of the whole run, as the exit code is.
---@param results Results  of one run
---@param style OverviewStyle
---@return string lines  of which the last has the verdict
function M.verdict(results, style)
  local source = source_of(results, results.run)
  local status, lines, total = source.status, {}, 0
  for _, count in pairs(status.counts) do
    total = total + count
  end
  if #results.trials < total then
    lines[1] = ("shown: %d of the run's %d trials"):format(#results.trials, total)
  elseif status.counts.skipped < total and results.trials[1].member then
    lines = M.wrapped(skipped_everywhere(results.trials) or "")
  end
  local verdict = overviews.verdict(source)
  local counts = wording.counts(status.counts, style.paint, status.expected_failures)
  if verdict == "failed" and status.counts.skipped == total then
    counts = "nothing ran, " .. counts
  elseif status.acceptance and status.acceptance.counts.accepted < #status.acceptance.nodes then
    counts = counts .. ", and not all nodes are accepted"
  elseif source.fails_gate and status.ok then
    counts = counts .. ", but the comparison with the base fails"
  end
  local kept = text.printable(fs.relative(status.dir))
  lines[#lines + 1] = ("%s: %s; kept in %s"):format(
    painter(style)(verdict, verdict:upper()),
    counts,
    kept
  )
  return table.concat(lines, "\n")
end

---@param results Results  of one run
---@param paint fun(style: string, words: string): string
---@param commands? string[]  lines to show before the verdict
---@return string text  with which a command ends
function M.ending(results, paint, commands)
  local lines = tables.extend(tables.merge(commands), next_steps(results))
  table.insert(lines, M.verdict(results, { paint = paint }))
  return M.text(results, { paint = paint }) .. "\n\n" .. table.concat(lines, "\n")
end

return M
