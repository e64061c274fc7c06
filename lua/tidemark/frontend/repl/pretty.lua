-- Shows a value as Lua text that a person can read.
local names = require "tidemark.recipe.lua.names"
local tables = require "tidemark.util.tables"

local M = {}

local INDENT = "  "
local MAX_DEPTH = 12
local MAX_ITEMS_PER_TABLE = 100
local MAX_ITEMS = 2000
local MAX_STRING_BYTES = 1000

local ESCAPES = { ['"'] = '\\"', ["\\"] = "\\\\", ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t" }
local KEY_ORDER = { number = 1, string = 2, boolean = 3 }

---@class interpreter.Outline  a table, before it is broken into lines
---@field items { label: string, value: string|interpreter.Outline }[]
---@field omitted integer

---@class interpreter.Walk
---@field ancestors table<table, true?>
---@field items_left integer  shared by all tables, since shared branches multiply

---@param number number
---@return string
local function show_number(number)
  if math.type(number) == "integer" then
    return tostring(number)
  elseif number ~= number then
    return "0/0"
  elseif math.abs(number) == math.huge then
    return number > 0 and "math.huge" or "-math.huge"
  end
  local text
  for digits = 15, 17 do
    text = ("%." .. digits .. "g"):format(number)
    if tonumber(text) + 0.0 == number then
      break
    end
  end
  return text:find("^-?%d+$") and text .. ".0" or text
end

---@param text string
---@return string
local function quote(text)
  local is_utf8 = utf8.len(text) ~= nil
  local rest = ""
  if #text > MAX_STRING_BYTES then
    local length = is_utf8 and utf8.offset(text, 0, MAX_STRING_BYTES + 1) - 1 or MAX_STRING_BYTES
    rest = (" --[[ %d more bytes ]]"):format(#text - length)
    text = text:sub(1, length)
  end
  local unsafe = is_utf8 and '[\0-\31\127"\\]' or '[\0-\31\127-\255"\\]'
  local escaped = text:gsub(unsafe, function(character)
    return ESCAPES[character] or ("\\x%02x"):format(character:byte())
  end)
  return '"' .. escaped .. '"' .. rest
end

---@param value any
---@return string
local function show_leaf(value)
  if type(value) == "string" then
    return quote(value)
  elseif type(value) == "number" then
    return show_number(value)
  end
  return tostring(value)
end

---@param value any
---@return boolean
local function has_tostring(value)
  local metatable = debug.getmetatable(value)
  return metatable ~= nil and rawget(metatable, "__tostring") ~= nil
end

---@return boolean
local function key_precedes(left, right)
  local left_rank, right_rank = KEY_ORDER[type(left)] or 4, KEY_ORDER[type(right)] or 4
  if left_rank ~= right_rank then
    return left_rank < right_rank
  elseif left_rank <= KEY_ORDER.string then
    return left < right
  end
  return tostring(left) < tostring(right)
end

---The fields are copied, so that `__pairs` counts and `__index` does not.
---@param subject table
---@return table fields, integer length, any[] other_keys
local function split_keys(subject)
  local fields, length, other_keys = tables.merge(subject), 0, {}
  while fields[length + 1] ~= nil do
    length = length + 1
  end
  for key in pairs(fields) do
    if math.type(key) ~= "integer" or key < 1 or key > length then
      other_keys[#other_keys + 1] = key
    end
  end
  table.sort(other_keys, key_precedes)
  return fields, length, other_keys
end

---@param value any
---@param walk interpreter.Walk
---@param depth integer
---@return string|interpreter.Outline
local function outline(value, walk, depth)
  if type(value) ~= "table" or has_tostring(value) then
    return show_leaf(value)
  elseif walk.ancestors[value] then
    return "<cycle>"
  end
  local fields, length, other_keys = split_keys(value)
  local room = depth < MAX_DEPTH and MAX_ITEMS_PER_TABLE or 0
  local items = {}
  walk.ancestors[value] = true
  for position = 1, math.min(length + #other_keys, room) do
    if walk.items_left == 0 then
      break
    end
    walk.items_left = walk.items_left - 1
    local key, label = position, ""
    if position > length then
      key = other_keys[position - length]
      label = names.is_name(key) and key .. " = " or ("[%s] = "):format(show_leaf(key))
    end
    items[position] = { label = label, value = outline(fields[key], walk, depth + 1) }
  end
  walk.ancestors[value] = nil
  return { items = items, omitted = length + #other_keys - #items }
end

---@param text string
---@return integer
local function columns(text)
  return utf8.len(text) or #text
end

---@param node string|interpreter.Outline
---@return string
local function on_one_line(node)
  if type(node) == "string" then
    return node
  end
  local parts = {}
  for position, item in ipairs(node.items) do
    parts[position] = item.label .. on_one_line(item.value)
  end
  if node.omitted > 0 then
    parts[#parts + 1] = ("--[[ %d more ]]"):format(node.omitted)
  end
  return #parts == 0 and "{}" or "{ " .. table.concat(parts, ", ") .. " }"
end

---@param node string|interpreter.Outline
---@param width integer  columns from the indentation to the right edge
---@param taken integer  those of them that a label and a comma need
---@return string
local function lay_out(node, width, taken)
  local flat = on_one_line(node)
  if type(node) == "string" or (columns(flat) + taken <= width and not flat:find("\n")) then
    return flat
  end
  width = width - #INDENT
  local lines, line_is_shared = {}, false
  for _, item in ipairs(node.items) do
    local text = item.label .. lay_out(item.value, width, columns(item.label) + 1) .. ","
    local may_share = item.label == "" and type(item.value) == "string" and not text:find("\n")
    if may_share and line_is_shared and columns(lines[#lines]) + 1 + columns(text) <= width then
      lines[#lines] = lines[#lines] .. " " .. text
    else
      lines[#lines + 1] = text
    end
    line_is_shared = may_share
  end
  if node.omitted > 0 then
    lines[#lines + 1] = ("-- %d more"):format(node.omitted)
  end
  local body = table.concat(lines, "\n"):gsub("\n", "\n" .. INDENT)
  return #lines == 0 and flat or "{\n" .. INDENT .. body .. "\n}"
end

---A string on its own is shown bare and whole, as `print` would.
---@param value any
---@param width integer
---@return string
function M.show(value, width)
  if type(value) == "string" then
    return value
  end
  return lay_out(outline(value, { ancestors = {}, items_left = MAX_ITEMS }, 0), width, 0)
end

return M
