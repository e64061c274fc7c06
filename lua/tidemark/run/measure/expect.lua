-- Holds the values of a trial to the entries of `expect`, and notes on each what is required of it.
local bounds = require "tidemark.util.bounds"
local conversion = require "tidemark.util.conversion"
local expectations = require "tidemark.recipe.expectations"
local problem = require "tidemark.util.problem"
local series = require "tidemark.recipe.series"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local SIDES = { min = "below the minimum", max = "above the maximum" }

local UNSAMPLED = "'%s' cannot be held to its bounds, since telemetry lacks a figure for it"

---@param name string
---@param key? table
---@return string
function M.name_with_key(name, key)
  return text.trim(name .. " " .. text.assignments(key or {}))
end

---Sums and products of floats are a little off, and a value exactly at its bound must pass.
---@param number number
---@return number
local function rounded(number)
  local result = tonumber(("%.14g"):format(number))
  return problem.check(result, "its bound is too large for a number", "EUSAGE")
end

---@param entry Expectation
---@param numbers Required  as the entry gives them for the point
---@param row Metric
---@return Required required  in the unit of the row, and with the tolerance worked out
local function required_by(entry, numbers, row)
  local factor = conversion.factor(entry.unit or row.unit, row.unit)
  if not factor then
    local other = row.unit and ("is in '%s'"):format(row.unit) or "has no unit"
    problem.usage("its unit '%s' does not convert, since %s %s", entry.unit, row.name, other)
  end
  local required = {}
  for field, number in pairs(numbers) do
    required[field] = factor == 1 and number or rounded((number + 0.0) * factor)
  end
  local shares, value = entry.tolerance and expectations.tolerance(entry.tolerance), required.value
  if shares and value then
    -- If it is not known which side is worse, both are limited.
    local below = shares.below or row.better ~= "lower" and shares.worse
    local above = shares.above or row.better ~= "higher" and shares.worse
    local function beside(share)
      return share == 0 and value or rounded(value + share * math.abs(value + 0.0))
    end
    required.min = below and math.max(beside(-below), required.min or -math.huge) or required.min
    required.max = above and math.min(beside(above), required.max or math.huge) or required.max
  end
  return required
end

---@alias Cover { entry: Expectation, required: Required }

---@param covers Cover[]  of one value
---@return Required required  the tightest bounds, and the reference that goes with them
local function tightest(covers)
  local all = {}
  for _, cover in ipairs(covers) do
    local own = cover.required
    local is_overridden = tables.any(covers, function(other)
      return expectations.overrides(other.entry, cover.entry)
    end)
    if not is_overridden then
      local min = own.min and math.max(own.min, all.min or own.min) or all.min
      local max = own.max and math.min(own.max, all.max or own.max) or all.max
      local is_tighter = min ~= all.min or max ~= all.max
      all = { min = min, max = max, value = is_tighter and own.value or all.value or own.value }
    end
  end
  return all
end

---@param entry Expectation
---@param rows Metric[]  all of the trial
---@param named Metric[]  those of the entry's metric
---@return string
local function uncovered(entry, rows, named)
  local name = M.name_with_key(entry.metric, entry.key)
  local where = entry.where
  where = type(where) == "string" and " where " .. text.trim(where) or ""
  local advice = ""
  if not named[1] and rows[1] then
    local names = tables.keys(tables.set(tables.map(rows, tables.field("name"))))
    advice = "; " .. text.suggest(entry.metric, names)
  elseif named[1] then
    advice = next(named[1].key) and "; its keys are " .. series.some_keys(named) or ""
  end
  local at = entry.position and entry.position .. ": " or ""
  return ("%s'%s' has no value%s to hold to its bounds%s"):format(at, name, where, advice)
end

---@class MetricRows  the values of one metric
---@field rows Metric[]
---@field find fun(wanted: table<string, any>): Metric[]
---@field parts table<string, true>  the names in their keys

---@param rows Metric[]
---@return table<string, MetricRows> by_name  with an empty one for any other name
local function by_metric(rows)
  local by_name = tables.memo(function()
    local own = {}
    return { rows = own, find = series.finder(own), parts = {} }
  end)
  for _, row in ipairs(rows) do
    local metric = by_name[row.name]
    table.insert(metric.rows, row)
    for name in pairs(row.key) do
      metric.parts[name] = true
    end
  end
  return by_name
end

---@param entry Expectation
---@param point ExpectationPoint
---@param p table
---@param metric MetricRows
---@param covers table<Metric, Cover[]>  gains the entry's
---@return integer? count  of the values that it covers; nil if it does not hold for the point
local function cover(entry, point, p, metric, covers)
  if not expectations.meets_where(entry, point, p, metric.parts) then
    return nil
  end
  local covered = entry.key and metric.find(entry.key) or metric.rows
  local where = entry.where
  if type(where) == "string" then
    local conditions = require "tidemark.recipe.conditions"
    covered = conditions.filter(where, point, p, metric.parts, covered)
  end
  local numbers = expectations.resolve(entry, p)
  if not next(numbers) then
    return nil
  end
  local last, found
  for _, row in ipairs(covered) do
    if not last or row.unit ~= last.unit or row.better ~= last.better then
      last, found = row, { entry = entry, required = required_by(entry, numbers, row) }
    end
    covers[row] = tables.extend(covers[row] or {}, { found })
  end
  return #covered
end

---@param row Metric  that misses its bounds
---@return string text  such as "rate is 60 GB/s, below the minimum of 90 (-33.3%)"
local function miss_of(row)
  local required = assert(row.required)
  local side, share = bounds.misses(required, row.value), bounds.deviation(required, row.value)
  local base = required.value and " from the reference of " .. text.scalar(required.value) or ""
  return ("%s is %s, %s of %s%s"):format(
    M.name_with_key(row.name, row.key),
    text.trim(text.scalar(row.value) .. " " .. (row.unit or "")),
    SIDES[side],
    text.scalar(required[side]),
    share and (" (%s%s)"):format(bounds.format_deviation(share), base) or ""
  )
end

---@param rows Metric[]
---@param covers table<Metric, Cover[]>
---@return string? message  about the value that is farthest beyond its bound
local function misses_of(rows, covers)
  local worst, worst_share, count = nil, -1, 0
  for _, row in ipairs(rows) do
    local side = bounds.misses(row.required, row.value)
    if side then
      local share = bounds.deviation({ value = row.required[side] }, row.value)
      count, share = count + 1, math.abs(share or math.huge)
      if share > worst_share then
        worst, worst_share = row, share
      end
    end
  end
  if not worst then
    return nil
  end
  local side = bounds.misses(worst.required, worst.value)
  local position = tables.find(covers[worst], function(found)
    return found.required[side] == worst.required[side]
  end).entry.position
  local others = count > 1 and ("; %s missed too"):format(text.plural(count - 1, "other value"))
  return miss_of(worst) .. (position and ", as set in " .. position or "") .. (others or "")
end

---An entry that applies to the point and covers no value fails, since a misspelt name would
---otherwise pass.
---@param entries Expectation[]
---@param chosen integer[]  those that name the point
---@param point ExpectationPoint
---@param p table  the point, as functions see it
---@param rows Metric[]  those that an entry covers gain `required`
---@param unsampled? table<string, string>  metrics for which telemetry lacks some or all values
---@return Outcome? failure
function M.check(entries, chosen, point, p, rows, unsampled)
  local metrics, covers, mistake, absence = by_metric(rows), {}, nil, nil
  for _, index in ipairs(chosen) do
    local entry = entries[index]
    local count, failure = problem.attempt(cover, entry, point, p, metrics[entry.metric], covers)
    if failure and not mistake then
      mistake = ("%s: %s"):format(entry.position or ("expect[%d]"):format(index), failure.message)
    end
    if count and (unsampled or {})[entry.metric] then
      absence = absence or UNSAMPLED:format(entry.metric)
    end
    absence = absence or count == 0 and uncovered(entry, rows, metrics[entry.metric].rows)
  end
  for row, own in pairs(covers) do
    row.required = own[2] and tightest(own) or own[1].required
  end
  local messages = { mistake or absence or nil }
  messages[#messages + 1] = misses_of(rows, covers)
  if messages[1] then
    local message = text.printable(table.concat(messages, "; also, "))
    return {
      status = "failed",
      reason = "expect",
      message = message,
      is_external = mistake and true,
    }
  end
end

local REPEATED =
  "it was repeated after it had missed a bound, and the medians leave that attempt out"

---To repeat only the slow trials keeps the lucky values, which the reader of a median must know.
---@param trial Trial
---@param warnings? string[]
---@return string[]? warnings
function M.with_repeat_warning(trial, warnings)
  local has_missed = tables.any(trial.earlier or {}, function(verdict)
    return verdict.reason == "expect"
  end)
  return has_missed and tables.extend(tables.without(warnings or {}, { REPEATED }), { REPEATED })
    or warnings
end

return M
