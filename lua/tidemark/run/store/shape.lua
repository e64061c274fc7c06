-- A shape declares what a JSON value of the run folder must look like. This module builds shapes
-- and words the message for a value that does not fit. Unlike a recipe's types, shapes are checked
-- in C and allow unknown fields.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local new, rules_of, misfit = core.shape.new, core.shape.rules, core.shape.misfit

local LONGEST_QUOTE = 40

M.text = new({ name = "text", text = true })
M.name = new({ name = "text without NUL", without_nul = true })
M.boolean = new({ name = "true or false", boolean = true })
M.number = new({ name = "a number", number = true })

---@param least number
---@param most number
---@return core.Shape
function M.between(least, most)
  local name = ("a number from %g to %g"):format(least, most)
  return new({ name = name, number = true, least = least, most = most })
end

---@param least integer
---@return core.Shape
function M.integer(least)
  local name = ("a whole number from %d up"):format(least)
  return new({ name = name, number = true, whole = true, least = least })
end

---@param ... string
---@return core.Shape
function M.choice(...)
  local fields = {}
  for _, choice in ipairs({ ... }) do
    fields[choice] = M.text
  end
  return new({ name = "one of " .. table.concat({ ... }, ", "), choice = true, fields = fields })
end

---@param item? core.Shape
---@return core.Shape
function M.list(item)
  return new({ name = "a list", list = true, others = item })
end

---@param ... core.Shape  one for each position
---@return core.Shape
function M.tuple(...)
  return new({ name = "a list", list = true, fields = { ... } })
end

---@param item? core.Shape
---@return core.Shape
function M.map(item)
  return new({ name = "an object", object = true, others = item })
end

---@param required table<string, core.Shape>
---@param optional? table<string, core.Shape>
---@return core.Shape
function M.record(required, optional)
  local fields = tables.merge(required)
  for name, shape in pairs(optional or {}) do
    fields[name] = M.optional(shape)
  end
  return new({ name = "an object", object = true, fields = fields })
end

---@param shape core.Shape
---@return core.Shape
function M.optional(shape)
  return new(tables.merge(rules_of(shape), { optional = true }))
end

---@param ... core.Shape  each for another type of JSON
---@return core.Shape
function M.either(...)
  local parts = tables.map({ ... }, rules_of)
  local name = table.concat(tables.map(parts, tables.field("name")), ", or ")
  return new(tables.merge(tables.merge(table.unpack(parts)), { name = name }))
end

---@param value any
---@return string
local function describe(value)
  if type(value) == "string" then
    return ('the text "%s"'):format(text.printable(value:sub(1, LONGEST_QUOTE)))
  elseif type(value) == "table" then
    return getmetatable(value) and "a list" or "an object"
  end
  return value == core.json.null and "null" or tostring(value)
end

---@param rules core.ShapeRules
---@param value any
---@return string|integer|nil key
local function first_missing(rules, value)
  if type(value) ~= "table" or rules.choice then
    return nil
  elseif next(value) and (value[1] ~= nil) ~= (rules.list == true) then
    return nil
  end
  for key, shape in tables.sorted_pairs(rules.fields or {}) do
    if value[key] == nil and not rules_of(shape).optional then
      return key
    end
  end
end

---The path is written as in a metric's `json`, so items count from 0.
---@param path (string|integer)[]  the innermost key first
---@return string
local function format_path(path)
  local parts = {}
  for index = #path, 1, -1 do
    local key = path[index]
    parts[#parts + 1] = type(key) == "number" and ("[%d]"):format(key - 1)
      or "." .. text.printable(key:sub(1, LONGEST_QUOTE))
  end
  return (table.concat(parts):gsub("^%.", ""))
end

---@param shape core.Shape
---@param value any
---@return string? complaint  with the place and the cause
function M.complaint(shape, value)
  local path = misfit(shape, value)
  if not path then
    return nil
  end
  local rules, found = rules_of(shape), value
  for index = #path, 1, -1 do
    local key = path[index]
    local inner = rules.fields and rules.fields[key] or rules.others
    rules, found = rules_of(inner --[[@as core.Shape]]), found[key]
  end
  local missing = first_missing(rules, found)
  if missing then
    return format_path(tables.extend({ missing }, path)) .. " is missing"
  end
  local cause = ("expected %s, got %s"):format(rules.name, describe(found))
  return #path > 0 and ("%s: %s"):format(format_path(path), cause) or cause
end

return M
