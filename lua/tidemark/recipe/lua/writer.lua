-- Writes values as Lua that a person would have typed: what fits stays on one line, and the
-- fields come in the order given.
local core = require "tidemark.core"
local names = require "tidemark.recipe.lua.names"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local WIDTH = 100
local INDENT = "  "

local ESCAPES = { ["\n"] = "\\n", ["\t"] = "\\t", ["\r"] = "\\r", ["\\"] = "\\\\", ['"'] = '\\"' }

---@class WrittenEntry
---@field [1] string?  the key; nil for an item of a list
---@field [2] any  the value; nil leaves the entry out
---@field comment? string  for the line above
---@field from? string  the position in a user's file that it was made of, such as "a.toml:5"

---@class Written  a value together with how to write it
---@field entries? WrittenEntry[]
---@field code? string
---@field callee? string
---@field argument? any
local Written = {}

---Makes a table whose entries keep this order. A plain table is written with its keys sorted.
---@param entries WrittenEntry[]
---@return Written
function M.record(entries)
  local given = tables.filter(entries, function(entry)
    return entry[2] ~= nil
  end)
  return setmetatable({ entries = given }, Written)
end

---Marks Lua that is written as it stands, such as a local's name. It must never come from a user.
---@param code string
---@return Written
function M.code(code)
  return setmetatable({ code = code }, Written)
end

---Makes a call with one table or text, such as `tm.axis { 1, 2 }`.
---@param callee string
---@param argument table|string
---@return Written
function M.call(callee, argument)
  return setmetatable({ callee = callee, argument = argument }, Written)
end

---Escapes text for a field that is a template, so that it holds no placeholder.
---@param value string
---@return string
function M.literal(value)
  return (value:gsub("{{+", '{{"%0"}}'))
end

---@param remark string
---@return string line
function M.comment(remark)
  return "-- " .. text.printable(remark)
end

local function escape(character)
  return ESCAPES[character] or ("\\x%02x"):format(character:byte())
end

local function quoted(value)
  local unsafe = utf8.len(value) and "\0-\31\127" or "\0-\31\127-\255"
  if value:find('"') and not value:find("['\\" .. unsafe .. "]") then
    return "'" .. value .. "'"
  end
  return '"' .. value:gsub('["\\' .. unsafe .. "]", escape) .. '"'
end

local function scalar(value)
  if type(value) == "string" then
    return quoted(value)
  elseif math.type(value) == "float" and text.is_finite(value) then
    return core.json.encode(value)
  end
  return ("%q"):format(value)
end

local function key_prefix(key)
  if key == nil then
    return ""
  elseif names.is_name(key) then
    return key .. " = "
  end
  return ("[%s] = "):format(scalar(key))
end

---@return WrittenEntry[]
local function entries_of(value)
  if getmetatable(value) == Written then
    return value.entries
  end
  local entries, is_list = {}, tables.is_list(value)
  for key, item in tables.sorted_pairs(value) do
    entries[#entries + 1] = { not is_list and key or nil, item }
  end
  return entries
end

---@return string? line  nil if a comment, an origin or some code needs a line of its own
local function on_one_line(value)
  if type(value) ~= "table" then
    return scalar(value)
  elseif getmetatable(value) == Written and value.code then
    return not value.code:find("\n") and value.code or nil
  elseif getmetatable(value) == Written and value.callee then
    local argument = on_one_line(value.argument)
    return argument and value.callee .. " " .. argument
  end
  local parts = {}
  for index, entry in ipairs(entries_of(value)) do
    local item = on_one_line(entry[2])
    if entry.comment or entry.from or not item then
      return nil
    end
    parts[index] = key_prefix(entry[1]) .. item
  end
  return #parts == 0 and "{}" or "{ " .. table.concat(parts, ", ") .. " }"
end

---Appends a NUL byte and the origin `from` to each line that has no origin yet. No other NUL can be
---in the code, since strings have it escaped.
---@param code string
---@param from? string
---@return string
local function with_origins(code, from)
  if not from then
    return code
  end
  return (
    code:gsub("[^\n]+", function(line)
      return not line:find("\0", 1, true) and line .. "\0" .. text.printable(from)
    end)
  )
end

---@param code string
---@return string code, table<integer, string> origins
local function split_origins(code)
  local lines, origins = {}, {}
  for line, from in code:gmatch("([^\n\0]*)\0?([^\n]*)\n") do
    lines[#lines + 1] = line
    origins[#lines] = from ~= "" and from or nil
  end
  return table.concat(lines, "\n") .. "\n", origins
end

---@param taken integer  columns of the line that other text fills
local function lay_out(value, indent, taken)
  local line = on_one_line(value)
  if line and (taken + #line <= WIDTH or type(value) ~= "table" or line == "{}") then
    return line
  elseif getmetatable(value) == Written and value.code then
    return (value.code:gsub("\n", "\n" .. indent))
  elseif getmetatable(value) == Written and value.callee then
    return value.callee .. " " .. lay_out(value.argument, indent, taken + #value.callee + 1)
  end
  local lines, inner = { "{" }, indent .. INDENT
  for _, entry in ipairs(entries_of(value)) do
    if entry.comment then
      lines[#lines + 1] = inner .. M.comment(entry.comment)
    end
    local start = inner .. key_prefix(entry[1])
    lines[#lines + 1] =
      with_origins(start .. lay_out(entry[2], inner, #start + 1) .. ",", entry.from)
  end
  lines[#lines + 1] = indent .. "}"
  return table.concat(lines, "\n")
end

---Writes a whole file, which requires `tm`, defines the locals, and returns `result`.
---@param result any
---@param locals? WrittenEntry[]  by their names
---@return string code
---@return table<integer, string> origins  by line, where an entry around it has `from`
function M.file(result, locals)
  local paragraphs = { 'local tm = require "tidemark"' }
  for _, entry in ipairs(locals or {}) do
    local start = ("local %s = "):format(entry[1])
    local above = entry.comment and M.comment(entry.comment) .. "\n" or ""
    paragraphs[#paragraphs + 1] = above
      .. with_origins(start .. lay_out(entry[2], "", #start), entry.from)
  end
  paragraphs[#paragraphs + 1] = "return " .. lay_out(result, "", #"return ")
  return split_origins(table.concat(paragraphs, "\n\n") .. "\n")
end

return M
