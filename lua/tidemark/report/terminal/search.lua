-- A search, in columns and in words.
local advice = require "tidemark.report.terminal.advice"
local core = require "tidemark.core"
local grid = require "tidemark.util.grid"
local labels = require "tidemark.plan.labels"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local trajectory = require "tidemark.plan.search.trajectory"

local M = {}

---@param title string
---@return Column
local function numbers(title)
  return { title = title, cells = {}, is_numeric = true }
end

---@param all SearchResult[]
---@param rows PointResult[]  a point with a series has several
---@return Column[]
function M.columns(all, rows)
  local find, value = trajectory.finder(all), numbers("measured")
  local order, predicted, reward = numbers("step"), numbers("predicted"), numbers("reward")
  local mark = { title = "", cells = {} }
  for index, point in ipairs(#all > 0 and rows or {}) do
    local step, search = find(point.run, point.id)
    mark.cells[index] = ""
    if step and search then
      order.cells[index] = tostring(step.step)
      reward.cells[index] = step.reward and grid.number(step.reward)
      predicted.cells[index] = step.predicted and grid.number(step.predicted)
      -- The metric's own column does not hold it if it was made of a series.
      value.cells[index] = step.predicted and step.value and grid.number(step.value)
      mark.cells[index] = search.best and search.best.point == step.point and "best" or ""
    end
  end
  return tables.filter({ value, predicted, reward, order, mark }, function(column)
    return next(column.cells)
  end)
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

---No flag is the first word of a command, so none can be taken for an assignment.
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

---@param search SearchResult
---@param source? MeasureSource  of the run
---@return string[] sentences
function M.findings(search, source)
  local best = search.best
  if best then
    return tables.map({ describe_best(search, best), describe_rerun(best, source) }, text.printable)
  elseif not search.finished then
    return {}
  end
  local whose = search.member and (" of '%s'"):format(text.printable(search.member)) or ""
  return { ("the search%s has no best point: none passed with a reward"):format(whose) }
end

return M
