-- The sections on what `compare` finds: changes since another run, and hosts that stand out.
local bars = require "tidemark.report.plot.bars"
local blocks = require "tidemark.report.page.blocks"
local compare = require "tidemark.results.compare"
local comparison_text = require "tidemark.report.terminal.comparison"
local hosts = require "tidemark.results.compare.hosts"
local hosts_text = require "tidemark.report.terminal.hosts"
local labels = require "tidemark.plan.labels"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

local RANKS =
  { worse = 1, missing = 2, inconclusive = 3, better = 4, new = 5, not_worse = 6, same = 7 }

---@param row ComparisonRow
local function worst_first(row)
  return RANKS[row.verdict], -math.abs(row.change or 0)
end

---@param comparison? Comparison
---@return ReportVerdict?, Section
function M.of_runs(comparison)
  if not comparison then
    return nil, { title = "Comparison", blocks = {} }
  end
  local counts, rows = comparison.counts, tables.sorted_by(comparison.rows, worst_first)
  local regressed = tables.filter(comparison.failures, tables.field("regressed"))
  local is_known = comparison.ok and counts.missing + counts.inconclusive == 0
  local pair = ("%s against %s"):format(comparison.new, comparison.base)
  local verdict = {
    tone = counts.worse + #regressed > 0 and "bad" or is_known and "good" or "doubtful",
    headline = comparison_text.summary(comparison),
    remarks = { ("That is %s."):format(pair), comparison_text.large_change(comparison) },
  }

  local legend = table.concat(comparison_text.legend(comparison), " ")
  local content = { blocks.paragraph(("%s. %s"):format(pair, legend)) }
  local charts = bars.of_changes(rows, comparison.threshold)
  content[#content + 1] = charts[1] and blocks.charts(charts)
  content[#content + 1] = rows[1] and blocks.table(comparison_text.columns(rows), #rows)
  local failures = comparison_text.failure_lines(comparison.failures)
  content[#content + 1] = failures[1] and blocks.verbatim("Not all passed", failures)
  local differences = comparison_text.difference_lines(comparison.differences)
  content[#content + 1] = differences[1] and blocks.verbatim("What differed", differences)
  return verdict, { title = "Comparison", blocks = content }
end

---A loss since the previous run is only doubtful, because that run was not given as a baseline. It
---must still not be shown in green.
---@param previous? Results
---@param newest Results
---@param compare_options tm.HostsOptions
---@return ReportVerdict?
function M.since(previous, newest, compare_options)
  local options = { threshold = compare_options.threshold, ignore = compare_options.ignore }
  if previous and (previous.diagnosis or newest.diagnosis) then
    return nil
  end
  local worse = previous and compare.results(previous, newest, options).counts.worse or 0
  if not previous or worse == 0 then
    return nil
  end
  local headline = "%s worse in %s than in %s"
  return {
    tone = "doubtful",
    headline = headline:format(text.plural(worse, "value"), newest.run, previous.run),
    remarks = { "To see which, give the earlier run as --base." },
  }
end

---@param report HostReport
---@return ReportVerdict?
local function verdict_on_hosts(report)
  local titles = tables.map(report.findings, function(finding)
    local kind = finding.kind == "node" and "sick node" or "bad " .. finding.kind
    return kind .. " " .. labels.hosts(finding.hosts)
  end)
  local tone = titles[1] and "bad" or "doubtful"
  if not titles[1] then
    titles = tables.map(report.doubtful, function(row)
      return labels.hosts(row.nodes.hosts) .. " stands out"
    end)
    if report.judged[1] and report.unjudged[1] then
      table.insert(titles, text.plural(#report.unjudged, "host") .. " not judged")
    end
  end
  local listed = table.concat(wording.abridged(titles, 3), ", ")
  local headline = tone == "bad" and blocks.capitalized(listed) or "Unclear: " .. listed
  return titles[1] and { tone = tone, headline = headline, remarks = {} }
end

---@param results Results
---@param compare_options tm.HostsOptions
---@return ReportVerdict? verdict  unless all hosts are sound, or none can be judged
---@return Section
function M.of_hosts(results, compare_options)
  local has_hosts = tables.any(results.points, function(point)
    return point.nodes.hosts
  end)
  if not has_hosts then
    return nil, { title = "Hosts", blocks = {} }
  end
  local report = hosts.of(results, compare_options)
  local content = tables.map(hosts_text.sentences(report), function(sentence)
    return blocks.paragraph(blocks.capitalized(sentence))
  end)
  return verdict_on_hosts(report), { title = "Hosts", blocks = content }
end

---@param diagnosis? Diagnosis
---@return ReportVerdict?, Section
function M.of_diagnosis(diagnosis)
  if not diagnosis then
    return nil, { title = "Diagnosis", blocks = {} }
  end
  local words = require "tidemark.report.terminal.diagnosis"
  local tone = diagnosis.ok and "good" or "doubtful"
  local content = tables.map(words.statements(diagnosis), function(statement)
    tone = statement.tone == "bad" and "bad" or tone
    return blocks.finding(blocks.capitalized(statement.words), statement.tone, {})
  end)
  for _, sentence in ipairs(words.coverage(diagnosis)) do
    table.insert(content, blocks.paragraph(blocks.capitalized(sentence)))
  end
  local headline, exclusion =
    blocks.capitalized(words.headline(diagnosis)), words.exclusion(diagnosis)
  local remarks = { exclusion and blocks.capitalized(exclusion) }
  return { tone = tone, headline = headline, remarks = remarks }, {
    title = "Diagnosis",
    blocks = content,
  }
end

return M
