-- Reads a references file: a YAML list of the entries of `expect`. An item that has `expect` itself
-- is a group, whose other fields hold for each entry in it.
local T = require "tidemark.recipe.types"
local core = require "tidemark.core"
local expect = require "tidemark.recipe.fields.expect"
local faults = require "tidemark.util.formats.fault"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local yaml = require "tidemark.util.formats.yaml"

local M = {}

M.MOST_MIB, M.MOST_ENTRIES = 16, 100000

local EXAMPLE = "- {recipe: stream, metric: triad, value: 180, tolerance: 5%}"

local NUMBERS = tables.set({ "min", "max", "value" })
local MAPS = tables.set({ "params", "nodes", "key" })
local NAMES = tables.extend({ "recipe", "expect" }, tables.keys(expect.entry.by_name))

---@class Reference  an entry, and where it stands in its file
---@field entry Expectation
---@field recipe? string
---@field title string  of the file
---@field line integer
---@field lines table<string, integer>  of its fields, some of which may be its group's

---The schema reports a mistake through a place. This one names the line of the entry's field.
local FieldPlace = {}
FieldPlace.__index = FieldPlace

function FieldPlace:at(key)
  return self.field and self or setmetatable({ of = self.of, field = key }, FieldPlace)
end

function FieldPlace:position()
  return ("%s:%d"):format(self.of.title, self.of.lines[self.field] or self.of.line)
end

function FieldPlace:fail(format, ...)
  local message = (self.field and self.field .. ": " or "") .. format:format(...)
  local line = self.of.lines[self.field] or self.of.line
  faults.raise(self.of.title, line, "%s", text.printable(message))
end

function FieldPlace:check(value, message)
  if value == nil then
    self:fail("%s", message)
  end
  return value
end

---@param reference Reference
---@return Place
function M.place(reference)
  return setmetatable({ of = reference }, FieldPlace) --[[@as Place]]
end

---Word processors curl quotes, and YAML then takes them for a part of the value.
---@param node YamlNode  a scalar
---@return string
local function written(node)
  local given = assert(node.text)
  return node.plain and (given:match("^“(.*)”$") or given:match("^‘(.*)’$")) or given
end

---@param node YamlNode
---@param place Place
---@param has_numbers? boolean  otherwise a scalar stays as it was typed, as the version 1.10 must
---@return any
local function value_of(node, place, has_numbers)
  if node.kind == "list" then
    return tables.map(node.items, function(item)
      return value_of(item, place, has_numbers)
    end)
  elseif node.kind == "map" then
    local map = {}
    for _, entry in ipairs(node.entries) do
      map[entry.key] = value_of(entry.value, place, has_numbers)
    end
    return map
  elseif node.value == core.json.null then
    place:fail("a value is missing; write name: value, with a space after the colon")
  end
  return has_numbers and text.is_finite(node.value) and node.value or written(node)
end

---@param name string
---@param node YamlNode
---@param place Place  of the field
---@return any
local function field_of(name, node, place)
  local value = value_of(node, place, name == "key" or name == "nodes")
  if NUMBERS[name] then
    local number = type(value) == "string" and core.scan.number(text.trim(value))
    if not text.is_finite(number) then
      local advice = "write it as in 1234.5 or 1e3, and any unit in `unit`"
      place:fail("'%s' is not a number; %s", text.brief(value), advice)
    end
    return number
  elseif MAPS[name] and node.kind ~= "map" then
    place:fail("expected names with values, as in {size: 64M}")
  elseif not (MAPS[name] or name == "tolerance" or node.kind == "scalar") then
    place:fail("expected one value, not a %s", node.kind)
  end
  return value
end

---@param list YamlNode
---@param group Reference  with the fields that its items start from
---@param found Reference[]
local function read_list(list, group, found)
  if list.kind ~= "list" then
    faults.raise(group.title, list.line, "expected a list of entries, such as: %s", EXAMPLE)
  end
  for _, item in ipairs(list.items) do
    local own = { title = group.title, line = item.line, recipe = group.recipe }
    own.entry, own.lines = tables.merge(group.entry), tables.merge(group.lines)
    local place, inner = M.place(own), nil
    if item.kind ~= "map" then
      place:fail("expected an entry, such as: %s", EXAMPLE)
    end
    for _, field in ipairs(item.entries) do
      local name = field.key
      own.lines[name] = field.line
      if name == "expect" then
        inner = field.value
      elseif name == "recipe" then
        own.recipe = field_of(name, field.value, place:at(name))
      elseif expect.entry.by_name[name] then
        local value = field_of(name, field.value, place:at(name))
        own.entry[name] = MAPS[name] and tables.merge(own.entry[name], value) or value
      elseif name:find("^%d") then
        place:fail("a comma ends a value between braces; write a number as in 1234.5")
      elseif name:find(":") then
        place:at(name):fail("write name: value, with a space after the colon")
      else
        local advice = text.suggest(name, NAMES)
        place:at(name):fail("unknown field; %s; parameters go in params", advice:gsub("%?$", ""))
      end
    end
    if inner then
      read_list(inner, own, found)
    elseif #found == M.MOST_ENTRIES then
      place:fail("the file has more than %d entries; split it", M.MOST_ENTRIES)
    else
      T.check(expect.entry, own.entry, place)
      own.entry.position = place:position()
      found[#found + 1] = own
    end
  end
end

---Raises a problem that names the line.
---@param bytes string
---@param title string  the file, for messages
---@return Reference[] references
---@return YamlNode? root
function M.parse(bytes, title)
  if #bytes > M.MOST_MIB << 20 then
    faults.raise(title, 1, "the file is larger than %d MiB; split it", M.MOST_MIB)
  end
  local root, found = yaml.parse(bytes, title), {}
  if root then
    read_list(root, {
      title = title,
      line = 1,
      entry = {} --[[@as any]],
      lines = {},
    }, found)
  end
  return found, root
end

return M
