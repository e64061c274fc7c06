-- Text that stays text in Markdown, in GitHub's and GitLab's too.
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---For a cell, or the inside of a line.
---@param words string
---@return string
function M.escape(words)
  local escaped = text.printable(words):gsub("[\\`*_<>|&%[%]~$#]", "\\%0")
  -- An address would become a link.
  return (escaped:gsub("://", "\\://"):gsub("([Ww][Ww][Ww])%.", "%1\\."))
end

---For the start of a line, where more has a meaning.
---@param words string
---@return string
function M.paragraph(words)
  local escaped = M.escape(text.trim(words))
  return (escaped:gsub("^[-+=:]", "\\%0"):gsub("^(%d+)([.)])", "%1\\%2"))
end

---The fence is longer than any in the lines.
---@param lines string[]
---@return string
function M.verbatim(lines)
  local body, fence = table.concat(tables.map(lines, text.printable), "\n"), "```"
  for backticks in body:gmatch("`+") do
    fence = #backticks >= #fence and backticks .. "`" or fence
  end
  return ("%stext\n%s\n%s"):format(fence, body, fence)
end

return M
