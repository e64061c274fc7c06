-- What the sentences on a history call its runs and its series.
local labels = require "tidemark.plan.labels"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

local MOST_SERIES = 3

---@param run RunSummary
---@return string date  such as "14 March", in UTC like all dates of runs
function M.date(run)
  local time = math.floor(run.created)
  local format = os.date("!%Y", time) == os.date("!%Y") and "!%d %B" or "!%d %B %Y"
  return (tostring(os.date(format, time)):gsub("^0", ""))
end

---@param count integer
---@return string
function M.count(count)
  return count .. " series"
end

---@param row SeriesRow
---@return string
local function metric_of(row)
  return wording.bracketed(row.metric, next(row.key) and text.assignments(row.key))
end

---@param row SeriesRow
---@return string title  such as "2 nodes, size=1M: triad"
function M.title(row)
  local point = labels.title(row)
  return (point ~= "" and point .. ": " or "") .. metric_of(row)
end

---@param rows SeriesRow[]
---@param value_of fun(row: any): any
---@return any value  if they agree on it
function M.common(rows, value_of)
  return #tables.group(rows, function(row)
    return value_of(row) or false
  end) == 1 and value_of(rows[1]) or nil
end

---@param context HistoryContext
---@param rows SeriesRow[]  of one recipe
---@return string subject, boolean is_plural
function M.subject(context, rows)
  local first = rows[1]
  local has_namesake = tables.any(context.scopes, function(scope)
    return scope.name == first.name and scope ~= context.origins[first].series.scope
  end)
  local where = has_namesake and text.trim((first.site or "") .. " " .. first.backend)
  local recipe = wording.bracketed(first.name, where)
  if #rows == 1 then
    return recipe .. (labels.title(first) ~= "" and ", " or ": ") .. M.title(first), false
  end
  local member, metric =
    M.common(rows, tables.field("member")), M.common(rows, tables.field("metric"))
  recipe = member and recipe .. ", " .. member or recipe
  if metric then
    return ("%s: in %s, %s"):format(recipe, M.count(#rows), metric), false
  end
  return ("%s: %s"):format(recipe, M.count(#rows)), true
end

---@param rows SeriesRow[]
---@param spell fun(row: any): string
---@return string[] phrases  for the first few series, and one that counts the rest
function M.abridged(rows, spell)
  return wording.abridged(rows, MOST_SERIES, spell)
end

return M
