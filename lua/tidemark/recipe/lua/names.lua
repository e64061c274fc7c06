-- Tells Lua's names from its keywords and from other text.
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

M.PATTERN = "[%a_][%w_]*"

local KEYWORDS = [[
  and break do else elseif end false for function goto if in local nil not or repeat return then
  true until while
]]

local IS_KEYWORD = tables.set(text.split(KEYWORDS, "%s"))

---@param value any
---@return boolean
function M.is_name(value)
  return type(value) == "string" and not IS_KEYWORD[value] and value:match(M.PATTERN) == value
end

return M
