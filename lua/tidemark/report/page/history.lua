-- What a report of many runs says first: the steps and drifts in them.
local acceptances = require "tidemark.results.history.acceptances"
local blocks = require "tidemark.report.page.blocks"
local changes = require "tidemark.results.compare.change"
local dimensions = require "tidemark.report.plot.dimensions"
local fs = require "tidemark.util.fs"
local histories = require "tidemark.results.history"
local history_text = require "tidemark.report.history"
local history_verdict = require "tidemark.report.history.verdict"
local plots = require "tidemark.report.page.plots"
local results_of = require "tidemark.results"
local summaries = require "tidemark.results.history.summary"
local tables = require "tidemark.util.tables"
local wording = require "tidemark.report.wording"

local M = {}

local MOST_RECIPES_PLOTTED = 4

M.TOO_FEW = ("It takes %d runs of a recipe to look for steps and drifts."):format(
  histories.LEAST_RUNS
)

---@param statuses Status[]
---@return boolean  whether some recipe has enough runs for a history
function M.has_enough_runs(statuses)
  local by_name = tables.group(
    tables.filter(statuses, function(status)
      return not status.diagnosis
    end),
    tables.field("name")
  )
  return tables.find(by_name, tables.field(histories.LEAST_RUNS)) ~= nil
end

---The summaries are made afresh, since --only may have narrowed the results.
---@param subject ReportSubject
---@return History? history  if some recipe has enough runs
function M.of(subject)
  local results = subject.results
  if not M.has_enough_runs(subject.statuses) then
    return nil
  end
  local by_run, names = results_of.group(results, function(scope)
    return scope.trial.run
  end)
  local accepted, is_read = {}, {}
  local runs = tables.map(names, function(name)
    local source = results_of.source(results, name)
    local home = fs.dirname(source.dir)
    if source.manifest.is_diagnosis then
      return nil
    end
    for id, entries in pairs(is_read[home] and {} or acceptances.read(home)) do
      accepted[id] = tables.extend(entries, accepted[id])
    end
    is_read[home] = true
    return tables.merge(summaries.of(by_run[name], source), { run = name })
  end)
  local threshold = changes.threshold(subject.compare_options.threshold)
  local history = histories.of(runs, accepted, threshold, tables.extend({}, subject.left_out))
  return history.series > 0 and history or nil
end

---@param row HistoryFinding
---@param observation Observation
---@return boolean
local function has_key_of(row, observation)
  for name, value in pairs(dimensions.with_key({}, row.key)) do
    if observation.at[name] ~= value then
      return false
    end
  end
  return true
end

---Notes each change on the first value that shows it.
---@param history History
---@param parts RecipeResults[]
---@return RecipeResults[] parts  that have one, with those that fail first
local function mark(history, parts)
  local rows, ranks = {}, {}
  for _, row in ipairs(tables.extend(tables.extend({}, history.changes), history.suspects)) do
    local place = table.concat({ row.run, row.point, row.metric }, "\0")
    rows[place] = tables.extend(rows[place] or {}, { row })
  end
  for _, part in ipairs(parts) do
    for _, quantity in ipairs(part.past) do
      for _, observation in ipairs(quantity.observations) do
        local point = observation.point
        local own = rows[table.concat({ point.run, point.id, quantity.name }, "\0")]
        local row = own
          and tables.find(own, function(candidate)
            return has_key_of(candidate, observation)
          end)
        if row then
          local kind = row.host or row.kind
          observation.event = row.change and kind .. " " .. wording.percent(row.change) or kind
          quantity.has_events = true
          ranks[part] = math.min(ranks[part] or 2, histories.fails(row) and 1 or 2)
        end
      end
    end
  end
  local function rank_of(part)
    return ranks[part]
  end
  return tables.sorted_by(tables.filter(parts, rank_of), rank_of)
end

---@param history? History
---@param parts RecipeResults[]  the plots that this shows are taken out of their histories
---@return ReportVerdict? verdict, Section section
function M.section(history, parts)
  local section = { title = "Changes", blocks = {} }
  if not history then
    return nil, section
  end
  local tone, headline = history_verdict.of(history)
  local statements, left_out = history_text.statements(history)
  local content = section.blocks
  for index, statement in ipairs(statements) do
    local sentence = ("%s: %s."):format(blocks.capitalized(statement.label), statement.sentence)
    content[index] = blocks.finding(sentence, statement.tone, statement.details)
  end
  for _, note in ipairs(history.notes) do
    table.insert(content, blocks.finding(note, "doubtful", {}))
  end
  content[#content + 1] = left_out and blocks.paragraph(left_out)
  if tables.any(statements, tables.field("has_facts")) then
    table.insert(content, blocks.paragraph(history_text.LEAD))
  end
  for _, part in ipairs(table.move(mark(history, parts), 1, MOST_RECIPES_PLOTTED, 1, {})) do
    content[#content + 1] = part.is_named and blocks.heading(part.title) or nil
    tables.extend(content, plots.changes(part))
  end
  return { tone = tone, headline = headline, remarks = {} }, section
end

return M
