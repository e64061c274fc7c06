-- Escapes text so that Markdown shows it as it is, also in the dialects of GitHub and GitLab.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

M.escape = core.text.markdown

---Escapes text for the start of a line, where more characters have a meaning.
---@param words string
---@return string
function M.paragraph(words)
  local escaped = M.escape(text.trim(words))
  return (escaped:gsub("^[-+=:]", "\\%0"):gsub("^(%d+)([.)])", "%1\\%2"))
end

---Makes a code block, whose fence is longer than any run of backticks in the lines.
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
