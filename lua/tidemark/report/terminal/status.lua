-- What `status` prints, and what `run` prints at its end: the counts, and what went wrong.
local advice = require "tidemark.report.terminal.advice"
local causes = require "tidemark.results.causes"
local folders = require "tidemark.run.store.folder"
local fs = require "tidemark.util.fs"
local grid = require "tidemark.util.grid"
local labels = require "tidemark.plan.labels"
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

local MOST_JOBS = 12

local MOST_CAUSES, TAIL_LINES = 5, 5

local function unpainted(_, words)
  return words
end

---A pipe gets whole lines, so that `grep` finds a message.
---@param words string
---@param prefix? string  of the first line
---@param hanging? string  of the others; by default they are indented further
---@return string lines  within the terminal's width, unless a word is longer
local function wrapped(words, prefix, hanging)
  prefix = prefix or ""
  hanging = hanging or prefix .. "  "
  local width = terminal.table_width(math.huge)
  if grid.width(prefix .. words) <= width then
    return prefix .. words
  end
  return prefix .. table.concat(text.wrap(words, width - #hanging), "\n" .. hanging)
end

---A command is never broken, so that it can be copied.
---@param advice_text string  which may end with ": " and a command
---@param prefix string
---@return string lines
local function wrapped_before_command(advice_text, prefix)
  local lines = wrapped(advice_text, prefix)
  local words, command = advice_text:match("^(.-:) (tidemark .*)$")
  if command and lines:find("\n") then
    return ("%s\n%s  %s"):format(wrapped(words, prefix), prefix, command)
  end
  return lines
end

---@param waiting table<string, integer>  trials by Slurm's reason
---@return string? words
function M.waiting(waiting)
  local parts = tables.map(tables.keys(waiting), function(reason)
    return ("%s (%d)"):format(text.printable(reason), waiting[reason])
  end)
  return parts[1] and "waiting: " .. table.concat(parts, ", ")
end

---One log is enough, except for a missing metric, which the program may have printed to either.
local function quoted_logs(dir, trial)
  local quoted = {}
  for index, log in ipairs(causes.tails(dir, trial, TAIL_LINES)) do
    for _, line in ipairs((index == 1 or trial.reason == "missing_metric") and log.lines or {}) do
      quoted[#quoted + 1] = ("  %s | %s"):format(log.name, line)
    end
  end
  return quoted
end

local function headline(alike, paint)
  local trial = alike[1]
  local who = #alike > 1 and ("%d trials"):format(#alike) or "trial " .. trial.id
  if trial.expected_failure and trial.status == "failed" then
    local head = wording.bracketed(who .. " failed as expected", trial.reason)
    return wrapped(head .. ": " .. text.printable(trial.expected_failure))
  end
  local head = wording.bracketed(who .. " " .. trial.status, trial.reason)
  local lines = wrapped(trial.message and head .. ": " .. text.printable(trial.message) or head)
  return paint(trial.status, lines:sub(1, #head)) .. lines:sub(#head + 1)
end

---@param line? string  of the output, which explains it, and may stand far from the end
local function describe(alike, root, paint, line)
  local trial, lines = alike[1], { headline(alike, paint) }
  local is_brief = trial.expected_failure or trial.status == "cancelled"
  if is_brief or trial.status == "skipped" and not trial.dir then
    return lines[1]
  end
  local sample = #alike > 1 and ("such as trial %s: "):format(trial.id) or "point: "
  lines[2] = wrapped(sample .. text.printable(labels.title(trial)), "  ")
  local dir = trial.dir and root .. "/" .. trial.dir
  if dir and fs.kind(dir) == "directory" then
    local output = causes.missed_bound(trial) and {} or quoted_logs(dir, trial)
    if line and not table.concat(output):find(line, 1, true) then
      output = { "  output | " .. line }
    end
    for _, quoted in ipairs(output) do
      local prefix, words = quoted:match("^(.- | )(.*)")
      lines[#lines + 1] = wrapped(words, prefix, prefix)
    end
    lines[#lines + 1] = "  folder: " .. text.printable(fs.relative(dir))
    local hint = advice.on(trial, root, output)
    lines[#lines + 1] = hint and wrapped_before_command(text.printable(hint), "  ")
  end
  return table.concat(lines, "\n")
end

---Each cause gets one paragraph: what happened, the end of the output, and where to look.
---@param trials TrialResult[]
---@param root string  the run folder
---@param paint? fun(style: string, text: string): string
---@return string[] paragraphs
local function problems(trials, root, paint)
  -- The members of a suite run different programs, whose equal exit codes have different causes.
  local is_suite = trials[1] and trials[1].member
  ---@type fun(trials: TrialResult[], root: string): TrialResult[][], table?
  local group = is_suite and require("tidemark.results.overview").group or causes.group
  local groups, explanations = group(trials, root)
  local paragraphs = {}
  for index = 1, math.min(#groups, MOST_CAUSES) do
    local explanation = explanations and explanations[groups[index][1]] or {}
    paragraphs[index] = describe(groups[index], root, paint or unpainted, explanation.line)
  end
  if #groups > MOST_CAUSES then
    local others = text.plural(#groups - MOST_CAUSES, "other cause")
    paragraphs[#paragraphs + 1] = ("and %s; `results --format csv` has them all"):format(others)
  end
  return paragraphs
end

---Slow trials are left out, since to repeat only them would keep their lucky values.
---@param dir string  of the run
---@param has_slow? boolean
---@return string
function M.repeat_command(dir, has_slow)
  local only = has_slow and " --only 'reason ~= \"expect\"'" or ""
  return folders.command("resume --failed", dir) .. only
end

---@param status Status
---@return string? advice
function M.next_step(status)
  if status.driver then
    local host = text.printable(status.driver.host)
    return ("driven by process %d on %s"):format(status.driver.pid, host)
  elseif status.diagnosis then
    return require("tidemark.report.terminal.diagnosis").next_step(status.diagnosis)
  elseif status.unsubmitted > 0 then
    local trials = text.plural(status.unsubmitted, "trial")
    return ("%s not submitted; to go on: %s"):format(trials, folders.command("resume", status.dir))
  elseif
    status.counts.failed + status.counts.cancelled > status.expected_failures and status.finished
  then
    local broken = tables.filter(status.problems, function(trial)
      return trial.reason == "recipe"
    end)
    local are_all_slow = tables.all(status.problems, function(trial)
      return causes.missed_bound(trial) or trial.expected_failure or trial.status == "skipped"
    end)
    local has_slow = tables.any(status.problems, causes.missed_bound)
    if are_all_slow and has_slow then
      return nil
    elseif #broken == status.counts.failed + status.counts.cancelled - status.expected_failures then
      return "after mending a recipe: " .. folders.command("resume --reload", status.dir)
    end
    return "to try those again: " .. M.repeat_command(status.dir, has_slow)
  end
end

---@param ids string[]
---@return string?
local function jobs_line(ids)
  return ids[1] and "jobs: " .. table.concat(wording.abridged(ids, MOST_JOBS, text.printable), ", ")
end

---@param status Status
---@return string
local function counts_line(status)
  local counts = wording.counts(status.counts, nil, status.expected_failures)
  return ("%s: %s"):format(text.printable(status.run), counts)
end

---@param status Status
---@return string line  with the counts, and why jobs wait
function M.line(status)
  return table.concat({ counts_line(status), M.waiting(status.waiting) }, "; ")
end

---@param status Status
---@return string
function M.report(status)
  local lines = { counts_line(status) }
  lines[#lines + 1] = M.waiting(status.waiting)
  lines[#lines + 1] = jobs_line(status.jobs)
  lines = tables.extend(tables.map(lines, wrapped), problems(status.problems, status.dir))
  if status.diagnosis then
    table.insert(lines, require("tidemark.report.terminal.diagnosis").report(status.diagnosis))
  end
  local notes = tables.extend(tables.map(status.notes, text.printable), { M.next_step(status) })
  for _, note in ipairs(notes) do
    lines[#lines + 1] = wrapped_before_command(note, "")
  end
  if status.acceptance and status.finished then
    lines[#lines + 1] = require("tidemark.report.terminal.acceptance").report(status.acceptance)
  end
  return table.concat(lines, "\n")
end

---@param trials TrialResult[]
---@return string
local function trial_table(trials)
  local columns = { tabulate.column(trials, { "trial", "id", is_key = true }) }
  tables.extend(columns, tabulate.points(trials))
  tables.extend(columns, tabulate.columns(trials, { "status", "job", "dir" }))
  return grid.render(tabulate.filled(columns), #trials)
end

---@param status Status
---@return string report  after a table of the trials that were asked about
function M.whole(status)
  local has_trials = status.trials and status.trials[1]
  return (has_trials and trial_table(status.trials) .. "\n" or "") .. M.report(status)
end

---@param results Results
---@param status Status
function M.say_ending(results, status)
  -- The findings of a diagnosis account for its failures, unless those have stopped it.
  local stopped = status.diagnosis and status.diagnosis.stopped
  if not status.diagnosis or stopped and status.counts.failed > 0 then
    terminal.say_all(problems(results.trials, status.dir, terminal.paint))
  end
  local counts = wording.counts(status.counts, terminal.paint, status.expected_failures)
  terminal.say(("%s; kept in %s"):format(counts, text.printable(fs.relative(status.dir))))
end

return M
