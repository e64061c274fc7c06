-- Reads another tool's TOML or YAML file into a tree of values. Each value knows its file and line,
-- also after a merge.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local text_file = require "tidemark.util.formats.text_file"
local yaml = require "tidemark.util.formats.yaml"

local M = {}

---@class ImportedFile
---@field path string
---@field name string  the path as messages show it
---@field is_yaml? boolean
---@field warnings string[]  shared by all files of one import

---@class FileValue
---@field kind "table"|"list"|"scalar"|"missing"
---@field value? string|number|boolean  of a scalar
---@field written? string  the text of a scalar, where `value` would lose its spelling
---@field key any  its name or position in its parent
---@field children FileValue[]  as written
---@field title string  such as "Tests[2].cmd_args"
---@field file ImportedFile
---@field line integer
---@field has_anchor? boolean  in YAML, where other values may then refer to it
local Value = {}
Value.__index = Value

local function child_of(parent, key, fields)
  local title = ("%s[%s]"):format(parent.title, key)
  if type(key) == "string" then
    title = (parent.title == "" and "" or parent.title .. ".") .. text.printable(key)
  end
  local child = { key = key, title = title, children = {}, file = parent.file, line = parent.line }
  return setmetatable(tables.merge(child, fields), Value)
end

local function new_root(file)
  return setmetatable({ kind = "table", title = "", file = file, line = 1, children = {} }, Value)
end

local function fill_from_toml(node, decoded, lines, keys)
  if not lines[decoded] then
    -- A table without lines is a date or a time.
    node.kind, node.value = "scalar", type(decoded) == "table" and tostring(decoded) or decoded
    return node
  end
  node.kind = keys[decoded] and "table" or "list"
  for index, key in ipairs(keys[decoded] or tables.keys(decoded)) do
    local child = child_of(node, key, { line = lines[decoded][key] })
    node.children[index] = fill_from_toml(child, decoded[key], lines, keys)
  end
  return node
end

---@param path string
---@param warnings string[]
---@return FileValue? root, string? message
function M.read_toml(path, warnings)
  local content, failure = text_file.read(path)
  if not content then
    return nil, failure
  end
  local decoded, lines, keys = core.toml.decode(content)
  if not decoded then
    local line, rest = lines:match("^line (%d+), (.*)$")
    return nil, text.printable(("%s:%s: %s"):format(path, line, rest))
  end
  local file = { path = path, name = text.printable(fs.relative(path)), warnings = warnings }
  return fill_from_toml(new_root(file), decoded, lines, keys)
end

---A scalar stays as it was typed, so that the account 007 and the time 01:00:00 are kept. It is a
---number only if that loses nothing of its text.
---@param source YamlNode
local function fill_scalar_from_yaml(node, source)
  local written, value = text.trim(source.text), source.value
  -- Word processors curl quotes, and YAML then takes them for a part of the value.
  written = written:match("^“(.*)”$") or written:match("^‘(.*)’$") or written
  local number = core.scan.number(written)
  if value == core.json.null then
    node.kind = "missing"
  elseif type(value) == "boolean" then
    node.value, node.written = value, written
  elseif written ~= "" then
    node.value = number and text.scalar(number) == written and number or written
  end
end

---The items of a list are left out, since no importer reads them.
---@param entries YamlEntry[]
local function fill_from_yaml(node, entries)
  for index, entry in ipairs(entries) do
    local source = entry.value
    local kind = source.kind == "map" and "table" or source.kind
    local child = child_of(node, entry.key, { kind = kind, line = entry.line })
    child.title, child.has_anchor = text.printable(entry.key), source.anchor ~= nil
    if kind == "scalar" then
      fill_scalar_from_yaml(child, source)
    end
    node.children[index] = fill_from_yaml(child, source.entries or {})
  end
  return node
end

---@param bytes string
---@param path string
---@param warnings string[]
---@return FileValue root  an empty table unless the file holds a map
function M.parse_yaml(bytes, path, warnings)
  local source = yaml.parse(bytes, path)
  local root = new_root({ path = path, name = path, is_yaml = true, warnings = warnings })
  return fill_from_yaml(root, source and source.entries or {})
end

---@param key string
---@return FileValue? child
function Value:find(key)
  return tables.find(self:entries(), function(child)
    return child.key == key
  end)
end

---@param key string
---@return FileValue child  of the kind "missing" if there is none
function Value:at(key)
  return self:find(key) or child_of(self, key, { kind = "missing" })
end

---@param key string
---@return FileValue
function Value:need(key)
  return self:find(key) or self:fail("the field '%s' is missing", key)
end

---@return string
function Value:position()
  return ("%s:%d"):format(self.file.name, self.line)
end

local function message_at(node, separator, format, ...)
  local title = node.title == "" and "" or node.title .. separator
  return ("%s: %s%s"):format(node:position(), title, text.printable(format:format(...)))
end

---@param format string
---@param ... any
---@return any never
function Value:fail(format, ...)
  problem.usage("%s", message_at(self, ": ", format, ...))
end

---Works like assert, for parsers that return `nil, message`.
---@generic T
---@param value T?
---@param message? string
---@return T
function Value:check(value, message)
  if value == nil then
    self:fail("%s", message)
  end
  return value
end

---Each warning is given once, although several cases may use one test. For a YAML file no colon
---follows the key, so the warning must read as a sentence that starts with the key.
---@param format string
---@param ... any
function Value:warn(format, ...)
  local message = message_at(self, self.file.is_yaml and " " or ": ", format, ...)
  if not tables.set(self.file.warnings)[message] then
    table.insert(self.file.warnings, message)
  end
end

---@param expected string
function Value:refuse(expected)
  local got = "a " .. self.kind
  if self.file.is_yaml and expected == "a table" then
    self:fail("expected keys below it, indented, as key: value")
  elseif self.file.is_yaml and expected == "one value" then
    self:fail("expected one value, not a %s", self.kind == "table" and "map" or self.kind)
  elseif self.kind == "scalar" then
    got = (type(self.value) == "string" and '"%s"' or "%s"):format(self.value)
  end
  self:fail("expected %s, got %s", expected, got)
end

---Warns about each field of a table that is not among those that are `used`.
---@param used string  names, with blanks between them
---@param ignored? string  fields that the other tool has, so that no misspelling is suspected
function Value:warn_of_others(used, ignored)
  local names = text.split(used, "%s")
  for _, child in ipairs(self:entries()) do
    if tables.set(text.split(ignored or "", "%s"))[child.key] then
      child:warn("has no effect in Tidemark")
    elseif not tables.set(names)[child.key] then
      child:warn("unknown field, so it has no effect; %s", text.suggest(child.key, names))
    end
  end
end

---Warns about every field of a table, with the same message.
---@param format string
---@param ... any
function Value:warn_of_each(format, ...)
  for _, child in ipairs(self:entries()) do
    child:warn(format, ...)
  end
end

---@return FileValue[]
function Value:entries()
  if self.kind ~= "table" and self.kind ~= "missing" then
    self:refuse("a table")
  end
  return self.children
end

---@return FileValue[]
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
    return self.written or text.scalar(self.value)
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

local BOOLEANS = { ["true"] = true, yes = true, on = true, ["1"] = true }
for _, word in ipairs({ "false", "no", "off", "0" }) do
  BOOLEANS[word] = false
end

---@return boolean?
function Value:boolean()
  local word = self:text() and self:text():lower()
  if word and BOOLEANS[word] == nil then
    self:refuse("true or false")
  end
  return BOOLEANS[word]
end

---@return FileValue[] values  the items of a list, or else this one value
function Value:one_or_items()
  return self.kind == "list" and self.children or { self }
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

---Tables merge at any depth, as in CloudAI. Otherwise `over` wins, so a list is replaced whole.
---@param over FileValue
---@return FileValue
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
  return self:with({ children = children })
end

---@param changes table
---@return FileValue copy  at the same place
function Value:with(changes)
  return setmetatable(tables.merge(self, changes), Value)
end

---@param names string  with blanks between them
---@return FileValue table  with only those fields
function Value:only(names)
  local wanted = tables.set(text.split(names, "%s"))
  local children = tables.filter(self:entries(), function(child)
    return wanted[child.key]
  end)
  return self:with({ children = children })
end

return M
