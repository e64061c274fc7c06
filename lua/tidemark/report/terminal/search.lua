-- The columns that a search adds to the results, and the sentences on its best point.
local advice = require "tidemark.report.terminal.advice"
local core = require "tidemark.core"
local grid = require "tidemark.util.grid"
local labels = require "tidemark.plan.labels"
local source_of = require("tidemark.results").source
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"
local text = require "tidemark.util.text"
local trajectory = require "tidemark.plan.search.trajectory"

local M = {}

---A prediction gets the measured value beside it. The metric's own column would not show that value
---if it was reduced from a series.
local function measured_value(step)
  return step.predicted and step.value
end

---@param all SearchResult[]
---@param rows PointResult[]  a point with a series has several
---@return Column[]
function M.columns(all, rows)
  if #all == 0 then
    return {}
  end
  local find, steps, marks = trajectory.finder(all), {}, {}
  for index, point in ipairs(rows) do
    local step, search = find(point.run, point.id)
    steps[index] = step or {}
    marks[index] = step and search and search.best and search.best.point == step.point and "best"
      or ""
  end
  local columns = tabulate.columns(steps, {
    { "measured", measured_value, number = grid.number },
    { "predicted", number = grid.number },
    { "reward", number = grid.number },
    { "step", number = grid.number },
  })
  return tabulate.filled(tables.extend(columns, { { title = "", cells = marks } }))
end

---@param search SearchResult
---@param best SearchStep
local function describe_best(search, best)
  local figures = { "reward " .. grid.number(best.reward) }
  if best.value then
    local value = ("%s %s %s"):format(search.metric, grid.number(best.value), search.unit or "")
    table.insert(figures, 1, text.trim(value))
  end
  local measured = tables.filter(search.trajectory, function(step)
    return step.status ~= "pending" and step.status ~= "unmeasured"
  end)
  local head = search.finished and "best" or "best so far"
  return ("%s, with %d of %s measured: %s (%s, from %s)"):format(
    head,
    #measured,
    text.plural(search.candidates, "point"),
    labels.title({ member = search.member, params = best.params, nodes = best.nodes }),
    table.concat(figures, ", "),
    text.plural(best.n, "trial")
  )
end

---A word with `=` needs no quotes here: the shell takes it for an assignment only before the
---command.
---@param word string
local function quoted(word)
  return word:find("^[%w_.:=-]+$") and word or core.template.quote(word)
end

---@param best SearchStep
---@param source? MeasureSource
local function describe_rerun(best, source)
  local words =
    tables.extend({ "tidemark run", advice.recipe_words(source) }, tables.map(best.flags, quoted))
  return "to measure it again: " .. table.concat(words, " ")
end

---@param results Results
---@param search SearchResult  one of theirs
---@return string[] sentences
function M.findings(results, search)
  local best = search.best
  if best then
    local source = source_of(results, search.run).manifest.measure.source
    return tables.map({ describe_best(search, best), describe_rerun(best, source) }, text.printable)
  elseif not search.finished then
    return {}
  end
  local whose = search.member and (" of '%s'"):format(text.printable(search.member)) or ""
  return { ("the search%s has no best point: none passed with a reward"):format(whose) }
end

return M
