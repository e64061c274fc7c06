-- Draws bars that lie sideways, which leaves space for their names.
local charts = require "tidemark.report.plot.chart"
local core = require "tidemark.core"
local markup = require "tidemark.util.markup"
local shapes = require "tidemark.report.plot.svg.shapes"
local tables = require "tidemark.util.tables"

local element, step = markup.element, shapes.step

local ROW, THICKNESS, CAP = 24, 16, 3

---Longer names stand above their bars.
local LONGEST_NAME, NAME_HEIGHT = 250, 15

---@class BarFrame
---@field left number
---@field length number
---@field scale Scale
---@field is_stacked boolean

---@return number x, boolean is_beyond
local function across(frame, value)
  local share, is_beyond = core.plot.share(frame.scale, value)
  return frame.left + frame.length * share, is_beyond
end

---An interval ends in an arrow where it is cut off at the end of the axis.
local function whisker(frame, y, ci)
  local path = step("M", across(frame, ci[1]), y) .. step("H", (across(frame, ci[2])))
  for index, inwards in ipairs({ 5, -5 }) do
    local x, is_beyond = across(frame, ci[index])
    local shift = is_beyond and inwards or 0
    path = path .. step("M", x + shift, y - CAP) .. step("l", -shift, CAP, shift, CAP)
  end
  return shapes.stroke("strong", path)
end

---@param chart Chart
---@param frame BarFrame
---@param mark Mark
local function draw_bar(chart, frame, mark, y)
  local from, to = across(frame, 0), across(frame, mark.y)
  local bar = element("rect", {
    x = math.min(from, to),
    y = y - THICKNESS / 2,
    width = math.max(math.abs(to - from), 1),
    height = THICKNESS,
    fill = "currentColor",
    opacity = "0.7",
  }, element("title", nil, charts.tip(chart, mark)))
  local name = shapes.fitted(mark.label, shapes.WIDTH - 2 * shapes.MARGIN - 12)
  local strong = tables.merge(shapes.RIGHT_ALIGNED, { class = "strong" })
  local limits = tables.map(mark.bounds or {}, function(bound)
    return shapes.guide(step("M", across(frame, bound), y - ROW / 2) .. step("v", ROW))
  end)
  return {
    frame.is_stacked and shapes.text(frame.left + 4, y - 12, name, { class = "strong" })
      or shapes.text(frame.left - 8, y + 4, name, strong),
    shapes.in_colour(mark.style or 1, bar),
    mark.ci and whisker(frame, y, mark.ci) or "",
    limits,
    mark.misses and shapes.miss(to, y) or "",
    shapes.text(shapes.WIDTH - shapes.MARGIN, y + 4, charts.spell(chart, mark.y), strong),
  }
end

---@param chart Chart
---@param top number
---@return Content, number bottom
return function(chart, top)
  local marks = charts.marks(chart.series)
  local name_width = shapes.widest(tables.map(marks, tables.field("label")))
  local value_width = shapes.widest(tables.map(marks, function(mark)
    return charts.spell(chart, mark.y)
  end))
  local frame = { scale = charts.scale(chart, "y"), is_stacked = name_width > LONGEST_NAME }
  frame.left = shapes.MARGIN + 8 + (frame.is_stacked and 0 or name_width)
  local row = frame.is_stacked and ROW + NAME_HEIGHT or ROW
  frame.length = shapes.WIDTH - shapes.MARGIN - value_width - 12 - frame.left
  top = top + 8
  local bottom, parts = top + row * #marks, {}
  local ticks = charts.legible_ticks(frame.scale, frame.length, function(label)
    return shapes.width_of(label) + 8
  end)
  for _, tick in ipairs(ticks) do
    local x = across(frame, tick.value)
    parts[#parts + 1] = {
      shapes.stroke(tick.value == 0 and "axis" or "rule", step("M", x, top) .. step("V", bottom)),
      shapes.text(x, bottom + 16, tick.label, shapes.CENTRED),
    }
  end
  for index, mark in ipairs(marks) do
    parts[#parts + 1] = draw_bar(chart, frame, mark, top + row * index - ROW / 2)
  end
  local title = shapes.fitted(chart.y.title or "", frame.length + 60)
  parts[#parts + 1] = shapes.text(frame.left + frame.length / 2, bottom + 34, title, shapes.CENTRED)
  return parts, bottom + 38
end
