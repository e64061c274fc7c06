-- What `compare --by host` prints: the sick nodes and links.
local comparison = require "tidemark.report.terminal.comparison"
local grid = require "tidemark.util.grid"
local labels = require "tidemark.plan.labels"
local peers = require "tidemark.results.compare.peers"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

local MOST_FINDINGS, MOST_DOUBTS = 50, 5

local DOUBTS = {
  noise = "may be noise; more repeats would tell",
  span = "it crosses more switches than the rest, which may explain that",
  no_direction = "is that better or worse? Give the metric `better`",
}

---@param row ComparisonRow
---@return string words  such as "bw 48.2 GB/s against 96.0 (-49.8%)"
local function describe_row(row)
  local key = next(row.key) and " at " .. text.assignments(row.key) or ""
  local unit = row.unit and " " .. row.unit or ""
  local remarks = { row.change and wording.percent(row.change) }
  remarks[#remarks + 1] = row.new_n == 1 and "one trial" or nil
  local words = ("%s%s is %s%s"):format(row.metric, key, grid.number(row.new), unit)
  words = ("%s against %s"):format(words, grid.number(row.base))
  return wording.bracketed(words, remarks[1] and table.concat(remarks, ", "))
end

---@param finding HostFinding
---@return string sentence
local function describe(finding)
  local causes = { finding.worst and describe_row(finding.worst) }
  causes[#causes + 1] = finding.message and "it failed: " .. finding.message
  local who, cause = labels.hosts(finding.hosts), table.concat(causes, "; ")
  if finding.kind == "link" then
    return ("bad link %s: %s; both do well with others"):format(who, cause)
  elseif finding.kind ~= "node" then
    local advice = "to tell which node or link is at fault, run `tidemark diagnose`"
    return ("bad %s %s: %s; %s"):format(finding.kind, who, cause, advice)
  elseif finding.partners[1] then
    return ("sick node %s, with %s: %s"):format(who, text.hosts(finding.partners), cause)
  end
  return ("sick node %s: %s"):format(who, cause)
end

---@param row ComparisonRow
local function doubt(row)
  local remark = DOUBTS[row.reason] or "better than its like, unless most of those are sick"
  local hosts = labels.hosts(row.nodes.hosts)
  return ("unclear, %s: %s; %s"):format(hosts, describe_row(row), remark)
end

---@param report HostReport
---@return string[] sentences  not yet made printable; none if no point is pinned
function M.sentences(report)
  local sentences = wording.abridged(report.findings, MOST_FINDINGS, describe)
  tables.extend(sentences, wording.abridged(report.doubtful, MOST_DOUBTS, doubt))
  if report.unjudged[1] then
    local why = ("no result, or fewer than %d alike in work and hardware"):format(peers.LEAST)
    table.insert(sentences, ("not judged: %s (%s)"):format(text.hosts(report.unjudged), why))
  end
  if report.exclude ~= "" then
    table.insert(sentences, "to keep jobs away: --exclude=" .. report.exclude)
  elseif report.ok and report.by_time and report.all_passed then
    local judged = text.plural(#report.judged, "host")
    table.insert(
      sentences,
      ("all %s passed, and none is surely slower than its like"):format(judged)
    )
  elseif report.ok then
    local is_sure = not report.doubtful[1] and not report.by_time
    local form = is_sure and "none of %s is" or "none of %s is surely"
    local closing = form .. " more than %g%% worse than its like"
    local judged = text.plural(#report.judged, "host")
    table.insert(sentences, closing:format(judged, 100 * report.threshold))
  end
  return sentences
end

---@param report HostReport
---@param as_markdown? boolean
---@return string
function M.report(report, as_markdown)
  local parts = { comparison.table(report.rows, as_markdown, { "like", "own" }) }
  parts[2] = comparison.list("Hosts", M.sentences(report), as_markdown)
  return table.concat(parts, "\n\n")
end

return M
