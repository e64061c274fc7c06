-- Draws a chart as an SVG picture that holds its own title, legend and notes.
local chart_words = require "tidemark.report.plot.chart"
local guides = require "tidemark.report.plot.guides"
local markup = require "tidemark.util.markup"
local shapes = require "tidemark.report.plot.svg.shapes"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local element = markup.element
local MARGIN, WIDTH = shapes.MARGIN, shapes.WIDTH
local INNER_WIDTH = WIDTH - 2 * MARGIN
local LINE_HEIGHT, SAMPLE_WIDTH = 17, 26
local TITLE_SIZE, NOTE_LETTERS = 15, 92

---The page has a button beside the title.
local BUTTON_WIDTH = 60

local NAMESPACE = "http://www.w3.org/2000/svg"
local FONTS = "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif"

---Each function draws from `top` down, and returns where it ended.
---@type table<string, fun(chart: Chart, top: number): Content, number>
local BODIES = {
  lines = require "tidemark.report.plot.svg.plane",
  scatter = require "tidemark.report.plot.svg.plane",
  bars = require "tidemark.report.plot.svg.bars",
  heat = require "tidemark.report.plot.svg.heat",
}

---@param chart Chart
---@return Content, number bottom
local function heading(chart, top)
  local baseline = top + MARGIN + 10
  local title =
    shapes.fitted(chart.title, (INNER_WIDTH - BUTTON_WIDTH) * shapes.FONT_SIZE / (TITLE_SIZE + 1))
  local bold = { class = "strong", ["font-size"] = TITLE_SIZE, ["font-weight"] = 600 }
  local parts = { shapes.text(MARGIN, baseline, title, bold) }
  if chart.subtitle ~= "" then
    baseline = baseline + LINE_HEIGHT + 1
    parts[2] = shapes.text(MARGIN, baseline, shapes.fitted(chart.subtitle, INNER_WIDTH))
  end
  return parts, baseline + 6
end

local BOUND = { name = chart_words.BOUND_NAME, is_guide = true }
local MISS = { name = chart_words.MISS_NAME }

---@param series ChartSeries
local function sample_of(series, is_joined, x, y)
  local path = shapes.step("M", x, y) .. shapes.step("h", SAMPLE_WIDTH - 6)
  if series == MISS then
    return shapes.miss(x + SAMPLE_WIDTH / 2 - 3, y, 6)
  elseif series.is_guide then
    return shapes.guide(path)
  end
  local marker = shapes.marker(series.style, x + SAMPLE_WIDTH / 2 - 3, y)
  return shapes.in_colour(series.style, { marker, is_joined and shapes.line(path) or nil })
end

---@param chart Chart
---@return Content, number bottom
local function legend(chart, top)
  local parts, x, baseline = {}, MARGIN, top + LINE_HEIGHT - 2
  local entries = tables.merge(chart.series)
  entries[#entries + 1] = chart.has_bounds and BOUND or nil
  entries[#entries + 1] = chart.has_misses and MISS or nil
  for _, series in ipairs(entries) do
    if series.name ~= "" then
      local name = shapes.fitted(series.name, INNER_WIDTH - SAMPLE_WIDTH)
      local width = SAMPLE_WIDTH + shapes.width_of(name)
      if x > MARGIN and x + width > WIDTH - MARGIN then
        x, baseline = MARGIN, baseline + LINE_HEIGHT
      end
      parts[#parts + 1] = {
        sample_of(series, chart.kind == "lines", x, baseline - 4),
        shapes.text(x + SAMPLE_WIDTH, baseline, name, { class = "strong" }),
      }
      x = x + width + 18
    end
  end
  return element("g", { class = "legend" }, parts), parts[1] and baseline + 6 or top
end

---@param chart Chart
---@return Content, number bottom
local function footnotes(chart, top)
  local parts, baseline = {}, top + 4
  for index, line in ipairs(text.wrap(table.concat(chart.notes, " "), NOTE_LETTERS)) do
    baseline = baseline + LINE_HEIGHT - 2
    parts[index] = shapes.text(MARGIN, baseline, line, { ["font-size"] = shapes.FONT_SIZE - 1 })
  end
  return parts, baseline
end

---@param chart Chart
---@return Markup picture, integer height
function M.draw(chart)
  chart = guides.add(chart)
  local parts, bottom = {}, 0
  for index, draw in ipairs({ heading, legend, BODIES[chart.kind], footnotes }) do
    parts[index], bottom = draw(chart, bottom)
  end
  local height = math.ceil(bottom + MARGIN - 4)
  local paper = element("rect", { class = "paper", width = WIDTH, height = height, fill = "#fff" })
  local picture = element("svg", {
    xmlns = NAMESPACE,
    class = chart.kind,
    width = WIDTH,
    height = height,
    viewBox = ("0 0 %d %d"):format(WIDTH, height),
    role = "img",
    ["aria-label"] = text.trim(chart.title .. " " .. chart.subtitle),
    ["font-family"] = FONTS,
    ["font-size"] = shapes.FONT_SIZE,
  }, { paper, parts })
  return picture, height
end

---@param charts Chart[]
---@return Markup picture  with each below the one before
function M.stack(charts)
  local parts, top = {}, 0
  for index, chart in ipairs(charts) do
    local picture, height = M.draw(chart)
    parts[index] = element("g", { transform = ("translate(0 %d)"):format(top) }, picture)
    top = top + height
  end
  local box = ("0 0 %d %d"):format(WIDTH, top)
  return element("svg", { xmlns = NAMESPACE, width = WIDTH, height = top, viewBox = box }, parts)
end

return M
