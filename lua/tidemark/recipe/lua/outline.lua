-- The table constructors in Lua source and their fields. Tables keep no positions and forget a key
-- that is given twice, so both are read from the text.
local tokenize = require("tidemark.recipe.lua.tokens").read

local M = {}

---@class Constructor
---@field line integer
---@field last_line integer
---@field parent? WrittenField  whose value it is
---@field outermost Constructor
---@field items integer  fields without a key so far
---@field by_key table<any, WrittenField>
---@field depth integer  of the brackets and blocks open in its current field
---@field current? WrittenField

---@class WrittenField
---@field key string|integer
---@field line integer
---@field last_line integer
---@field constructor? Constructor  absent for an assignment, `name = ...`
---@field repeats? WrittenField  an earlier field with the same key

---@class Outline
---@field constructors Constructor[]
---@field fields WrittenField[]

local DEPTH_CHANGES = {
  ["("] = 1,
  ["function"] = 1,
  ["if"] = 1,
  ["do"] = 1,
  ["repeat"] = 1,
  [")"] = -1,
  ["end"] = -1,
  ["until"] = -1,
}

---The key, if `name =` or `["name"] =` begins at this token.
local function key_at(tokens, index)
  if tokens[index + 1] == "=" then
    return tokens[index]:match("^[%a_][%w_]*$")
  elseif tokens[index] == "[" and tokens[index + 2] == "]" and tokens[index + 3] == "=" then
    return tokens[index + 1]:match("^[\"'](.*).$")
  end
end

local function begin_field(constructor, key, line)
  if not key then
    constructor.items = constructor.items + 1
    key = constructor.items
  end
  local field = { key = key, line = line, last_line = line, constructor = constructor }
  field.repeats = constructor.by_key[key]
  constructor.by_key[key] = field
  constructor.current = field
  return field
end

local function begin_constructor(outer, line)
  local constructor = { line = line, last_line = line, items = 0, by_key = {}, depth = 0 }
  constructor.parent = outer and outer.current
  constructor.outermost = outer and outer.outermost or constructor
  return constructor
end

local function read(source)
  local tokens, lines = tokenize(source)
  local constructors, fields, open = {}, {}, {}
  for index, token in ipairs(tokens) do
    local inside, line = open[#open], lines[index]
    local key = key_at(tokens, index)
    if inside and not inside.current and token ~= "}" then
      fields[#fields + 1] = begin_field(inside, key, line)
    elseif key and not inside then
      fields[#fields + 1] = { key = key, line = line, last_line = line }
    end
    if inside and inside.current then
      inside.current.last_line = line
    end

    if token == "{" then
      open[#open + 1] = begin_constructor(inside, line)
      constructors[#constructors + 1] = open[#open]
    elseif inside and token == "}" then
      inside.last_line = line
      open[#open] = nil
    elseif inside and DEPTH_CHANGES[token] then
      inside.depth = inside.depth + DEPTH_CHANGES[token]
    elseif inside and inside.depth == 0 and (token == "," or token == ";") then
      inside.current = nil
    end
  end
  return { constructors = constructors, fields = fields }
end

---A script may make many recipes.
local latest_source, latest_outline

---@param source string
---@return Outline
function M.of(source)
  if source ~= latest_source then
    latest_source, latest_outline = source, read(source)
  end
  return latest_outline
end

return M
