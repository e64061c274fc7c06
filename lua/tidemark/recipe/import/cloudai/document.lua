-- A TOML file as a tree of values that know their file and line, also after a merge.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local text_file = require "tidemark.util.formats.text_file"

local M = {}

---@class TomlValue
---@field kind "table"|"list"|"scalar"|"missing"
---@field value? string|number|boolean  of a scalar
---@field key any  its name or position in its parent
---@field children TomlValue[]  as written
---@field title string  such as "Tests[2].cmd_args"
---@field path string  of its file
---@field line integer
---@field warnings string[]  shared by all files of one import
local Value = {}
Value.__index = Value

local function child_of(parent, key, fields)
  local title = ("%s[%s]"):format(parent.title, key)
  if type(key) == "string" then
    title = (parent.title == "" and "" or parent.title .. ".") .. text.printable(key)
  end
  local child = { key = key, title = title, children = {} }
  child.path, child.line, child.warnings = parent.path, parent.line, parent.warnings
  return setmetatable(tables.merge(child, fields), Value)
end

local function fill(node, decoded, lines, keys)
  if not lines[decoded] then
    node.kind = "scalar"
    node.value = decoded
    if type(decoded) == "table" then
      node.value = tostring(decoded)
    end
    return node
  end
  node.kind = keys[decoded] and "table" or "list"
  for index, key in ipairs(keys[decoded] or tables.keys(decoded)) do
    local child = child_of(node, key, { line = lines[decoded][key] })
    node.children[index] = fill(child, decoded[key], lines, keys)
  end
  return node
end

---@param path string
---@param warnings string[]
---@return TomlValue? root, string? message
function M.read(path, warnings)
  local content, failure = text_file.read(path)
  if not content then
    return nil, failure
  end
  local decoded, lines, keys = core.toml.decode(content)
  if not decoded then
    local line, rest = lines:match("^line (%d+), (.*)$")
    return nil, text.printable(("%s:%s: %s"):format(path, line, rest))
  end
  local root = { title = "", path = path, line = 1, children = {}, warnings = warnings }
  return fill(setmetatable(root, Value), decoded, lines, keys)
end

---@param key string
---@return TomlValue? child
function Value:find(key)
  if self.kind ~= "table" and self.kind ~= "missing" then
    self:refuse("a table")
  end
  for _, child in ipairs(self.children) do
    if child.key == key then
      return child
    end
  end
end

---@param key string
---@return TomlValue child  of the kind "missing" if there is none
function Value:at(key)
  return self:find(key) or child_of(self, key, { kind = "missing" })
end

---@param key string
---@return TomlValue
function Value:need(key)
  return self:find(key) or self:fail("the field '%s' is missing", key)
end

---@return string
function Value:position()
  return ("%s:%d"):format(text.printable(fs.relative(self.path)), self.line)
end

local function message_at(node, format, ...)
  local title = node.title == "" and "" or node.title .. ": "
  return ("%s: %s%s"):format(node:position(), title, text.printable(format:format(...)))
end

---@param format string
---@param ... any
---@return any never
function Value:fail(format, ...)
  problem.usage("%s", message_at(self, format, ...))
end

---A test that several cases use is warned about once.
---@param format string
---@param ... any
function Value:warn(format, ...)
  local message = message_at(self, format, ...)
  if not tables.set(self.warnings)[message] then
    table.insert(self.warnings, message)
  end
end

---@param expected string
function Value:refuse(expected)
  local got = "a " .. self.kind
  if self.kind == "scalar" then
    got = (type(self.value) == "string" and '"%s"' or "%s"):format(self.value)
  end
  self:fail("expected %s, got %s", expected, got)
end

---Warns about each field of a table that is not among those that are `used`.
---@param used string  names, with blanks between them
---@param idle? string  fields that CloudAI has, so that no misspelling is suspected
function Value:warn_of_others(used, idle)
  local names = text.split(used, "%s")
  for _, child in ipairs(self:entries()) do
    if tables.set(text.split(idle or "", "%s"))[child.key] then
      child:warn("has no effect in Tidemark")
    elseif not tables.set(names)[child.key] then
      child:warn("unknown field, so it has no effect; %s", text.suggest(child.key, names))
    end
  end
end

---@return TomlValue[]
function Value:entries()
  if self.kind ~= "table" and self.kind ~= "missing" then
    self:refuse("a table")
  end
  return self.children
end

---@return TomlValue[]
function Value:items()
  if self.kind ~= "list" and self.kind ~= "missing" then
    self:refuse("a list")
  end
  return self.children
end

-- The readers of scalars return nil for a missing value. Like CloudAI, they take "2" for 2.

---@return any
function Value:scalar()
  if self.kind == "table" or self.kind == "list" then
    self:refuse("one value")
  elseif type(self.value) == "number" and not text.is_finite(self.value) then
    self:refuse("a finite number")
  elseif type(self.value) == "string" and tostring(self.value):find("\0", 1, true) then
    self:fail("a command cannot hold a NUL byte")
  end
  return self.value
end

---@return any text
function Value:text()
  if self:scalar() ~= nil then
    return text.scalar(self.value)
  end
end

---@return any number
function Value:number()
  if self:scalar() ~= nil then
    return core.scan.number(text.trim(self:text())) or self:refuse("a number")
  end
end

---@param least? integer
---@return any integer
function Value:integer(least)
  if self:scalar() == nil then
    return nil
  end
  local integer = math.tointeger(core.scan.number(text.trim(self:text())))
  if not integer or least and integer < least then
    self:refuse(least and ("a whole number from %d up"):format(least) or "a whole number")
  end
  return integer
end

local TRUTHS = { ["true"] = true, yes = true, on = true, ["1"] = true }
local FALSEHOODS = { ["false"] = true, no = true, off = true, ["0"] = true }

---@return boolean?
function Value:boolean()
  local word = self:text() and self:text():lower()
  if word and not TRUTHS[word] and not FALSEHOODS[word] then
    self:refuse("true or false")
  end
  return word and TRUTHS[word] == true
end

---@return string[]
function Value:texts()
  return tables.map(self:items(), Value.text)
end

---@param pattern string
---@return boolean found  in any text at or below this value
function Value:mentions(pattern)
  if type(self.value) == "string" then
    return tostring(self.value):find(pattern) ~= nil
  end
  return tables.any(self.children, function(child)
    return child:mentions(pattern)
  end)
end

---CloudAI's rule: tables merge at any depth; otherwise `over` wins, so a list is replaced whole.
---@param over TomlValue
---@return TomlValue
function Value:merged(over)
  if self.kind ~= "table" or over.kind ~= "table" then
    return over
  end
  local children = tables.map(self.children, function(child)
    local other = over:find(child.key)
    return other and child:merged(other) or child
  end)
  for _, child in ipairs(over.children) do
    if not self:find(child.key) then
      children[#children + 1] = child
    end
  end
  return setmetatable(tables.merge(self, { children = children }), Value)
end

---@param value string|boolean
---@return TomlValue scalar  at the same place
function Value:replaced(value)
  return setmetatable(tables.merge(self, { kind = "scalar", value = value }), Value)
end

---@param names string  with blanks between them
---@return TomlValue table  with only those fields
function Value:only(names)
  local wanted = tables.set(text.split(names, "%s"))
  local children = tables.filter(self:entries(), function(child)
    return wanted[child.key]
  end)
  return setmetatable(tables.merge(self, { children = children }), Value)
end

return M
