-- How a run stands, and what went wrong in it, in words.
local advice = require "tidemark.report.terminal.advice"
local folders = require "tidemark.run.store.folder"
local fs = require "tidemark.util.fs"
local grid = require "tidemark.util.grid"
local labels = require "tidemark.plan.labels"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"

local M = {}

local STATUSES = { "passed", "failed", "cancelled", "skipped", "running", "pending" }
local MOST_CAUSES, TAIL_LINES, LONGEST_LINE = 5, 5, 300

local function unpainted(_, words)
  return words
end

---@param counts table<string, integer>
---@param paint? fun(style: string, text: string): string
---@return string
function M.counts(counts, paint)
  paint = paint or unpainted
  local parts = {}
  for _, status in ipairs(STATUSES) do
    if (counts[status] or 0) > 0 then
      parts[#parts + 1] = paint(status, counts[status] .. " " .. status)
    end
  end
  return #parts > 0 and table.concat(parts, ", ") or "no trials"
end

---@param waiting table<string, integer>  trials by Slurm's reason
---@return string? words
function M.waiting(waiting)
  local parts = tables.map(tables.keys(waiting), function(reason)
    return ("%s (%d)"):format(text.printable(reason), waiting[reason])
  end)
  return parts[1] and "waiting: " .. table.concat(parts, ", ")
end

---@return string[] names  of the files that may explain it, the likeliest first
---@return boolean? shows_all  and not only the first that has anything
local function telling_files(trial)
  if trial.status == "passed" then
    return { "teardown.log" }
  elseif trial.reason == "setup" then
    return { "setup.log", "stderr" }
  elseif trial.reason == "missing_metric" then
    return { "stderr", "stdout" }, true
  end
  return { "stderr", "stdout" }
end

---@param dir string  the trial's folder
---@param trial TrialResult
---@param count integer  lines of each file
---@param wants_all? boolean  and not only the likeliest file that has anything
---@return { name: string, lines: string[] }[] logs  printable
function M.last_words(dir, trial, count, wants_all)
  local names, shows_all = telling_files(trial)
  local logs = {}
  for _, name in ipairs(names) do
    local lines = tables.map(fs.tail(dir .. "/" .. name, count), function(line)
      return grid.clip(text.printable((line:gsub("\t", " "))), LONGEST_LINE)
    end)
    logs[#logs + 1] = lines[1] and { name = name, lines = lines }
    if logs[1] and not (shows_all or wants_all) then
      break
    end
  end
  return logs
end

local function quoted_logs(dir, trial)
  local quoted = {}
  for _, log in ipairs(M.last_words(dir, trial, TAIL_LINES)) do
    for _, line in ipairs(log.lines) do
      quoted[#quoted + 1] = ("  %s | %s"):format(log.name, line)
    end
  end
  return quoted
end

local function headline(alike, paint)
  local trial = alike[1]
  local who = #alike > 1 and ("%d trials"):format(#alike) or "trial " .. trial.id
  local reason = trial.reason and (" (%s)"):format(trial.reason) or ""
  local head = paint(trial.status, ("%s %s%s"):format(who, trial.status, reason))
  return trial.message and head .. ": " .. text.printable(trial.message) or head
end

local function describe(alike, root, paint)
  local trial, lines = alike[1], { headline(alike, paint) }
  if trial.status == "cancelled" or trial.status == "skipped" and not trial.dir then
    return lines[1]
  end
  local sample = #alike > 1 and ("such as trial %s: "):format(trial.id) or "point: "
  lines[2] = "  " .. sample .. text.printable(labels.title(trial))
  local dir = trial.dir and root .. "/" .. trial.dir
  if dir and fs.kind(dir) == "directory" then
    local output = quoted_logs(dir, trial)
    tables.extend(lines, output)
    lines[#lines + 1] = "  folder: " .. text.printable(fs.relative(dir))
    local hint = advice.on(trial, root, output)
    lines[#lines + 1] = hint and "  " .. text.printable(hint)
  end
  return table.concat(lines, "\n")
end

local function is_troubled(trial)
  if trial.status == "passed" then
    return trial.message ~= nil
  end
  return trial.status ~= "pending" and trial.status ~= "running"
end

---Numbers in a message are mostly hosts, ranks and measured values; a code or signal is the cause.
local function cause_of(trial)
  local message = trial.message or ""
  local kind = message:match("exit code %d+")
    or message:match("signal %d+")
    or message:gsub("[%d.]+", "")
  return ("%s %s %s"):format(trial.status, trial.reason, kind)
end

---@param trials TrialResult[]
---@return TrialResult[][] troubled  by cause
function M.causes(trials)
  return tables.group(tables.filter(trials, is_troubled), cause_of)
end

---Each cause once: what it was, the end of the output, and where to look.
---@param trials TrialResult[]
---@param root string  the run folder
---@param paint? fun(style: string, text: string): string
---@return string[] paragraphs
local function problems(trials, root, paint)
  local causes = M.causes(trials)
  local paragraphs = {}
  for index = 1, math.min(#causes, MOST_CAUSES) do
    paragraphs[index] = describe(causes[index], root, paint or unpainted)
  end
  if #causes > MOST_CAUSES then
    local others = text.plural(#causes - MOST_CAUSES, "other cause")
    paragraphs[#paragraphs + 1] = ("and %s; `results --format csv` has them all"):format(others)
  end
  return paragraphs
end

---@param status Status
---@return string? advice
local function next_step(status)
  if status.driver then
    local host = text.printable(status.driver.host)
    return ("driven by process %d on %s"):format(status.driver.pid, host)
  elseif status.unsubmitted > 0 then
    local trials = text.plural(status.unsubmitted, "trial")
    return ("%s not submitted; to go on: %s"):format(trials, folders.command("resume", status.dir))
  elseif status.counts.failed + status.counts.cancelled > 0 and status.finished then
    return "to try those again: " .. folders.command("resume --failed", status.dir)
  end
end

---@param status Status
---@return string
function M.report(status)
  local lines = { ("%s: %s"):format(text.printable(status.run), M.counts(status.counts)) }
  lines[#lines + 1] = M.waiting(status.waiting)
  tables.extend(lines, problems(status.problems, status.dir))
  tables.extend(lines, tables.map(status.notes, text.printable))
  lines[#lines + 1] = next_step(status)
  return table.concat(lines, "\n")
end

---@param results Results
---@param status Status
function M.say_ending(results, status)
  for _, paragraph in ipairs(problems(results.trials, status.dir, terminal.paint)) do
    terminal.say(paragraph)
  end
  local counts = M.counts(status.counts, terminal.paint)
  terminal.say(("%s; kept in %s"):format(counts, text.printable(fs.relative(status.dir))))
end

return M
