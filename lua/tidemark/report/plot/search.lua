-- The progress of a search: each step's reward, and the best reward up to that step.
local labels = require "tidemark.plan.labels"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@param search SearchResult
---@return Chart? chart  if two steps have a reward
function M.chart(search)
  local rewarded = tables.filter(search.trajectory, tables.field("reward"))
  if #rewarded < 2 then
    return nil
  end
  local marks, best = {}, {}
  for index, step in ipairs(rewarded) do
    local label = ("step %d, %s"):format(step.step, labels.title(step))
    marks[index] = { x = step.step, y = step.reward, label = label, starts_line = true }
    best[#best + 1] = best[1] and { x = step.step, y = best[#best].y, label = "" }
    best[#best + 1] = { x = step.step, y = step.best_reward, label = "" }
  end
  local steps = tables.map(search.trajectory, function(step)
    return { value = step.step, label = tostring(step.step) }
  end)
  local lacking = #search.trajectory - #rewarded
  return {
    kind = "scatter",
    title = "reward by step",
    subtitle = ("%s search among %d points"):format(search.method, search.candidates),
    notes = { lacking > 0 and ("No reward for %s."):format(text.plural(lacking, "step")) or nil },
    x = { title = "step", ticks = steps },
    y = { title = "reward", from_zero = true },
    series = {
      { name = "reward", style = 1, marks = marks },
      { name = "best so far", style = 1, is_guide = true, marks = best },
    },
  }
end

return M
