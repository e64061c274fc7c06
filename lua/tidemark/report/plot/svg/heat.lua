-- Draws a heat map of hosts. The colours darken steadily, so they read the same in grey.
local charts = require "tidemark.report.plot.chart"
local grid = require "tidemark.util.grid"
local markup = require "tidemark.util.markup"
local shapes = require "tidemark.report.plot.svg.shapes"
local tables = require "tidemark.util.tables"

local element, step = markup.element, shapes.step

local RAMP = { { 226, 240, 217 }, { 134, 203, 190 }, { 46, 134, 178 }, { 27, 42, 107 } }
local SHADES = 24

---The background is light on a dark page too, or the worst cells would vanish.
local BACKGROUND = "#f6f7f9"

local LARGEST_CELL, LARGEST_SIDE, LONGEST_NAME = 64, 400, 100
local KEY_WIDTH, KEY_HEIGHT = 192, 10

---A cell needs these sizes for a number and for a tooltip. Smaller cells are too many to have a
---tooltip each.
local LEAST_FOR_NUMBER, LEAST_FOR_TIP = 42, 10

---@param darkness number  from 0 to 1
---@return string
local function colour_of(darkness)
  local position = math.floor(darkness * (SHADES - 1) + 0.5) / (SHADES - 1) * (#RAMP - 1)
  local index = math.min(math.floor(position), #RAMP - 2) + 1
  local colour, share = "#", position - (index - 1)
  for channel, from in ipairs(RAMP[index]) do
    local level = from + share * (RAMP[index + 1][channel] - from)
    colour = colour .. ("%02x"):format(math.floor(level + 0.5))
  end
  return colour
end

---@class Square
---@field left number
---@field top number
---@field cell number  the length of its side

---@param chart Chart
---@param square Square
---@param cell Cell
---@return string outline, Content label
local function outline_of(chart, square, cell)
  local x, y =
    square.left + (cell.column - 1) * square.cell, square.top + (cell.row - 1) * square.cell
  local side = square.cell - (square.cell >= LEAST_FOR_TIP and 2 or 0)
  local outline = step("M", x, y) .. step("h", side) .. step("v", side) .. step("h", -side) .. "z"
  local centre = { ["text-anchor"] = "middle", class = "value", fill = "#000" }
  if not cell.value then
    centre["font-size"] = math.min(1.5 * side, 18)
    return outline, shapes.text(x + side / 2, y + side / 2 + centre["font-size"] / 3, "×", centre)
  elseif shapes.width_of(grid.number(cell.value)) > side or square.cell < LEAST_FOR_NUMBER then
    return outline, ""
  end
  centre.fill = charts.darkness(chart, cell.value) > 0.6 and "#fff" or "#000"
  return outline, shapes.text(x + side / 2, y + side / 2 + 4, grid.number(cell.value), centre)
end

---@param chart Chart
---@param square Square
local function cells(chart, square)
  local parts, labels, by_colour = {}, {}, {}
  for index, cell in ipairs(chart.cells) do
    local outline
    outline, labels[index] = outline_of(chart, square, cell)
    if cell.misses then
      local x, y = (cell.column - 0.5) * square.cell - 1, (cell.row - 0.5) * square.cell - 1
      local ring = shapes.miss(square.left + x, square.top + y, 0.42 * square.cell)
      labels[index] = { labels[index], ring }
    end
    local colour = cell.value and colour_of(charts.darkness(chart, cell.value))
    if colour and square.cell >= LEAST_FOR_TIP then
      local pair = chart.hosts[cell.row] .. " and " .. chart.hosts[cell.column]
      local tip = element("title", nil, pair .. ": " .. grid.number(cell.value))
      parts[#parts + 1] = element("path", { class = "cell", d = outline, fill = colour }, tip)
    elseif colour then
      by_colour[colour] = tables.extend(by_colour[colour] or {}, { outline })
    end
  end
  for colour, outlines in tables.sorted_pairs(by_colour) do
    local attributes = { d = table.concat(outlines), fill = colour }
    attributes["shape-rendering"] = "crispEdges"
    parts[#parts + 1] = element("path", attributes)
  end
  local side = square.cell * #chart.hosts + (square.cell >= LEAST_FOR_TIP and 2 or 4)
  local ground = { x = square.left - 2, y = square.top - 2, width = side, height = side }
  return { element("rect", tables.merge(ground, { fill = BACKGROUND })), parts, labels }
end

local function names(chart, square, is_upright)
  local parts = {}
  for index = 1, #chart.hosts, math.ceil((shapes.FONT_SIZE + 1) / square.cell) do
    local name, offset =
      shapes.fitted(chart.hosts[index], LONGEST_NAME), (index - 0.5) * square.cell
    local x, y = square.left + offset - 1, square.top - 7
    local above = { class = "strong", ["text-anchor"] = is_upright and "middle" or "start" }
    above.transform = not is_upright and step("rotate(", -90, x + 4, y) .. ")" or nil
    local beside = { class = "strong", ["text-anchor"] = "end" }
    parts[#parts + 1] = {
      shapes.text(is_upright and x or x + 4, y, name, above),
      shapes.text(square.left - 7, square.top + offset + 3, name, beside),
    }
  end
  return parts
end

local function colour_key(chart, left, top)
  local parts, width = {}, KEY_WIDTH / SHADES
  for shade = 1, SHADES do
    parts[shade] = element("rect", {
      x = left + (shade - 1) * width,
      y = top,
      width = width + 0.5,
      height = KEY_HEIGHT,
      fill = colour_of((shade - 1) / (SHADES - 1)),
    })
  end
  local baseline, space =
    top + KEY_HEIGHT + 14, shapes.WIDTH - shapes.MARGIN - left - KEY_WIDTH - 10
  return {
    parts,
    shapes.text(left, baseline, grid.number(chart.best)),
    shapes.text(left + KEY_WIDTH, baseline, grid.number(chart.worst), shapes.RIGHT_ALIGNED),
    shapes.text(left + KEY_WIDTH + 10, top + KEY_HEIGHT, shapes.fitted(chart.y.title, space)),
  }
end

---@param chart Chart
---@param top number
---@return Content, number bottom
return function(chart, top)
  local widest = math.min(shapes.widest(chart.hosts), LONGEST_NAME)
  local square = { cell = math.min(LARGEST_CELL, LARGEST_SIDE // #chart.hosts) }
  local is_upright, side = widest < square.cell - 4, square.cell * #chart.hosts
  square.left = math.max(shapes.MARGIN + widest + 7, (shapes.WIDTH - side) // 2) // 1
  square.top = (top + 15 + (is_upright and shapes.FONT_SIZE or widest)) // 1
  local bottom = square.top + side + 12
  local key = colour_key(chart, square.left, bottom)
  return { cells(chart, square), names(chart, square, is_upright), key }, bottom + KEY_HEIGHT + 18
end
