-- Splits Lua source into tokens, as far as is needed to find the fields of tables in it.
local M = {}

---@param source string
---@param at integer
---@return integer? last  of the long bracket that opens at `at`, if one does
local function long_bracket_end(source, at)
  local level = source:match("^%[(=*)%[", at)
  if not level then
    return nil
  end
  local _, last = source:find("]" .. level .. "]", at, true)
  return last or #source
end

local function quoted_end(source, at)
  local stops = "[\\" .. source:sub(at, at) .. "]"
  local stop = source:find(stops, at + 1)
  while stop and source:sub(stop, stop) == "\\" do
    stop = source:find(stops, stop + 2)
  end
  return stop or #source
end

local function token_end(source, at)
  local _, last = source:find("^[%w_]+", at)
  if last then
    return last
  elseif source:find("^%-%-", at) then
    return long_bracket_end(source, at + 2) or source:find("\n", at, true) or #source
  elseif source:find("^[\"']", at) then
    return quoted_end(source, at)
  elseif source:find("^[=~<>]=", at) then
    return at + 1
  end
  return long_bracket_end(source, at) or at
end

---Comments are left out.
---@param source string
---@return string[] tokens
---@return integer[] lines  on which each begins
function M.read(source)
  local tokens, lines = {}, {}
  local line, line_end = 1, source:find("\n", 1, true)
  local at = source:find("%S")
  while at do
    while line_end and line_end < at do
      line, line_end = line + 1, source:find("\n", line_end + 1, true)
    end
    local last = token_end(source, at)
    if not source:find("^%-%-", at) then
      tokens[#tokens + 1] = source:sub(at, last)
      lines[#lines + 1] = line
    end
    at = source:find("%S", last + 1)
  end
  return tokens, lines
end

return M
