-- Draws lines and scattered marks between two axes.
local charts = require "tidemark.report.plot.chart"
local core = require "tidemark.core"
local markup = require "tidemark.util.markup"
local shapes = require "tidemark.report.plot.svg.shapes"
local tables = require "tidemark.util.tables"

local share, step = core.plot.share, shapes.step

local HEIGHT, INSET, CAP = 210, 16, 3
local LONGEST_TICK, MOST_EVENT_ROWS = 140, 4

---More markers on a line would hide it.
local MOST_MARKERS = 60

---@class Plane
---@field left number
---@field right number
---@field top number
---@field bottom number
---@field x Scale
---@field y Scale

local function across(plane, value)
  return plane.left + INSET + (plane.right - plane.left - 2 * INSET) * share(plane.x, value)
end

---@return number y, boolean is_beyond
local function up(plane, value)
  local height, is_beyond = share(plane.y, value)
  return plane.bottom - HEIGHT * height, is_beyond
end

---@param axis Axis
local function title_of(axis, space)
  local remark = axis.is_log and ", log scale" or ""
  return shapes.fitted(axis.title or "", space - shapes.width_of(remark)) .. remark
end

---@param chart Chart
---@param plane Plane
local function axes(chart, plane)
  local parts, rules, notches = {}, {}, { step("M", plane.left, plane.bottom) }
  notches[2] = step("H", plane.right)
  for index, tick in ipairs(plane.y.ticks) do
    local y = up(plane, tick.value)
    rules[index] = step("M", plane.left, y) .. step("H", plane.right)
    parts[#parts + 1] = shapes.text(plane.left - 7, y + 4, tick.label, shapes.RIGHT_ALIGNED)
  end
  local ticks = charts.legible_ticks(plane.x, plane.right - plane.left - 2 * INSET, function(label)
    return math.min(shapes.width_of(label), LONGEST_TICK) + 8
  end)
  for _, tick in ipairs(ticks) do
    local x, label = across(plane, tick.value), shapes.fitted(tick.label, LONGEST_TICK)
    local half = shapes.width_of(label) / 2
    local centre = math.max(half, math.min(x, shapes.WIDTH - 4 - half))
    notches[#notches + 1] = step("M", x, plane.bottom) .. "v4"
    parts[#parts + 1] = shapes.text(centre, plane.bottom + 18, label, shapes.CENTRED)
  end
  local middle, space = (plane.left + plane.right) / 2, plane.right - plane.left
  return {
    shapes.stroke("rule", table.concat(rules)),
    shapes.stroke("axis", table.concat(notches)),
    markup.element("g", { class = "ticks" }, parts),
    shapes.text(shapes.MARGIN, plane.top - 13, title_of(chart.y, space)),
    shapes.text(middle, plane.bottom + 36, title_of(chart.x, space), shapes.CENTRED),
  }
end

---An interval ends in an arrow where it is cut off at the end of the axis.
---On a dense line it has no ends, which would run together.
local function whisker(plane, x, ci, is_dense)
  local path = step("M", x, (up(plane, ci[1]))) .. step("V", (up(plane, ci[2])))
  for index, inwards in ipairs(is_dense and {} or { -5, 5 }) do
    local y, is_beyond = up(plane, ci[index])
    local rise = is_beyond and inwards or 0
    path = path .. step("M", x - CAP, y + rise) .. step("l", CAP, -rise, CAP, rise)
  end
  return path
end

---@param marks Mark[]
---@param index integer
local function is_alone(marks, index)
  return marks[index].starts_line and (not marks[index + 1] or marks[index + 1].starts_line)
end

---@param is_guide? boolean  it has no markers, so a mark that no line reaches gets a dash
local function path_through(plane, marks, is_guide)
  local steps = {}
  for index, mark in ipairs(marks) do
    local command = (index == 1 or mark.starts_line) and "M" or "L"
    steps[index] = step(command, across(plane, mark.x), (up(plane, mark.y)))
      .. (is_guide and is_alone(marks, index) and "m-11.5 0h23" or "")
  end
  return table.concat(steps)
end

---@param chart Chart
---@param plane Plane
---@param series ChartSeries
local function draw_series(chart, plane, series)
  local marks = series.marks
  if series.is_guide then
    return shapes.guide(
      path_through(plane, marks, true),
      series.is_coloured and series.style or nil
    )
  end
  local is_dense, whiskers, markers = #marks > MOST_MARKERS, {}, {}
  for index, mark in ipairs(marks) do
    local x, y = across(plane, mark.x), up(plane, mark.y)
    whiskers[#whiskers + 1] = mark.ci and whisker(plane, x, mark.ci, is_dense)
    if not is_dense or is_alone(marks, index) or index == 1 or index == #marks then
      markers[#markers + 1] = shapes.marker(series.style, x, y, charts.tip(chart, mark))
    end
    markers[#markers + 1] = mark.misses and shapes.miss(x, y, is_dense and 3 or nil) or nil
  end
  local intervals = { class = "intervals", d = table.concat(whiskers), stroke = "currentColor" }
  intervals.fill, intervals.opacity = "none", is_dense and "0.3" or "0.8"
  return shapes.in_colour(series.style, {
    whiskers[1] and markup.element("path", intervals) or "",
    chart.kind == "lines" and shapes.line(path_through(plane, marks)) or "",
    markers,
  })
end

---@alias TextBox { left: number, right: number, y: number }

---@param wanted TextBox
---@param taken TextBox[]
local function is_free(plane, wanted, taken)
  for _, box in ipairs(taken) do
    local is_level = math.abs(box.y - wanted.y) < shapes.FONT_SIZE - 1
    if is_level and box.left < wanted.right and wanted.left < box.right then
      return false
    end
  end
  return wanted.left > plane.left and wanted.right < shapes.WIDTH and wanted.y < plane.bottom - 4
end

---A caption is left out if it would cover another one or a mark. The mark's tooltip still has it.
local function captions(chart, plane)
  local marks = tables.filter(charts.marks(chart.series), tables.field("caption"))
  local taken = tables.map(marks, function(mark)
    local x = across(plane, mark.x)
    return { left = x - 5, right = x + 5, y = up(plane, mark.y) }
  end)
  return tables.map(marks, function(mark)
    local words = shapes.fitted(mark.caption, (plane.right - plane.left) / 2)
    local x, y, width = across(plane, mark.x), up(plane, mark.y), shapes.width_of(words)
    for _, drop in ipairs({ 0, -6, 6 }) do
      for _, anchor in ipairs({ "start", "end" }) do
        local at = anchor == "start" and x + 9 or x - 9
        local left = anchor == "start" and at or at - width
        local box = { left = left, right = left + width, y = y + drop }
        if is_free(plane, box, taken) then
          taken[#taken + 1] = box
          return shapes.text(at, box.y + 4, words, { ["text-anchor"] = anchor })
        end
      end
    end
  end)
end

---A change is a stroke from its first value down to the axis, with its name if that has room.
local function events(chart, plane)
  local taken = {}
  return tables.map(chart.series, function(series)
    local parts = {}
    for _, mark in ipairs(tables.filter(series.marks, tables.field("event"))) do
      local x, words = across(plane, mark.x), shapes.fitted(mark.event, LONGEST_TICK)
      local width = shapes.width_of(words)
      local left = x + 5 + width < plane.right and x + 5 or x - 5 - width
      local path = step("M", x, (up(plane, mark.y))) .. step("V", plane.bottom)
      table.insert(
        parts,
        markup.element("path", { class = "event", d = path, stroke = "currentColor" })
      )
      for row = 1, MOST_EVENT_ROWS do
        local box = { left = left, right = left + width, y = plane.bottom + 4 - 14 * row }
        if is_free(plane, box, taken) then
          taken[#taken + 1], parts[#parts + 1] = box, shapes.text(left, box.y + 4, words)
          break
        end
      end
    end
    return parts[1] and shapes.in_colour(series.style, parts)
  end)
end

---@param chart Chart
---@param top number
---@return Content, number bottom
return function(chart, top)
  local plane = { x = charts.scale(chart, "x"), y = charts.scale(chart, "y"), top = top + 30 }
  plane.left = shapes.MARGIN + shapes.widest(tables.map(plane.y.ticks, tables.field("label"))) + 7
  plane.right = shapes.WIDTH - shapes.MARGIN
  plane.bottom = plane.top + HEIGHT
  local drawn = tables.map(chart.series, function(series)
    return draw_series(chart, plane, series)
  end)
  return { axes(chart, plane), events(chart, plane), drawn, captions(chart, plane) },
    plane.bottom + 40
end
