-- Splits an expression at `and` and `or`, so that each condition in it is decided by itself.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"

local M = {}

local DEPTH = { ["("] = 1, ["["] = 1, ["{"] = 1, [")"] = -1, ["]"] = -1, ["}"] = -1 }

---@param expression string
---@return { text: string, first: integer, last: integer }[]  with the outermost brackets
local function outer_tokens(expression)
  local outer, depth, from = {}, 0, 1
  for _, token in ipairs((core.source.tokens(expression))) do
    local first, last = expression:find(token, from, true)
    local before = depth
    depth, from = depth + (DEPTH[token] or 0), last + 1
    if before == 0 or depth == 0 then
      table.insert(outer, { text = token, first = first, last = last })
    end
  end
  return outer
end

---@param expression string
---@param operator "and"|"or"
---@return string[]
local function operands(expression, operator)
  local parts, from = {}, 1
  for _, token in ipairs(outer_tokens(expression)) do
    if token.text == operator then
      parts[#parts + 1], from = expression:sub(from, token.first - 1), token.last + 1
    end
  end
  parts[#parts + 1] = expression:sub(from)
  return parts
end

---@param tests (fun(p: table): any)[]
---@param decisive boolean  the answer with which one test settles the whole: true for `or`
local function joined(tests, decisive)
  return function(p)
    for _, test in ipairs(tests) do
      if (test(p) and true or false) == decisive then
        return decisive
      end
    end
    return not decisive
  end
end

---@param expression string  valid Lua
---@param test_of fun(condition: string): fun(p: table): any
---@return fun(p: table): any
function M.combine(expression, test_of)
  for _, operator in ipairs({ "or", "and" }) do
    local parts = operands(expression, operator)
    if #parts > 1 then
      local tests = tables.map(parts, function(part)
        return M.combine(part, test_of)
      end)
      return joined(tests, operator == "or")
    end
  end
  local outer = outer_tokens(expression)
  if #outer == 2 and outer[1].text == "(" then
    return M.combine(expression:sub(outer[1].last + 1, outer[2].first - 1), test_of)
  end
  return test_of(expression:match("^%s*(.-)%s*$"))
end

return M
