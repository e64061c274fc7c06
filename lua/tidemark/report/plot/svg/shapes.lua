-- The pieces that all charts are drawn from. Each has its colour for a white page, so that the
-- picture stands alone, and a class by which a dark page can change that.
local charts = require "tidemark.report.plot.chart"
local grid = require "tidemark.util.grid"
local markup = require "tidemark.util.markup"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local element = markup.element

M.WIDTH, M.MARGIN, M.FONT_SIZE = 560, 18, 12

---The estimate is on the wide side, since fonts differ.
local LETTER_WIDTH = 6.7

M.CENTRED, M.RIGHT_ALIGNED = { ["text-anchor"] = "middle" }, { ["text-anchor"] = "end" }

local INKS =
  { strong = "#1b2430", soft = "#556070", rule = "#e1e5ea", axis = "#98a2b0", miss = "#b53000" }

---These are Okabe and Ito's colours for the colour-blind, without the yellow that is hard to see on
---white.
local COLOURS = { "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1b2430" }

---Shapes tell series apart in grey too.
local MARKERS = {
  "m-3.6 0a3.6 3.6 0 1 0 7.2 0a3.6 3.6 0 1 0-7.2 0",
  "m-3.3-3.3h6.6v6.6h-6.6z",
  "m0-4.6l4.4 7.6h-8.8z",
  "m0-4.8l4.8 4.8-4.8 4.8-4.8-4.8z",
  "m0 4.6l4.4-7.6h-8.8z",
  "m-1.5-4.5h3v3h3v3h-3v3h-3v-3h-3v-3h3z",
  "m-4.6 0l7.6-4.4v8.8z",
}

---@param words string
---@return number
function M.width_of(words)
  return LETTER_WIDTH * grid.width(text.printable(words))
end

---@param labels string[]
---@return number
function M.widest(labels)
  return stats.max(tables.map(labels, M.width_of))
end

---@param words string
---@param width number
---@return string
function M.fitted(words, width)
  local printable = text.printable(words)
  local share = width / math.max(M.width_of(printable), 1)
  return charts.shorten(printable, math.floor(share * utf8.len(printable) + 1e-6))
end

---@param x number
---@param y number
---@param words Content
---@param attributes? table  `class` is "soft" or "strong"
---@return Markup
function M.text(x, y, words, attributes)
  attributes = tables.merge({ x = x, y = y, class = "soft" }, attributes)
  attributes.fill = INKS[attributes.class] or attributes.fill
  return element("text", attributes, words)
end

---@param class "rule"|"axis"|"strong"
---@param path string
---@return Markup
function M.stroke(class, path)
  return element("path", { class = class, d = path, fill = "none", stroke = INKS[class] })
end

---@param path string
---@return Markup line  in the colour of its series
function M.line(path)
  return element("path", {
    d = path,
    fill = "none",
    stroke = "currentColor",
    ["stroke-width"] = 2,
    ["stroke-linejoin"] = "round",
  })
end

---@param path string
---@param style? integer  of the series whose colour it has
---@return Markup
function M.guide(path, style)
  local attributes = { class = "soft", d = path, fill = "none", stroke = INKS.soft }
  attributes["stroke-dasharray"] = "5 4"
  if style then
    attributes.class, attributes.stroke = nil, "currentColor"
    return M.in_colour(style, element("path", attributes))
  end
  return element("path", attributes)
end

---@param x number
---@param y number
---@param radius? number
---@return Markup ring  around a value that misses its bound
function M.miss(x, y, radius)
  local attributes = { class = "miss", cx = x, cy = y, r = radius or 7.5, fill = "none" }
  attributes.stroke, attributes["stroke-width"] = INKS.miss, 1.6
  return element("circle", attributes)
end

---@param command string  of a path
---@param ... number
---@return string
function M.step(command, ...)
  return command .. table.concat(tables.map({ ... }, markup.render), " ")
end

---@param style integer
---@param x number
---@param y number
---@param tip? string
---@return Markup
function M.marker(style, x, y, tip)
  local attributes = { d = M.step("M", x, y) .. MARKERS[style], fill = "currentColor" }
  return element("path", attributes, tip and element("title", nil, tip))
end

---@param style integer
---@param content Content
---@return Markup
function M.in_colour(style, content)
  return element("g", { class = "series s" .. style, color = COLOURS[style] }, content)
end

return M
