-- Evaluates the `where` of an entry of `expect`, which may read both a point and a series' key. An
-- entry that leaves a point out is no fault, but one that then meets none of its values is. So the
-- terms about the point are evaluated by themselves, wherever they stand in the expression.
local expressions = require "tidemark.recipe.expressions"
local problem = require "tidemark.util.problem"
local scope = require "tidemark.recipe.scope"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

local KEYWORDS = tables.set(text.split("and or not nil true false function return end", " "))

---@class ConditionSubject
---@field point ExpectationPoint
---@field p table
---@field parts table<string, true>  the names in the metric's keys
---@field key? table<string, any>

local function read(p, name)
  return p[name]
end

---@type Names
local NAMES = {
  outer = tables.field("p"),
  own = function(subject, name)
    local value = subject.point.params[name]
    if value ~= nil then
      return value, true
    end
    return (subject.key or {})[name], subject.parts[name]
  end,
  builtin = function(subject, name)
    if name == "point" or name == "key" then
      return name == "point" and subject.point.id or subject.key, true
    end
    return subject.p[name], true
  end,
}

---@type table<string, fun(subject: ConditionSubject): any>
local compiled = tables.memo(function(expression)
  return expressions.compile(expression, NAMES)
end)

local function blank(piece)
  return ("#"):rep(#piece)
end

---@param expression string
---@return string masked  of the same length, with # for each character of a string or a comment
local function without_strings(expression)
  local masked = expression:gsub("\\.", blank)
  while true do
    local from = masked:find("[\"']") or math.huge
    from = math.min(from, masked:find("%[=*%[") or from, masked:find("%-%-") or from)
    if from > #masked then
      return masked
    end
    local piece = masked:match('^%b""', from)
      or masked:match("^%b''", from)
      or masked:match("^%[=*%[.-%]=*%]", from)
      or masked:match("^[^\n]*", from)
    masked = masked:sub(1, from - 1) .. blank(piece) .. masked:sub(from + #piece)
  end
end

---@class Term
---@field operator? "or"|"and"
---@field left? Term
---@field right? Term
---@field text? string  of a term that has no operator
---@field names? table<string, boolean>  that it reads; true for one that is indexed or called

---@param expression string
---@param masked string
---@return Term
local function parse(expression, masked)
  local outermost = masked:gsub("%b()", blank):gsub("%b[]", blank):gsub("%b{}", blank)
  for _, operator in ipairs({ "or", "and" }) do
    local from, to = outermost:find("%f[%w_]" .. operator .. "%f[^%w_]")
    if from and not outermost:find("%f[%w_]function%f[^%w_]") then
      return {
        operator = operator,
        left = parse(expression:sub(1, from - 1), masked:sub(1, from - 1)),
        right = parse(expression:sub(to + 1), masked:sub(to + 1)),
      }
    end
  end
  local from, to = masked:match("^%s*()%b()()%s*$")
  if from then
    return parse(expression:sub(from + 1, to - 2), masked:sub(from + 1, to - 2))
  end
  local names = {}
  for name, after in masked:gsub("%.%.", "##"):gmatch("%f[%w_.:]([%a_][%w_]*)%s*()") do
    if not KEYWORDS[name] and not masked:find("^=[^=]", after) then
      names[name] = names[name] ~= false and masked:find("^[.:(%[]", after) ~= nil
    end
  end
  return { text = text.trim(expression), names = names }
end

---@type table<string, Term>
local parsed = tables.memo(function(expression)
  return parse(expression, without_strings(expression))
end)

---A key may have a part called `type` or `nodes`. Where such a name is compared as it stands, it
---cannot mean Lua's function or the point's table.
---@param subject ConditionSubject
---@param name string
---@param is_indexed boolean
---@return boolean
local function is_of_point(subject, name, is_indexed)
  if subject.point.params[name] ~= nil or subject.parts[name] or name == "point" then
    return subject.point.params[name] ~= nil or not subject.parts[name]
  end
  local ok, value = problem.pcall(read, subject.p, name)
  local is_scalar = type(value) ~= "table" and type(value) ~= "function"
  return ok and (is_scalar or is_indexed or scope.is_environment(value))
end

---@param term Term
---@param subject ConditionSubject
---@return boolean
local function may_hold(term, subject)
  if term.operator == "or" then
    return may_hold(term.left, subject) or may_hold(term.right, subject)
  elseif term.operator then
    return may_hold(term.left, subject) and may_hold(term.right, subject)
  end
  for name, is_indexed in pairs(term.names) do
    if not is_of_point(subject, name, is_indexed) then
      return true
    end
  end
  return compiled[term.text](subject) and true or false
end

---@param expression string
---@param point ExpectationPoint
---@param p table  the point, as functions see it
---@param parts table<string, true>  the names in the metric's keys, as far as they are known
---@return boolean  false if it is false at this point whatever the key
function M.may_hold(expression, point, p, parts)
  return may_hold(parsed[expression], { point = point, p = p, parts = parts })
end

---Parsers give sizes in bytes, and people write them as in `key`, such as `size >= "1M"`.
---@param expression string
---@param name string  of a part of the key that is a number
---@return string
local function with_bytes(expression, name)
  local word = "%f[%w_]" .. name:gsub("%p", "%%%0") .. "%f[^%w_]"
  expression = expression:gsub(
    "(" .. word .. "%s*[=~<>]=?%s*)([\"'])(%d[%w.]*)%2",
    function(left, _, size)
      local bytes = units.size(size, 1)
      return bytes and left .. (tonumber(size) or bytes)
    end
  )
  return (
    expression:gsub("([\"'])(%d[%w.]*)%1(%s*[=~<>]=?%s*" .. word .. ")", function(_, size, right)
      local bytes = units.size(size, 1)
      return bytes and (tonumber(size) or bytes) .. right
    end)
  )
end

---@param expression string
---@param point ExpectationPoint
---@param p table
---@param parts table<string, true>
---@param rows Metric[]
---@return Metric[] rows  for which it is true
function M.filter(expression, point, p, parts, rows)
  for name, part in pairs(rows[1] and rows[1].key or {}) do
    if type(part) == "number" and point.params[name] == nil then
      expression = with_bytes(expression, name)
    end
  end
  local holds, subject = compiled[expression], { point = point, p = p, parts = parts }
  return tables.filter(rows, function(row)
    subject.key = row.key
    return holds(subject)
  end)
end

return M
