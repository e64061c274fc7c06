-- What a report says, and in which order. HTML, Markdown and text differ only in how they write it.
local acceptance_of = require("tidemark.results").acceptance
local blocks = require "tidemark.report.page.blocks"
local comparison = require "tidemark.report.page.comparison"
local failures = require "tidemark.report.page.failures"
local group = require("tidemark.results").group
local history = require "tidemark.report.page.history"
local listings = require "tidemark.report.page.listings"
local overviews = require "tidemark.results.overview"
local paired = require "tidemark.report.page.paired"
local plots = require "tidemark.report.page.plots"
local provenance = require "tidemark.report.page.provenance"
local quantities = require "tidemark.report.plot.quantities"
local run_order = require "tidemark.report.run_order"
local shows_values = require("tidemark.results").shows_values
local source_of = require("tidemark.results").source
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local verdict = require "tidemark.report.page.verdict"

local M = {}

---@class ReportOutline
---@field title string
---@field description? string
---@field notes string[]
---@field byline string
---@field verdict ReportVerdict
---@field highlights BestValue[]
---@field sections Section[]

---Two runs of a point are shown side by side. Three or more are shown as a history.
local MOST_SIDE_BY_SIDE = 2

local FEW_TESTS, MOST_RECIPES = 4, 200
local LEFT_OUT = "Left out: the values of %s. To choose, use --only; results --format csv has all."

---@class RecipeResults  the runs of one recipe, or of one member of a suite
---@field title string
---@field results Results
---@field is_named boolean  the report has other recipes too, so it shows the title
---@field current PlotQuantity[]  without the runs that are history; the likeliest to matter first
---@field past PlotQuantity[]  of the points that have a history
---@field leads? boolean  its plots that mark a change stand at the top of the report
---@field searches SearchResult[]
---@field is_current fun(point: PointResult): boolean

---@param results Results
---@return table<string, string> newest  run of each point that has a history
local function latest_runs(results)
  local position, newest = {}, {}
  for index, run in ipairs(run_order.all(results)) do
    position[run] = index
  end
  for _, alike in ipairs(tables.group(results.points, tables.field("id"))) do
    for _, point in ipairs(#alike > MOST_SIDE_BY_SIDE and alike or {}) do
      local other = newest[point.id]
      newest[point.id] = other and position[other] > position[point.run] and other or point.run
    end
  end
  return newest
end

---@param results Results
---@return PlotQuantity[] quantities  those with `scaling` first, then those with a direction
local function quantities_of(results)
  local scaled = {}
  for _, point in ipairs(results.points) do
    scaled[point.scaling[1] and point.scaling[1].metric or ""] = true
  end
  local shown = tables.filter(quantities.metrics(results), function(quantity)
    return not quantity.hidden or scaled[quantity.name]
  end)
  local all = tables.sorted_by(shown, function(quantity)
    return scaled[quantity.name] and 1 or quantity.better and 2 or 3
  end)
  return all[1] and all or { scaled.seconds and quantities.seconds(results) }
end

local function narrowed(all, keep)
  return tables.map(all, function(quantity)
    local kept = quantities.narrowed(quantity, function(item)
      return keep(item.point)
    end)
    return kept.observations[1] and kept
  end)
end

---Searches are picked by recipe, because filtered results keep those of all recipes.
---@param results Results
---@return SearchResult[]
local function searches_of(results)
  local function recipe_of(item)
    return item.run .. "\0" .. (item.member or "")
  end
  local is_own = tables.set(tables.map(results.points, recipe_of))
  return tables.filter(results.searches, function(search)
    return is_own[recipe_of(search)]
  end)
end

---@return RecipeResults
local function part_of(title, results, is_named)
  local all, newest = quantities_of(results), latest_runs(results)
  local function is_current(point)
    return (newest[point.id] or point.run) == point.run
  end
  return {
    title = title,
    is_named = is_named,
    results = results,
    is_current = is_current,
    searches = searches_of(results),
    current = narrowed(all, is_current),
    past = narrowed(all, function(point)
      return newest[point.id]
    end),
  }
end

---A member of a suite that has measured nothing is left out, if an overview shows how it ended.
---@param results Results
---@param overview? Overview
---@param checks table<string, true>  members whose values an acceptance shows
---@return RecipeResults[] parts
---@return integer left_out  recipes that have values, and for which a report has no room
local function split_by_recipe(results, overview, checks)
  local function name_of(item)
    return source_of(results, item.run).manifest.name
  end
  local names = tables.group(results.points, name_of)
  local function title_of(trial)
    local name = name_of(trial)
    if trial.member and #names > 1 then
      return name .. ": " .. trial.member
    end
    return trial.member or name
  end
  local titles, is_wanted, covered = {}, {}, overview and name_of(overview)
  local is_chosen = source_of(results, results.points[1].run).columns
  for _, point in ipairs(results.points) do
    local has_own_values = shows_values(point) and not checks[point.member]
    local is_check = point.member and not (has_own_values or is_chosen)
    local title = title_of(point)
    if not is_wanted[title] and not (is_check and name_of(point) == covered) then
      titles[#titles + 1], is_wanted[title] = title, #titles < MOST_RECIPES and "shown" or "counted"
    end
  end
  if #tables.group(results.points, title_of) == 1 then
    return { part_of(title_of(results.points[1]), results, false) }, 0
  end
  local groups = group(results, function(scope)
    local title = title_of(scope.trial)
    return is_wanted[title] == "shown" and title or nil
  end)
  local parts = tables.map(titles, function(title)
    return groups[title] and part_of(title, groups[title], true)
  end)
  return parts, #titles - #parts
end

---@param title string
---@param parts RecipeResults[]
---@param blocks_of fun(part: RecipeResults): ReportBlock[]
---@return Section
local function section_of(title, parts, blocks_of)
  local content = {}
  for _, part in ipairs(parts) do
    local own = blocks_of(part)
    content[#content + 1] = part.is_named and own[1] and blocks.heading(part.title) or nil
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

---@param overview Overview
---@param newest Results
---@param results Results  of all the runs
---@return ReportBlock[]
local function overview_blocks(overview, newest, results)
  local content = { { kind = "overview", overview = overview, results = newest } }
  if not results.run then
    table.insert(content, 1, blocks.paragraph(("The newest run, %s:"):format(overview.run)))
  end
  return content
end

---@param subject ReportSubject
---@return ReportOutline
function M.of(subject)
  local results = subject.results
  local manifests = tables.map(run_order.sources(results), tables.field("manifest"))
  local names = tables.keys(tables.set(tables.map(manifests, tables.field("name"))))
  local newest = run_order.newest(results)
  local overview, linked
  if overviews.applies(newest) then
    overview, linked = overviews.of(newest)
  end
  local acceptance = acceptance_of(newest)
  local checks = tables.set(acceptance and results.run and acceptance.checks or {})
  local parts, left_out = split_by_recipe(results, overview, checks)
  local host_verdict, hosts = nil, { blocks = {} }
  if not acceptance then
    host_verdict, hosts = comparison.of_hosts(newest, subject.compare_options)
  end
  local run_verdict, changes = comparison.of_runs(subject.comparison)
  local history_verdict, findings = history.section(history.of(subject), parts)
  local found = { history_verdict }
  found[#found + 1] = run_verdict
    or comparison.since(run_order.previous(results), newest, subject.compare_options)
  local paired_verdict, ratios = paired.of(newest)
  found[#found + 1] = paired_verdict
  found[#found + 1] = host_verdict
  local trial_verdict, leading = verdict.of_trials(subject), {}
  if acceptance then
    local page = require "tidemark.report.page.acceptance"
    trial_verdict, leading = page.of(acceptance, newest, subject, trial_verdict)
  end
  local diagnosis_verdict, diagnosis = comparison.of_diagnosis(newest.diagnosis)
  if diagnosis_verdict then
    table.insert(found, 1, diagnosis_verdict)
  end
  -- The trials of a slow node pass, so in a diagnosis their count is no verdict.
  if not results.diagnosis then
    table.insert(found, acceptance and 1 or #found + 1, trial_verdict)
  end
  local tabled = section_of("Results", parts, listings.of)
  local causes = failures.section(results, overview, linked)
  if left_out > 0 then
    local note = LEFT_OUT:format(text.plural(left_out, "more test"))
    table.insert(tabled.blocks, blocks.paragraph(note))
  end
  local past = section_of("History", parts, plots.history)
  if past.blocks[1] and not history_verdict then
    table.insert(past.blocks, 1, blocks.paragraph(history.TOO_FEW))
  end
  local sections = tables.extend(leading, {
    diagnosis,
    findings,
    { title = "Overview", blocks = overview and overview_blocks(overview, newest, results) or {} },
    changes,
    ratios,
    hosts,
    overview and causes or { blocks = {} },
    section_of("Search", parts, plots.search),
    section_of("Measurements", parts, plots.measurements),
    section_of("Scaling", parts, plots.scaling),
    section_of("Cost", parts, plots.costs),
    past,
    tabled,
    overview and { blocks = {} } or causes,
    provenance.section(results, acceptance),
  })
  -- The values of a few among many tests would only push the grid off the first screen.
  local has_highlights = not (acceptance or overview and #overview.tests > FEW_TESTS)
  return {
    title = subject.title or table.concat(names, ", "),
    notes = subject.notes,
    description = #names == 1 and manifests[#manifests].description or nil,
    byline = byline_of(manifests),
    verdict = verdict.combine(found),
    highlights = has_highlights and verdict.highlights(parts) or {},
    sections = tables.filter(sections, function(section)
      return section.blocks[1]
    end),
  }
end

return M
