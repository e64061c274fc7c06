-- What Lua takes for a name.
local M = {}

M.PATTERN = "[%a_][%w_]*"

local KEYWORDS = [[
  and break do else elseif end false for function goto if in local nil not or repeat return then
  true until while
]]

local reserved = {}
for keyword in KEYWORDS:gmatch("%a+") do
  reserved[keyword] = true
end

---@param value any
---@return boolean
function M.is_name(value)
  if type(value) ~= "string" or reserved[value] then
    return false
  end
  return value:match(M.PATTERN) == value
end

return M
