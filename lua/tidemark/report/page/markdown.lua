-- A report for a pull request, a ticket or a wiki.
local brief = require "tidemark.report.page.brief"
local markdown = require "tidemark.util.markdown"

local M = { default_path = "report.md" }

---@type Dialect
local DIALECT = {
  is_markdown = true,
  paragraph = markdown.paragraph,
  verbatim = markdown.verbatim,
  heading = function(words, level)
    return ("#"):rep(level) .. " " .. markdown.escape(words)
  end,
  emphasis = function(words)
    return "**" .. markdown.escape(words) .. "**"
  end,
  item = function(words)
    return "- " .. markdown.paragraph(words)
  end,
}

---@param subject ReportSubject
---@return string
function M.render(subject)
  return brief.render(subject, DIALECT)
end

return M
