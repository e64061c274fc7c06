-- Draws a chart in characters. It has no colour, so that it can go into a log or a Markdown fence.
local charts = require "tidemark.report.plot.chart"
local core = require "tidemark.core"
local grid = require "tidemark.util.grid"
local guides = require "tidemark.report.plot.guides"
local required_words = require "tidemark.report.required"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"

local M = {}

M.NARROWEST = 40

local WIDTH, WIDEST, HEIGHT = 80, 100, 16
local STDOUT = 1

local EIGHTHS = { [0] = "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" }
local SHADES = { "░", "▒", "▓", "█" }
local SHORTEST_BAR = 10

local MARKERS = { "o", "x", "+", "*", "#", "%", "=" }
local GUIDE, SEVERAL, MISS, BOUND, EVENT = "-", "@", "!", "┊", "▲"
local LONGEST_TICK = 20

local cell_of, share = core.plot.cell, core.plot.share

local function repeated(character, count)
  local cells = {}
  for index = 1, count do
    cells[index] = character
  end
  return cells
end

---@param series ChartSeries
local function symbol_of(series)
  return series.is_guide and GUIDE or MARKERS[series.style]
end

---@param axis Axis
local function title_of(axis, width)
  local title = text.printable(axis.title or "") .. (axis.is_log and ", log scale" or "")
  return charts.shorten(title, width)
end

---@param chart Chart
---@return Mark[] marks  at which a change begins, from left to right
local function events_of(chart)
  local marks = tables.filter(charts.marks(chart.series), tables.field("event"))
  return tables.sorted_by(marks, tables.field("x"))
end

---@return string rule, string labels  which may reach `margin` columns to the left of it
local function x_axis(scale, length, margin, events)
  local function label_of(words)
    return charts.shorten(text.printable(words), LONGEST_TICK)
  end
  local ticks = charts.legible_ticks(scale, length - 1, function(words)
    return grid.width(label_of(words)) + 2
  end)
  local rule, labels = repeated("─", length), ""
  for _, tick in ipairs(ticks) do
    local column, label = cell_of(scale, tick.value, length), label_of(tick.label)
    local width = grid.width(label)
    local start = margin + math.min(column - (width + 1) // 2, length - width)
    if labels == "" or start > grid.width(labels) then
      rule[column], labels = "┬", labels .. (" "):rep(start - grid.width(labels)) .. label
    end
  end
  for _, mark in ipairs(events) do
    rule[cell_of(scale, mark.x, length)] = EVENT
  end
  return table.concat(rule), labels
end

---@return string[] lines
local function legend(chart, has_overlap, width)
  local entries = tables.map(chart.series, function(series)
    return series.name ~= "" and symbol_of(series) .. " " .. text.printable(series.name) or nil
  end)
  local bound = chart.kind == "bars" and BOUND or GUIDE
  entries[#entries + 1] = chart.has_bounds and bound .. " " .. charts.BOUND_NAME or nil
  entries[#entries + 1] = chart.has_misses and MISS .. " " .. charts.MISS_NAME or nil
  for _, mark in ipairs(events_of(chart)) do
    entries[#entries + 1] = EVENT .. " " .. text.printable(mark.event)
  end
  entries[#entries + 1] = has_overlap and SEVERAL .. " several" or nil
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
  local x, y = charts.scale(chart, "x"), charts.scale(chart, "y")
  -- The height is rounded, so that each tick falls exactly on a row.
  local spaces = #y.ticks - 1
  height = spaces * math.max(1, (height - 1) // spaces) + 1
  local labels, margin = {}, 0
  for _, tick in ipairs(y.ticks) do
    labels[cell_of(y, tick.value, height)], margin = tick.label, math.max(margin, #tick.label)
  end
  local length, symbols = width - margin - 2, table.concat(tables.map(chart.series, symbol_of))
  local rows, has_overlap = core.plot.canvas(chart.series, symbols, x, y, length, height)

  local lines = { title_of(chart.y, width) }
  for row = height, 1, -1 do
    local label, axis = labels[row] or "", labels[row] and " ┤" or " │"
    lines[#lines + 1] = (" "):rep(margin - #label) .. label .. axis .. rows[row]
  end
  local rule, below = x_axis(x, length, margin + 2, events_of(chart))
  local title = title_of(chart.x, length)
  local indent = (" "):rep(margin + 2 + (length - grid.width(title)) // 2)
  tables.extend(lines, { (" "):rep(margin + 1) .. "└" .. rule, below, indent .. title })
  return tables.extend(lines, legend(chart, has_overlap, width))
end

local function padded(words, width)
  return words .. (" "):rep(width - grid.width(words))
end

local function widest(list)
  return stats.max(tables.map(list, grid.width))
end

---@param bar string
---@param column integer  from 1
---@return string bar  with a bound in that column
local function with_bound(bar, column)
  bar = padded(bar, column)
  return bar:sub(1, utf8.offset(bar, column) - 1) .. BOUND .. bar:sub(utf8.offset(bar, column + 1))
end

---@param chart Chart
---@return string[] lines
local function bars(chart, width)
  local marks, names, figures = charts.marks(chart.series), {}, {}
  for index, mark in ipairs(marks) do
    names[index] = charts.shorten(text.printable(mark.label), width // 2 - 4)
    figures[index] = (mark.misses and MISS .. " " or "")
      .. charts.with_interval(chart, mark)
      .. (mark.required and ", required " .. required_words.words(mark.required) or "")
  end
  local values = tables.map(chart.has_bounds and chart.range or marks, tables.field("y"))
  local scale = { low = math.min(0, stats.min(values)), high = math.max(0, stats.max(values)) }
  local name_width = widest(names)
  local length = math.max(SHORTEST_BAR, width - name_width - widest(figures) - 3)
  local zero = scale.low < 0 and math.floor(length * share(scale, 0) + 0.5) or 0
  local lines = { chart.y.title ~= chart.title and text.printable(chart.y.title) or nil }
  for index, mark in ipairs(marks) do
    local reach = mark.y == 0 and zero or length * share(scale, mark.y)
    local eighths = math.floor(8 * math.abs(reach - zero) + 0.5)
    local bar = (" "):rep(zero) .. "│" .. ("█"):rep(eighths // 8) .. EIGHTHS[eighths % 8]
    if mark.y < 0 then
      local whole = math.min(zero, (eighths + 4) // 8)
      bar = (" "):rep(zero - whole) .. ("█"):rep(whole) .. "│"
    end
    for _, bound in ipairs(mark.bounds or {}) do
      bar = with_bound(bar, 1 + math.floor(length * share(scale, bound) + 0.5))
    end
    local name = padded(names[index], name_width)
    lines[#lines + 1] = ("%s %s %s"):format(name, padded(bar, length + 1), figures[index])
  end
  return tables.extend(lines, legend(chart, false, width))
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
    columns[cell.column + 1].cells[cell.row] = value
        and (cell.misses and MISS or "") .. grid.number(value)
      or "×"
    shades[cell.row][cell.column] = cell.misses and MISS or shade or "×"
  end
  local lines = text.lines(core.text.grid(columns, #chart.hosts))
  if widest(lines) <= width then
    table.insert(lines, 1, text.printable(chart.y.title))
    return tables.extend(lines, legend(chart, false, width))
  end
  local names = tables.map(chart.hosts, text.printable)
  local key = "%s: ░ %s to █ %s; the columns are in the order of the rows"
  lines = { key:format(chart.y.title, grid.number(chart.best), grid.number(chart.worst)) }
  lines[1] = text.printable(lines[1])
  for row, name in ipairs(names) do
    lines[row + 1] = padded(name, widest(names) + 1) .. table.concat(shades[row])
  end
  return tables.extend(lines, legend(chart, false, width))
end

---@return integer columns  that suit stdout
function M.terminal_width()
  local columns = core.system.terminal_width(STDOUT)
  columns = columns and math.max(M.NARROWEST, math.min(columns - 1, WIDEST)) or WIDTH
  return math.min(columns, terminal.table_width()) --[[@as integer]]
end

local BODIES = { lines = plane, scatter = plane, bars = bars, heat = heat }

---@param chart Chart
---@param width? integer  in columns
---@param height? integer  in rows, between the axes
---@return string[] lines
function M.draw(chart, width, height)
  chart, width = guides.add(chart), width or WIDTH
  local title = chart.subtitle == "" and chart.title or chart.title .. ": " .. chart.subtitle
  local lines = text.wrap(title, width)
  tables.extend(lines, BODIES[chart.kind](chart, width, height or HEIGHT))
  return tables.extend(lines, text.wrap(table.concat(chart.notes, " "), width))
end

return M
