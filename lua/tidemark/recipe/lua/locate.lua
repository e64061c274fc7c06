-- Finds the line on which a field of a recipe or a site was written.
local outlines = require "tidemark.recipe.lua.outline"

local M = {}

---What makes a field the likely one; each outweighs all below it.
local IN_THE_CALL, EACH_KEY, AT_THE_TOP, BEFORE_THE_CALL = 1000, 4, 2, 1

---The constructor that a call on this line is given.
local function argument_at(outline, call_line)
  for _, constructor in ipairs(outline.constructors) do
    if constructor.line == call_line then
      return constructor
    end
  end
end

---@return integer count  of the keys up to `last` that lead to the field, from it outwards
---@return WrittenField outermost  of those that agree
local function agreement(field, path, last)
  local count = 1
  while count < last do
    local parent = field.constructor and field.constructor.parent
    if not parent or parent.key ~= path[last - count] then
      break
    end
    count, field = count + 1, parent
  end
  return count, field
end

local function likelihood(field, path, last, argument, call_line)
  local count, outermost = agreement(field, path, last)
  local constructor = outermost.constructor
  local at_the_top = not (constructor and constructor.parent)
  if constructor and constructor == argument then
    return count == last and IN_THE_CALL or 0
  elseif count < last and not at_the_top then
    return 0
  elseif count == 1 and type(field.key) == "number" then
    -- A position alone says too little: every list has a first item.
    return 0
  end
  local score = count * EACH_KEY + (at_the_top and AT_THE_TOP or 0)
  return score + (field.line <= call_line and BEFORE_THE_CALL or 0)
end

---@param source string
---@param path any[]  keys, outermost first
---@param call_line? integer  of the call that was given the table
---@return WrittenField? field  the deepest on the path that the text shows
function M.field(source, path, call_line)
  local outline = outlines.of(source)
  local argument = argument_at(outline, call_line)
  for last = #path, 1, -1 do
    local best, best_score = nil, 1
    for _, field in ipairs(outline.fields) do
      if field.key == path[last] then
        local score = likelihood(field, path, last, argument, call_line or math.maxinteger)
        if score >= best_score then
          best, best_score = field, score
        end
      end
    end
    if best then
      return best
    end
  end
end

---@param source string
---@param call_line? integer  to look only at the table that a call on this line is given
---@return WrittenField? field  the first whose key its table has already
function M.repeated_key(source, call_line)
  local outline = outlines.of(source)
  local argument = argument_at(outline, call_line)
  for _, field in ipairs(outline.fields) do
    if field.repeats then
      local in_the_call = argument and field.constructor.outermost == argument
      if in_the_call or not call_line then
        return field
      end
    end
  end
end

---@param source string
---@param needle string
---@param within? { line: integer, last_line: integer }
---@return integer? line  the first that holds the text
function M.text(source, needle, within)
  local number = 0
  for line in source:gmatch("([^\n]*)\n?") do
    number = number + 1
    local is_inside = not within or number >= within.line and number <= within.last_line
    if is_inside and line:find(needle, 1, true) then
      return number
    end
  end
end

return M
