-- What a report says, and in which order. HTML, Markdown and text only differ in how they say it.
local blocks = require "tidemark.report.page.outline.blocks"
local changes = require "tidemark.report.page.outline.changes"
local failures = require "tidemark.report.page.outline.failures"
local history = require "tidemark.report.plot.history"
local listings = require "tidemark.report.page.outline.listings"
local outline_parts = require "tidemark.report.page.outline.parts"
local plots = require "tidemark.report.page.outline.plots"
local provenance = require "tidemark.report.page.outline.provenance"
local results_of = require "tidemark.results"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local verdicts = require "tidemark.report.page.outline.verdict"

local M = {}

---@class ReportOutline
---@field title string
---@field description? string
---@field byline string
---@field verdict ReportVerdict
---@field highlights Highlight[]
---@field sections Section[]

---@param title string
---@param parts Part[]
---@param blocks_of fun(part: Part): ReportBlock[]
---@return Section
local function section_of(title, parts, blocks_of)
  local content = {}
  for _, part in ipairs(parts) do
    local own = blocks_of(part)
    content[#content + 1] = #parts > 1 and own[1] and blocks.heading(part.title) or nil
    tables.extend(content, own)
  end
  return { title = title, blocks = content }
end

---@param manifests Manifest[]  the oldest first
---@return string
local function byline_of(manifests)
  local oldest, newest = manifests[1], manifests[#manifests]
  if #manifests == 1 then
    return table.concat({ newest.run, provenance.date(newest), newest.site.name }, " · ")
  end
  local runs = text.plural(#manifests, "run")
  return ("%s · %s to %s"):format(runs, provenance.date(oldest), provenance.date(newest))
end

---@param subject ReportSubject
---@return ReportOutline
function M.of(subject)
  local results, parts = subject.results, outline_parts.of(subject.results)
  local manifests = tables.map(history.runs(results), function(run)
    return results_of.source(results, run).manifest
  end)
  local names = tables.keys(tables.set(tables.map(manifests, tables.field("name"))))
  local newest = outline_parts.newest_run(results)
  local host_verdict, hosts = changes.of_hosts(newest, subject.judging)
  local run_verdict, comparison = changes.of_runs(subject.comparison)
  local found =
    { run_verdict or changes.since(outline_parts.previous_run(results), newest, subject.judging) }
  found[#found + 1] = host_verdict
  found[#found + 1] = verdicts.of_trials(subject)
  local sections = {
    comparison,
    hosts,
    section_of("Search", parts, plots.search),
    section_of("Measurements", parts, plots.measurements),
    section_of("Scaling", parts, plots.scaling),
    section_of("Cost", parts, plots.costs),
    section_of("History", parts, plots.history),
    section_of("Results", parts, listings.of),
    failures.section(results),
    provenance.section(results),
  }
  return {
    title = table.concat(names, ", "),
    description = #names == 1 and manifests[#manifests].description or nil,
    byline = byline_of(manifests),
    verdict = verdicts.gravest(found),
    highlights = verdicts.highlights(parts),
    sections = tables.filter(sections, function(section)
      return section.blocks[1]
    end),
  }
end

return M
