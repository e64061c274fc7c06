-- A report for a terminal, with its plots in characters.
local brief = require "tidemark.report.page.brief"
local grid = require "tidemark.util.grid"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local texts = require "tidemark.report.plot.text"

local M = { default_path = "-" }

local UNDERLINES = { "=", "-" }

---@param subject ReportSubject
---@return string
function M.render(subject)
  local width = texts.terminal_width()
  local function paragraph(words)
    return table.concat(text.wrap(words, width), "\n")
  end
  return brief.render(subject, {
    width = width,
    paragraph = paragraph,
    emphasis = paragraph,
    heading = function(words, level)
      local title, rule = text.printable(words), UNDERLINES[level]
      return rule and title .. "\n" .. rule:rep(math.min(grid.width(title), width)) or title
    end,
    item = function(words)
      return "  " .. text.printable(words)
    end,
    verbatim = function(lines)
      return "  | " .. table.concat(tables.map(lines, text.printable), "\n  | ")
    end,
  })
end

return M
