-- Lines and scattered marks on a grid of characters.
local charts = require "tidemark.report.plot.chart"
local grid = require "tidemark.util.grid"
local scales = require "tidemark.report.plot.scale"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local MARKERS = { "o", "x", "+", "*", "#", "%", "=" }
local LINE, GUIDE, INTERVAL, SEVERAL = "·", "-", "│", "@"
local IS_MARKER = tables.set({ SEVERAL, table.unpack(MARKERS) })
local LONGEST_TICK = 20

---@class Canvas
---@field rows string[][]  from the bottom up
---@field width integer
---@field x Scale
---@field y Scale
---@field has_overlap? boolean

local function nearest(scale, value, count)
  return 1 + math.floor((count - 1) * scales.share(scale, value) + 0.5)
end

---@return integer column, integer row
local function place_of(canvas, mark)
  return nearest(canvas.x, mark.x, canvas.width), nearest(canvas.y, mark.y, #canvas.rows)
end

local function draw_line(canvas, series)
  for index = 2, #series.marks do
    local from_column, from_row = place_of(canvas, series.marks[index - 1])
    local column, row = place_of(canvas, series.marks[index])
    local steps = math.max(1, column - from_column, math.abs(row - from_row))
    for count = 0, series.marks[index].starts_anew and -1 or steps do
      local cells = canvas.rows[math.floor(from_row + (row - from_row) * count / steps + 0.5)]
      local across = math.floor(from_column + (column - from_column) * count / steps + 0.5)
      cells[across] = series.is_guide and GUIDE or LINE
    end
  end
end

local function draw_intervals(canvas, series)
  for _, mark in ipairs(tables.filter(series.marks, tables.field("ci"))) do
    local column, count = place_of(canvas, mark), #canvas.rows
    for row = nearest(canvas.y, mark.ci[1], count), nearest(canvas.y, mark.ci[2], count) do
      canvas.rows[row][column] = INTERVAL
    end
  end
end

local function draw_markers(canvas, series)
  local marker = MARKERS[series.style]
  for _, mark in ipairs(series.is_guide and {} or series.marks) do
    local column, row = place_of(canvas, mark)
    local there = canvas.rows[row][column]
    local is_shared = IS_MARKER[there] and there ~= marker
    canvas.rows[row][column] = is_shared and SEVERAL or marker
    canvas.has_overlap = canvas.has_overlap or is_shared
  end
end

---@param axis Axis
local function title_of(axis, width)
  local title = text.printable(axis.title or "") .. (axis.is_log and ", log scale" or "")
  return charts.shorten(title, width)
end

---@return string rule, string labels  which may reach `margin` columns to the left of it
local function x_axis(canvas, margin)
  local function label_of(words)
    return charts.shorten(text.printable(words), LONGEST_TICK)
  end
  local ticks = scales.legible_ticks(canvas.x, canvas.width - 1, function(words)
    return grid.width(label_of(words)) + 2
  end)
  local rule, labels = {}, ""
  for column = 1, canvas.width do
    rule[column] = "─"
  end
  for _, tick in ipairs(ticks) do
    local column, label = nearest(canvas.x, tick.value, canvas.width), label_of(tick.label)
    local width = grid.width(label)
    local start = margin + math.min(column - (width + 1) // 2, canvas.width - width)
    if labels == "" or start > grid.width(labels) then
      rule[column], labels = "┬", labels .. (" "):rep(start - grid.width(labels)) .. label
    end
  end
  return table.concat(rule), labels
end

---@return string[] lines
local function legend(chart, canvas, width)
  local entries = tables.map(chart.series, function(series)
    local sample = series.is_guide and GUIDE or MARKERS[series.style]
    return series.name ~= "" and sample .. " " .. text.printable(series.name) or nil
  end)
  entries[#entries + 1] = canvas.has_overlap and SEVERAL .. " several" or nil
  local lines = {}
  for _, entry in ipairs(entries) do
    if lines[1] and grid.width(lines[#lines] .. entry) + 3 <= width then
      lines[#lines] = lines[#lines] .. "   " .. entry
    else
      lines[#lines + 1] = charts.shorten(entry, width)
    end
  end
  return lines
end

---@param chart Chart
---@param width integer
---@param height integer
---@return string[] lines
return function(chart, width, height)
  local canvas = { rows = {}, x = charts.x_scale(chart), y = charts.y_scale(chart) }
  -- So that each tick has a row of its own, exactly.
  local spaces = #canvas.y.ticks - 1
  height = spaces * math.max(1, (height - 1) // spaces) + 1
  local labels = {}
  for _, tick in ipairs(canvas.y.ticks) do
    labels[nearest(canvas.y, tick.value, height)] = tick.label
  end
  local margin = stats.max(tables.map(canvas.y.ticks, function(tick)
    return #tick.label
  end))
  canvas.width = width - margin - 2
  for row = 1, height do
    canvas.rows[row] = {}
    for column = 1, canvas.width do
      canvas.rows[row][column] = " "
    end
  end
  for _, draw in ipairs({ draw_line, draw_intervals, draw_markers }) do
    for _, series in ipairs(chart.series) do
      draw(canvas, series)
    end
  end

  local lines = { title_of(chart.y, width) }
  for row = height, 1, -1 do
    local label, cells = labels[row] or "", table.concat(canvas.rows[row]):match("^(.*[^ ])") or ""
    lines[#lines + 1] = (" "):rep(margin - #label)
      .. label
      .. (labels[row] and " ┤" or " │")
      .. cells
  end
  local rule, below = x_axis(canvas, margin + 2)
  local title = title_of(chart.x, canvas.width)
  local indent = (" "):rep(margin + 2 + (canvas.width - grid.width(title)) // 2)
  tables.extend(lines, { (" "):rep(margin + 1) .. "└" .. rule, below, indent .. title })
  return tables.extend(lines, legend(chart, canvas, width))
end
