-- A chart in characters, without colour, so that it survives a log and a Markdown fence.
local charts = require "tidemark.report.plot.chart"
local core = require "tidemark.core"
local grid = require "tidemark.util.grid"
local plane = require "tidemark.report.plot.text.plane"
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

local function padded(words, width)
  return words .. (" "):rep(width - grid.width(words))
end

local function widest(list)
  return stats.max(tables.map(list, grid.width))
end

---@param chart Chart
---@return string[] lines
local function bars(chart, width)
  local marks, names, readings = charts.marks(chart.series), {}, {}
  for index, mark in ipairs(marks) do
    names[index] = charts.shorten(text.printable(mark.label), width // 2 - 4)
    readings[index] = charts.reading(chart, mark)
  end
  local values = tables.map(marks, tables.field("y"))
  local scale = { low = math.min(0, stats.min(values)), high = math.max(0, stats.max(values)) }
  local name_width = widest(names)
  local length = math.max(SHORTEST_BAR, width - name_width - widest(readings) - 3)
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
    lines[#lines + 1] = ("%s %s %s"):format(name, padded(bar, length + 1), readings[index])
  end
  return lines
end

---Numbers where they fit, and otherwise a shade for each pair.
---@param chart Chart
---@return string[] lines
local function heat(chart, width)
  local columns, shades = { { title = "", cells = chart.hosts } }, {}
  for index, host in ipairs(chart.hosts) do
    columns[index + 1], shades[index] = { title = host, cells = {}, is_numeric = true }, {}
  end
  for _, cell in ipairs(chart.cells) do
    local value = cell.value
    local shade = value and SHADES[math.min(4, 1 + math.floor(4 * charts.badness(chart, value)))]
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
    for column = 1, #names do
      shades[row][column] = shades[row][column] or " "
    end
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
