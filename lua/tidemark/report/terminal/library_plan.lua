-- What `plan` prints for a library: a row for each test, and each reason to skip once.
local amounts = require "tidemark.util.amounts"
local grid = require "tidemark.util.grid"
local overview_text = require "tidemark.report.terminal.overview"
local overview_words = require "tidemark.report.overview"
local overviews = require "tidemark.results.overview"
local point_table = require "tidemark.plan.point_table"
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"

local M = {}

local LEGEND = "To see the points of a test, --select it alone."

---A test that has all the names of a column shows only their number, if they are more than this.
local MOST_SPELLED = 3

---@param points PlannedPoint[]
---@param name_of fun(point: PlannedPoint): string?
---@return string[] names  each once
local function distinct(points, name_of)
  return tables.map(tables.group(tables.map(points, name_of), tostring), tables.field(1))
end

---@param title string
---@param tests PlannedPoint[][]
---@param name_of fun(point: PlannedPoint): string?
---@param legend string[]  to which the meaning of "all" is added
---@return Column
local function names_column(title, tests, legend, name_of)
  local all, sentence = distinct(tables.flat_map(tests, tables.merge), name_of), nil
  local column = grid.column(title, tests, function(points)
    local names = distinct(points, name_of)
    if #names < #all or #all <= MOST_SPELLED then
      return names[1] and table.concat(names, ", ")
    end
    sentence = sentence or ("all %d: %s"):format(#all, table.concat(all, ", "))
    return "all " .. #all
  end)
  legend[#legend + 1] = sentence
  return column
end

---@param preview Preview
---@param kinds PlannedPoint[]
---@return string? amounts  unless one of them has no price
local function highest_cost(preview, kinds)
  local sum = {}
  for _, kind in ipairs(kinds) do
    local cost = preview:max_cost(kind)
    if not cost then
      return nil
    end
    amounts.add(sum, cost, point_table.count_of(preview.plan.points, kind))
  end
  return amounts.format(sum)
end

---The command itself says what is wrong with the recipes that are at fault.
---@param plan Plan
---@return string[] lines
local function skips(plan)
  local points = {}
  local trials = tables.map(plan.points, function(point)
    if point.skip and not point.failure then
      points[point.id] = point
      return { point = point.id, status = "skipped", message = point.skip }
    end
  end)
  return tables.flat_map(overviews.grid(trials, points, plan).causes, function(cause)
    return overview_text.cause_lines(cause, {})
  end)
end

---@param preview Preview
---@return string
function M.text(preview)
  local plan = preview.plan
  local to_run = tables.filter(point_table.kinds(plan.points), function(point)
    return not (point.skip or point.search and point.search.role == "spare")
  end)
  local tests, legend = tables.group(to_run, tables.field("member")), {}
  local columns = tabulate.filled({
    tabulate.column(tables.map(tests, tables.field(1)), { "test", "member", is_key = true }),
    grid.column("points", tests, function(kinds)
      local count = 0
      for _, kind in ipairs(kinds) do
        count = count + point_table.count_of(plan.points, kind)
      end
      return count
    end),
    names_column("on", tests, legend, function(point)
      return overview_words.target(overviews.column_of(point, plan.backend), plan.backend)
    end),
    names_column("environments", tests, legend, function(point)
      return overviews.column_of(point, plan.backend).environment
    end),
    grid.column("highest cost", preview.flags and tests or {}, function(points)
      return highest_cost(preview, points)
    end),
  })
  local lines = tables.flat_map(tables.extend(legend, { LEGEND }), overview_text.wrapped)
  table.insert(lines, 1, grid.render(columns, #tests))
  local parts, skipped = { tests[1] and table.concat(lines, "\n") }, skips(plan)
  parts[#parts + 1] = skipped[1] and table.concat(skipped, "\n")
  return table.concat(parts, "\n\n")
end

return M
