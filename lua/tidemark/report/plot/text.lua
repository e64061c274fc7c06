-- Draws a chart in characters. It has no colour, so that it can go into a log or a Markdown fence.
local charts = require "tidemark.report.plot.chart"
local core = require "tidemark.core"
local grid = require "tidemark.util.grid"
local scales = require "tidemark.report.plot.scale"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

M.NARROWEST = 40

local WIDTH, WIDEST, HEIGHT = 80, 100, 16
local STDOUT = 1

local EIGHTHS = { [0] = "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" }
local SHADES = { "░", "▒", "▓", "█" }
local SHORTEST_BAR = 10

local MARKERS = { "o", "x", "+", "*", "#", "%", "=" }
local LINE, GUIDE, INTERVAL, SEVERAL = "·", "-", "│", "@"
local IS_MARKER = tables.set({ SEVERAL, table.unpack(MARKERS) })
local LONGEST_TICK = 20

---@class CharacterGrid
---@field rows string[][]  from the bottom up
---@field width integer
---@field x Scale
---@field y Scale
---@field has_overlap? boolean

local function repeated(character, count)
  local cells = {}
  for index = 1, count do
    cells[index] = character
  end
  return cells
end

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
    for count = 0, series.marks[index].starts_line and -1 or steps do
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
  local rule, labels = repeated("─", canvas.width), ""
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
local function plane(chart, width, height)
  local canvas = { rows = {}, x = charts.x_scale(chart), y = charts.y_scale(chart) }
  -- The height is rounded, so that each tick falls exactly on a row.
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
    canvas.rows[row] = repeated(" ", canvas.width)
  end
  for _, draw in ipairs({ draw_line, draw_intervals, draw_markers }) do
    for _, series in ipairs(chart.series) do
      draw(canvas, series)
    end
  end

  local lines = { title_of(chart.y, width) }
  for row = height, 1, -1 do
    local label, cells = labels[row] or "", table.concat(canvas.rows[row]):match("^(.*[^ ])") or ""
    local axis = labels[row] and " ┤" or " │"
    lines[#lines + 1] = (" "):rep(margin - #label) .. label .. axis .. cells
  end
  local rule, below = x_axis(canvas, margin + 2)
  local title = title_of(chart.x, canvas.width)
  local indent = (" "):rep(margin + 2 + (canvas.width - grid.width(title)) // 2)
  tables.extend(lines, { (" "):rep(margin + 1) .. "└" .. rule, below, indent .. title })
  return tables.extend(lines, legend(chart, canvas, width))
end

local function padded(words, width)
  return words .. (" "):rep(width - grid.width(words))
end

local function widest(list)
  return stats.max(tables.map(list, grid.width))
end

---@param chart Chart
---@return string[] lines
local function bars(chart, width)
  local marks, names, figures = charts.marks(chart.series), {}, {}
  for index, mark in ipairs(marks) do
    names[index] = charts.shorten(text.printable(mark.label), width // 2 - 4)
    figures[index] = charts.with_interval(chart, mark)
  end
  local values = tables.map(marks, tables.field("y"))
  local scale = { low = math.min(0, stats.min(values)), high = math.max(0, stats.max(values)) }
  local name_width = widest(names)
  local length = math.max(SHORTEST_BAR, width - name_width - widest(figures) - 3)
  local zero = scale.low < 0 and math.floor(length * scales.share(scale, 0) + 0.5) or 0
  local lines = { chart.y.title ~= chart.title and text.printable(chart.y.title) or nil }
  for index, mark in ipairs(marks) do
    local reach = mark.y == 0 and zero or length * scales.share(scale, mark.y)
    local eighths = math.floor(8 * math.abs(reach - zero) + 0.5)
    local bar = (" "):rep(zero) .. "│" .. ("█"):rep(eighths // 8) .. EIGHTHS[eighths % 8]
    if mark.y < 0 then
      local whole = math.min(zero, (eighths + 4) // 8)
      bar = (" "):rep(zero - whole) .. ("█"):rep(whole) .. "│"
    end
    local name = padded(names[index], name_width)
    lines[#lines + 1] = ("%s %s %s"):format(name, padded(bar, length + 1), figures[index])
  end
  return lines
end

---A heat map shows numbers if they fit, and otherwise a shade for each pair.
---@param chart Chart
---@return string[] lines
local function heat(chart, width)
  local columns, shades = { { title = "", cells = chart.hosts } }, {}
  for index, host in ipairs(chart.hosts) do
    columns[index + 1] = { title = host, cells = {}, is_numeric = true }
    shades[index] = repeated(" ", #chart.hosts)
  end
  for _, cell in ipairs(chart.cells) do
    local value = cell.value
    local shade = value and SHADES[math.min(4, 1 + math.floor(4 * charts.darkness(chart, value)))]
    columns[cell.column + 1].cells[cell.row] = value and grid.number(value) or "×"
    shades[cell.row][cell.column] = shade or "×"
  end
  local lines = text.lines(grid.render(columns, #chart.hosts))
  if widest(lines) <= width then
    return { text.printable(chart.y.title), table.unpack(lines) }
  end
  local names = tables.map(chart.hosts, text.printable)
  local key = "%s: ░ %s to █ %s; the columns are in the order of the rows"
  lines = { key:format(chart.y.title, grid.number(chart.best), grid.number(chart.worst)) }
  lines[1] = text.printable(lines[1])
  for row, name in ipairs(names) do
    lines[row + 1] = padded(name, widest(names) + 1) .. table.concat(shades[row])
  end
  return lines
end

---@return integer columns  that suit stdout
function M.terminal_width()
  local columns = core.system.terminal_width(STDOUT)
  return columns and math.max(M.NARROWEST, math.min(columns - 1, WIDEST)) or WIDTH
end

local BODIES = { lines = plane, scatter = plane, bars = bars, heat = heat }

---@param chart Chart
---@param width? integer  in columns
---@param height? integer  in rows, between the axes
---@return string[] lines
function M.draw(chart, width, height)
  width = width or WIDTH
  local title = chart.subtitle == "" and chart.title or chart.title .. ": " .. chart.subtitle
  local lines = text.wrap(title, width)
  tables.extend(lines, BODIES[chart.kind](chart, width, height or HEIGHT))
  return tables.extend(lines, text.wrap(table.concat(chart.notes, " "), width))
end

return M
