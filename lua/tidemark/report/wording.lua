-- Phrases that the terminal, the page, the plots and the exports share.
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local STATUSES = { "passed", "failed", "cancelled", "skipped", "running", "pending" }

---What a run is doing while a trial of this kind runs.
M.PREPARING = { build = "building", warmup = "warming up" }

---@param member Member  whose trials were skipped for a failure that is now undone
---@param command string
---@return string
function M.unblocked(member, command)
  local what = member.id and ("'%s'"):format(member.id) or "what was skipped"
  return ("nothing holds %s back any more; to run it: %s"):format(what, command)
end

---@param trials TrialResult[]
---@return table<string, integer> counts  by status
---@return integer expected_failures
function M.tally(trials)
  local expected = 0
  local counts = { passed = 0, failed = 0, cancelled = 0, skipped = 0, running = 0, pending = 0 }
  for _, trial in ipairs(trials) do
    counts[trial.status] = counts[trial.status] + 1
    if trial.expected_failure and trial.status == "failed" then
      expected = expected + 1
    end
  end
  return counts, expected
end

local MOST_WARNINGS = 10

---Warnings that differ only in their digits are shown once, with the first trial that has one.
---@param results Results
---@return string[] sentences
function M.warnings(results)
  local samples = require("tidemark.results").samples(results)
  local kinds, by_form, counts = {}, {}, samples:shared_counts()
  for place, trial in ipairs(samples.shared) do
    for index = 1, trial.warnings and #trial.warnings or 0 do
      local warning = trial.warnings[index]
      local form = warning:match("^%S*") .. warning:gsub("[%d.]+", "")
      by_form[form] = by_form[form] or { warning = warning, first = trial, count = 0 }
      local kind = by_form[form]
      kinds[#kinds + 1] = kind.count == 0 and kind or nil
      kind.count, kind.last = kind.count + (kind.last == trial and 0 or counts[place]), trial
    end
  end
  local sentences = tables.map(table.move(kinds, 1, MOST_WARNINGS, 1, {}), function(kind)
    local others = kind.count > 1 and " and " .. text.plural(kind.count - 1, "other") or ""
    return text.printable(
      ("warning for trial %d%s: %s"):format(kind.first.id, others, kind.warning)
    )
  end)
  if #kinds > MOST_WARNINGS then
    local rest = text.plural(#kinds - MOST_WARNINGS, "more warning")
    sentences[#sentences + 1] = rest .. "; `results --format json` has all"
  end
  return sentences
end

---@param counts table<string, integer>  trials by status
---@param paint? fun(style: string, text: string): string
---@param expected_failures? integer  how many of the failed trials were expected to fail
---@return string words  such as "8 passed, 1 failed"
function M.counts(counts, paint, expected_failures)
  local parts = {}
  for _, status in ipairs(STATUSES) do
    local expected = status == "failed" and expected_failures or 0
    if (counts[status] or 0) > expected then
      local words = counts[status] - expected .. " " .. status
      parts[#parts + 1] = paint and paint(status, words) or words
    end
    parts[#parts + 1] = expected > 0 and expected .. " failed as expected" or nil
  end
  return #parts > 0 and table.concat(parts, ", ") or "no trials"
end

---@param trials TrialResult[]
---@return string words  as `counts` gives them
function M.trials(trials)
  local counts, expected_failures = M.tally(trials)
  return M.counts(counts, nil, expected_failures)
end

---@param words string
---@param remark? string|false
---@return string words  such as "bw (GB/s)" or "failed (timeout)"
function M.bracketed(words, remark)
  return remark and ("%s (%s)"):format(words, remark) or words
end

---@param share number
---@return string text  such as "+4.2%"
function M.percent(share)
  if math.abs(share) < 0.0005 then
    return "0.0%"
  end
  return (math.abs(share) < 1e4 and "%+.1f%%" or "%+.0e%%"):format(100 * share)
end

---@param format string
---@return fun(value: any): string spell
function M.formatter(format)
  return function(value)
    return format:format(value)
  end
end

---@param items any[]
---@param most integer
---@param spell? fun(item: any): string
---@return string[] phrases  for the first few items, and one that counts the rest
function M.abridged(items, most, spell)
  local shown = tables.map(table.move(items, 1, most, 1, {}), spell or tostring)
  shown[#shown + 1] = #items > most and ("and %d more"):format(#items - most) or nil
  return shown
end

---@param tags table<string, string>
---@return string[] words  NAME=VALUE for each tag, or NAME alone if it has no value
function M.tags(tags)
  return tables.map(tables.keys(tags), function(name)
    return tags[name] == "" and name or ("%s=%s"):format(name, tags[name])
  end)
end

---A run can fail although no trial did, as when all are skipped. The report of one acceptance has a
---verdict that says more.
---@param subject ReportSubject
---@return string[] sentences  one for each such run
function M.failed_runs(subject)
  return tables.map(subject.statuses, function(status)
    local counts, expected = status.counts, status.expected_failures
    local fails = status.finished
      and not status.ok
      and not (status.acceptance and subject.results.run)
    if status.diagnosis then
      local words = require("tidemark.report.terminal.diagnosis").headline(status.diagnosis)
      return subject.statuses[2] and not status.ok and ("%s: %s"):format(status.run, words) or nil
    elseif fails and counts.failed + counts.cancelled == expected then
      return ("%s did not pass (%s)"):format(status.run, M.counts(counts, nil, expected))
    end
  end)
end

---A report that --only or --no-costs has narrowed says so, or it could be taken for the whole.
---@param subject ReportSubject
---@return string? sentences
function M.selection(subject)
  local counts, expected = {}, 0
  for _, status in ipairs(subject.statuses) do
    expected = expected + status.expected_failures
    for name, count in pairs(status.counts) do
      counts[name] = (counts[name] or 0) + count
    end
  end
  local only, sentences = subject.only, {}
  if only then
    local which = only == true and "some trials" or "the trials where " .. only
    local words = "Only %s are shown. In all there are: %s."
    sentences[1] = words:format(which, M.counts(counts, nil, expected))
  end
  if subject.withheld_metrics then
    local metrics = text.plural(subject.withheld_metrics, "metric")
    table.insert(sentences, ("The values of %s are withheld."):format(metrics))
  end
  return sentences[1] and table.concat(sentences, " ")
end

local BACKGROUND = {
  ended = "%s has not stopped yet, though %s has ended; `%s` stops it",
  submitted = "%s runs until %s has ended",
  unsubmitted = "%s runs beside %s, of which not all is submitted; `%s` goes on with both",
}

---@param work BackgroundWork  of a run that has no driver
---@param resume string  the command
---@return string
function M.background(work, resume)
  local jobs = work.jobs[1] and (" (job %s)"):format(table.concat(work.jobs, ", ")) or ""
  local partners = "'" .. table.concat(work.member.until_done, "', '") .. "'"
  return BACKGROUND[work.partners]:format(("'%s'%s"):format(work.member.id, jobs), partners, resume)
end

return M
