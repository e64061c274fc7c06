-- `results:plot`: charts that print in a terminal, and save as SVG.
local fs = require "tidemark.util.fs"
local markup = require "tidemark.util.markup"
local plot_options = require "tidemark.report.plot.options"
local problem = require "tidemark.util.problem"
local request = require "tidemark.report.plot.request"
local svg = require "tidemark.report.plot.svg"
local text = require "tidemark.util.text"
local texts = require "tidemark.report.plot.text"

local M = {}

local MOST_CHARTS = 12

---@class Plot
---@field private charts Chart[]
---@field private options PlotOptions
local Plot = { __name = "tm.plot" }
Plot.__index = Plot
M.methods = Plot

function Plot:__tostring()
  local width = self.options.width or texts.terminal_width()
  local drawn = {}
  for index = 1, math.min(#self.charts, MOST_CHARTS) do
    drawn[index] = table.concat(texts.draw(self.charts[index], width, self.options.height), "\n")
  end
  if #self.charts > MOST_CHARTS then
    local more = text.plural(#self.charts - MOST_CHARTS, "more plot")
    drawn[#drawn + 1] = ("and %s; filter the results to see them"):format(more)
  end
  return table.concat(drawn, "\n\n")
end

---@type fun(plot: Plot, path: string): string?, string?, string?
Plot.save = problem.public(function(plot, path)
  if getmetatable(plot) ~= Plot or type(path) ~= "string" or not path:find("%.[Ss][Vv][Gg]$") then
    problem.usage('a plot is saved as SVG: plot:save("NAME.svg")')
  end
  problem.check(fs.save(path, markup.render(svg.stack(plot.charts)) .. "\n"))
  return path
end)

---@param results Results
---@param options PlotOptions
---@return Plot
function M.of(results, options)
  plot_options.check(options)
  return setmetatable({ charts = request.charts(results, options), options = options }, Plot)
end

return M
