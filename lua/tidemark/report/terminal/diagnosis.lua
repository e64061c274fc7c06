-- The words of a diagnosis, for the terminal, the page and JUnit.
local diagnoses = require "tidemark.results.diagnosis"
local folders = require "tidemark.run.store.folder"
local grid = require "tidemark.util.grid"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

local MOST_LISTED = 50

---A loss must be about so many times the noise to be found.
local VISIBLE = 3

local NO_OTHER_LINK = "that is against groups within a switch, since no other link is like it; "
  .. "if the network is built so, give a --threshold above that"

local GO_ON = { budget = "resume --budget AMOUNT" }

---@param plan Plan  of a diagnosis
---@return string
function M.summary(plan)
  local settings = assert(plan.diagnosis)
  local sizes = table.concat(tables.map(settings.points, tables.field("size")), " and ")
  local words = "%s: a diagnosis of %d nodes in groups of %s"
  local lines = { words:format(plan.name, #settings.hosts, sizes) }
  local unusable = tables.keys(settings.unusable)
  lines[2] = unusable[1] and "left out, since they cannot take the job: " .. text.hosts(unusable)
  return table.concat(tables.map(lines, text.printable), "\n")
end

---@param finding DiagnosisFinding
---@return string name  such as "link cpu01+cpu02"
function M.name(finding)
  if finding.kind == "switch" then
    return ("switch %s (%s)"):format(finding.switch, text.hosts(finding.hosts))
  elseif finding.switch then
    return "link " .. finding.switch
  end
  return finding.kind .. " " .. table.concat(finding.hosts, "+")
end

---@param diagnosis Diagnosis
---@return string
local function metric_name(diagnosis)
  return text.trim(diagnosis.metric .. " " .. text.assignments(diagnosis.key))
end

---@param finding DiagnosisFinding
---@return string? words
local function counts_of(finding)
  local counts = { finding.slow > 0 and "slow in " .. finding.slow or nil }
  counts[#counts + 1] = finding.failed > 0 and "failed in " .. finding.failed or nil
  return counts[1]
    and ("%s of %s"):format(table.concat(counts, " and "), text.plural(finding.groups, "group"))
end

---@param diagnosis Diagnosis
---@param finding DiagnosisFinding
---@param is_confirmed boolean
---@return string sentence
local function describe(diagnosis, finding, is_confirmed)
  local parts, ci = {}, finding.ci
  local function add(words)
    parts[#parts + 1] = words or nil
  end
  local interval = ci and ("%s to %s"):format(wording.percent(ci[1]), wording.percent(ci[2]))
  local effect = finding.change and metric_name(diagnosis) .. " " .. wording.percent(finding.change)
  add(effect and wording.bracketed(effect, interval))
  add(counts_of(finding))
  add(finding.least_size and ("only in groups of %d or more"):format(finding.least_size))
  add(finding.is_uplink and "only in groups that leave the switch")
  local is_link = finding.kind == "link" and not finding.switch
  add(finding.kind == "link" and finding.switch and NO_OTHER_LINK)
  add(
    is_link and (is_confirmed and "its nodes do well with others" or "it may be one of its nodes")
  )
  add(finding.is_intermittent and "it comes and goes")
  add(finding.outage and ("it was lost during the diagnosis, and %s"):format(finding.outage))
  add(finding.trial and wording.bracketed("see trial " .. finding.trial, finding.failure))
  local hardware = finding.hardware
  add(hardware and ("it has %s, and most have %s"):format(hardware.own, hardware.usual))
  return ("%s: %s"):format(M.name(finding), parts[1] and table.concat(parts, "; ") or "unclear")
end

---@param diagnosis Diagnosis  whose findings and suspects gain their `message`
---@return Diagnosis
function M.with_messages(diagnosis)
  for _, list in ipairs({ diagnosis.findings, diagnosis.suspects }) do
    for _, finding in ipairs(list) do
      finding.message = describe(diagnosis, finding, list == diagnosis.findings)
    end
  end
  return diagnosis
end

---@param diagnosis Diagnosis
---@return string words  which say in one line whether all is well
function M.headline(diagnosis)
  if diagnosis.ok then
    local words = "no part of %s was found to make %s more than %g%% worse"
    local nodes = text.plural(#diagnosis.hosts, "node")
    return words:format(nodes, metric_name(diagnosis), 100 * diagnosis.threshold)
  end
  local names = wording.abridged(diagnosis.findings, 3, M.name)
  local parts = { names[1] and "at fault: " .. table.concat(names, ", ") }
  if diagnosis.stopped or not diagnosis.finished then
    local how = diagnosis.stopped and "stopped" or "unfinished"
    table.insert(parts, ("%s after %s"):format(how, text.plural(diagnosis.rounds, "round")))
  end
  for _, open in ipairs({ { "suspects", "open suspect" }, { "untested", "untested node" } }) do
    local count = #diagnosis[open[1]]
    parts[#parts + 1] = count > 0 and text.plural(count, open[2]) or nil
  end
  local only_untested = diagnosis.untested[1] and #parts == 1 and not diagnosis.suspects[1]
  if
    only_untested
    and diagnosis.kinds[1]
    and not tables.any(diagnosis.kinds, diagnoses.often_fails)
  then
    parts[2] = "no fault was found in the others"
  end
  return parts[1] and table.concat(parts, "; ") or "groups fail, and no one part explains it"
end

---@param diagnosis Diagnosis
---@return string[] sentences
local function untested(diagnosis)
  local by_reason = tables.group(diagnosis.untested, function(host)
    return diagnosis.why_untested[host]
  end)
  return wording.abridged(by_reason, MOST_LISTED, function(hosts)
    local who = hosts[2] and "each of " .. text.hosts(hosts) or hosts[1]
    return ("untested: %s %s"):format(who, diagnosis.why_untested[hosts[1]])
  end)
end

---@class DiagnosisStatement
---@field tone Severity
---@field words string
---@field name? string  the same in each diagnosis that has this statement

---@param diagnosis Diagnosis
---@return DiagnosisStatement[] statements  on all that keeps it from being ok
function M.statements(diagnosis)
  local statements = {}
  local function add(tone, words, name)
    table.insert(statements, { tone = tone, words = words, name = name })
  end
  for _, finding in ipairs(diagnosis.findings) do
    add("bad", "faulty " .. finding.message, M.name(finding))
  end
  for _, kind in ipairs(tables.filter(diagnosis.kinds, diagnoses.often_fails)) do
    local words = "%d of %s of %d%s failed, and no one part explains it"
    local where = kind.size > 1 and kind.span > 0 and " across switches" or ""
    add("bad", words:format(kind.failed, text.plural(kind.groups, "group"), kind.size, where))
  end
  local suspects = wording.abridged(diagnosis.suspects, MOST_LISTED, tables.field("message"))
  for _, words in ipairs(suspects) do
    add("doubtful", "neither confirmed nor cleared: " .. words)
  end
  for _, words in ipairs(untested(diagnosis)) do
    add("doubtful", words)
  end
  if diagnosis.stopped then
    add("doubtful", "stopped early: " .. diagnosis.stopped.message, "stopped early")
  end
  return statements
end

---@param diagnosis Diagnosis
---@param kind GroupKind
---@return string sentence
local function describe_kind(diagnosis, kind)
  local alike = tables.filter(diagnosis.kinds, function(other)
    return other.size == kind.size and other.median
  end)
  local nearest, where = tables.sorted_by(alike, tables.field("span"))[1], ""
  if kind.size > 1 and kind.span > 0 then
    where = kind.span == 1 and " across switches"
      or (" across %d levels of switches"):format(kind.span)
  elseif kind.size > 1 and #alike > 1 then
    where = " within a switch"
  end
  local parts = {}
  if kind.median then
    parts[1] = text.trim(("median %s %s"):format(grid.number(kind.median), diagnosis.unit or ""))
    local is_compared = nearest ~= kind and nearest.median ~= 0
    local against = nearest.span == 0 and " against those within one" or " against the nearest"
    local change = is_compared and wording.percent(kind.median / nearest.median - 1)
    parts[1] = wording.bracketed(parts[1], change and change .. against or nil)
    parts[2] = kind.noise and ("noise %.1f%%"):format(100 * kind.noise)
  end
  parts[#parts + 1] = kind.failed > 0 and kind.failed .. " failed" or nil
  local groups = text.plural(kind.groups, "group")
  return ("%s of %d%s: %s"):format(groups, kind.size, where, table.concat(parts, ", "))
end

---@param diagnosis Diagnosis
---@return string[] sentences  on what was measured
function M.coverage(diagnosis)
  if not diagnosis.finished then
    return {}
  end
  local rounds, nodes = text.plural(diagnosis.rounds, "round"), #diagnosis.hosts
  local sentences = { ("%s on %d nodes, by %s"):format(rounds, nodes, metric_name(diagnosis)) }
  if diagnosis.pairs_met > 0 then
    local words = "%s; %d of %d pairs met"
    sentences[1] = words:format(sentences[1], diagnosis.pairs_met, diagnosis.pairs)
  end
  for _, kind in ipairs(diagnosis.kinds) do
    sentences[#sentences + 1] = kind.groups > 0 and describe_kind(diagnosis, kind) or nil
  end
  local stray = diagnosis.unexplained_failure
  if stray then
    local words = "no part explains a failure such as that of trial %s: %s"
    table.insert(sentences, words:format(stray.trial, stray.message))
  end
  local noise = 0
  for _, kind in ipairs(diagnosis.kinds) do
    noise = math.max(noise, kind.noise or 0)
  end
  if VISIBLE * noise > diagnosis.threshold then
    local words = "with this noise, a loss of less than about %.0f%% can be missed; "
      .. "a longer test may be steadier"
    table.insert(sentences, words:format(100 * (1 - math.exp(-VISIBLE * noise))))
  end
  if diagnosis.missed_bounds > 0 then
    local words = "%s missed a bound of `expect`; a diagnosis compares groups only with each other"
    table.insert(sentences, words:format(text.plural(diagnosis.missed_bounds, "trial")))
  end
  return sentences
end

---@param diagnosis Diagnosis
---@return string? advice
function M.next_step(diagnosis)
  local reason = diagnosis.stopped and diagnosis.stopped.reason
  if not diagnosis.finished or reason and reason ~= "metric" then
    local verb = not reason and "resume" or GO_ON[reason] or "resume --failed"
    return "to go on: " .. folders.command(verb, diagnosis.dir)
  end
end

---@param diagnosis Diagnosis
---@return string? advice
function M.exclusion(diagnosis)
  return diagnosis.exclude ~= "" and "to keep jobs away: --exclude=" .. diagnosis.exclude or nil
end

---@param diagnosis Diagnosis
---@param as_markdown? boolean
---@return string
function M.report(diagnosis, as_markdown)
  local lines = tables.map(M.statements(diagnosis), tables.field("words"))
  tables.extend(lines, M.coverage(diagnosis))
  lines[#lines + 1] = M.headline(diagnosis)
  lines[#lines + 1] = M.exclusion(diagnosis)
  local comparison = require "tidemark.report.terminal.comparison"
  return (assert(comparison.list("Diagnosis", lines, as_markdown)))
end

return M
