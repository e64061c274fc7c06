-- The columns and sentences on what runs cost, and on their performance per cost.
local amounts = require "tidemark.util.amounts"
local grid = require "tidemark.util.grid"
local results_of = require "tidemark.results"
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"
local text = require "tidemark.util.text"

local M = {}

local NO_RATES = "There is no performance per cost: it takes a trial that passed, with Slurm's "
  .. "record of an allocation of its own."
local NO_DIRECTION = "%s is not set against the cost, since its `better` is not given."
local RATIOS = "`per` divides a median by the job's hourly price, and `×` multiplies it."

---A rate such as GB/s is better when higher, whether or not the recipe says so.
---@param summary Summary
local function direction_of(summary)
  return summary.better or (summary.unit or ""):find("/s$") and "higher"
end

---@param summary Summary
---@param unit string
---@param per_hour number
---@return string? title, number? value
local function ratio(summary, unit, per_hour)
  local direction = per_hour > 0 and direction_of(summary)
  if direction == "higher" then
    return ("%s per %s/h"):format(summary.name, unit), summary.median / per_hour
  elseif direction == "lower" then
    return ("%s × %s/h"):format(summary.name, unit), summary.median * per_hour
  end
end

---@param rows { subject: PointResult, summaries: Summary[] }[]
---@return Column[]
function M.columns(rows)
  local columns, put = tabulate.collect({ is_numeric = true, is_whole = true })
  for index, row in ipairs(rows) do
    local point = row.subject
    for unit, amount in tables.sorted_pairs(point.trial_cost or {}) do
      local mark = point.cost_estimated and "~" or ""
      put(unit .. " a trial", index, mark .. grid.number(amount))
    end
    for unit, per_hour in tables.sorted_pairs(point.cost_per_hour or {}) do
      put(unit .. "/h", index, grid.number(per_hour))
      for _, summary in ipairs(point.unranked and {} or row.summaries) do
        local title, value = ratio(summary, unit, per_hour)
        if title and value then
          put(title, index, grid.number(value))
        end
      end
    end
  end
  return columns
end

---@param results Results
---@return string[] sentences
local function on_ratios(results)
  local has_rates, undirected = false, {}
  for _, point in ipairs(results.points) do
    has_rates = has_rates or point.cost_per_hour ~= nil
    for _, summary in ipairs(point.metrics) do
      undirected[summary.name] = not direction_of(summary) or nil
    end
  end
  if not has_rates then
    return { NO_RATES }
  end
  local sentences = tables.map(tables.keys(undirected), function(name)
    return NO_DIRECTION:format(name)
  end)
  return tables.extend({ RATIOS }, sentences)
end

---@param results Results
---@param per_cost? boolean
---@return string[] sentences
function M.legend(results, per_cost)
  local sentences, remarks = per_cost and on_ratios(results) or {}, {}
  local samples = results_of.samples_as_read(results)
  for run in pairs(tables.set(tables.map(samples.shared, tables.field("run")))) do
    tables.extend(remarks, samples.sources[run].costs.remarks)
  end
  if results.cost and next(results.cost) then
    local mark = results.cost_estimated and "~" or ""
    table.insert(sentences, ("Charged: %s%s."):format(mark, amounts.format(results.cost)))
  end
  return tables.map(tables.extend(sentences, tables.keys(tables.set(remarks))), text.printable)
end

return M
