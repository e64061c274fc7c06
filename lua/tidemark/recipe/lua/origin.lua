-- A place is where a value was written. With it, an error can name the file, line and field.
local chunks = require "tidemark.recipe.lua.chunks"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Place
---@field chunks Chunk[]  those that contributed, newest first
---@field label? string  in place of a file, such as "--set"
---@field parent? Place
---@field key? any  in the parent
---@field children? table<any, Place>  kept, since each point of a plan asks for the same ones
---@field template_file? string  where the template is, if not in the recipe
local Place = {}
Place.__index = Place

---Returns the place of the user's code that is calling Tidemark now.
---@return Place
function M.here()
  return setmetatable({ chunks = { chunks.calling() } }, Place)
end

---@param path string  of a file that has been run
---@return Place
function M.file(path)
  return setmetatable({ chunks = { chunks.of_file(path) } }, Place)
end

---@param label string  a flag or a function's name
---@return Place
function M.named(label)
  return setmetatable({ chunks = {}, label = label }, Place)
end

---Returns this place with the changes that the calling code makes through `with`.
---@param changes table
---@return Place
function Place:amended(changes)
  local chunk = chunks.calling() or { name = "=(with)" }
  chunk.changes = changes
  return setmetatable({ chunks = tables.extend({ chunk }, self.chunks) }, Place)
end

---@param key any
---@return Place
function Place:at(key)
  self.children = self.children or {}
  local child = self.children[key]
  if not child then
    child = { chunks = self.chunks, label = self.label, parent = self, key = key }
    self.children[key] = setmetatable(child, Place)
  end
  return child
end

---Returns this place for a field whose template is read from a file.
---@param path string
---@return Place
function Place:with_template_file(path)
  return setmetatable(tables.merge(self, { template_file = path }), Place)
end

---@param other Place
---@return boolean same  whether both are in one recipe, or one site
function Place:shares_root(other)
  return self.chunks == other.chunks
end

---@return boolean is_flag  the value was typed on the command line, as with `--set`
function Place:is_flag()
  return self.label ~= nil and self.label:find("^%-%-%l+$") ~= nil
end

local function path_of(place)
  local path = {}
  while place.parent do
    table.insert(path, 1, place.key)
    place = place.parent
  end
  return path
end

local function wrote(chunk, field, key)
  if not chunk.changes or field == nil then
    return true
  end
  local value = chunk.changes[field]
  if type(value) == "table" and key ~= nil then
    return value[key] ~= nil
  end
  return value ~= nil
end

---@return Chunk? chunk  the last to have written this field
local function author(place)
  local path = path_of(place)
  for _, chunk in ipairs(place.chunks) do
    if wrote(chunk, path[1], path[2]) then
      return chunk
    end
  end
end

---@param fields string[]
---@return boolean is_older  `with` has changed one of those fields since this one was written
function Place:is_older_than(fields)
  local own = author(self)
  for _, chunk in ipairs(self.chunks) do
    for _, field in ipairs(fields) do
      if chunk == own or wrote(chunk, field) then
        return chunk ~= own
      end
    end
  end
  return false
end

---Returns the folder of the file that wrote this field, where its relative paths start.
---@return string
function Place:dir()
  return chunks.dir(author(self) or { name = "=typed" })
end

local function spell(path)
  local spelled = ""
  for _, key in ipairs(path) do
    if type(key) ~= "string" then
      spelled = ("%s[%s]"):format(spelled, key)
    elseif key:find("^[%a_][%w_]*$") then
      spelled = spelled .. "." .. key
    else
      spelled = ('%s["%s"]'):format(spelled, text.printable(key))
    end
  end
  return (spelled:gsub("^%.", ""))
end

---@param needle? string  text on the line that is meant, where a field has several
---@return string? position  such as "stream.lua:12"
function Place:position(needle)
  local chunk = author(self)
  if not chunk then
    return self.label
  end
  local first, last = chunks.outline(chunk):find(path_of(self), chunk.line)
  local line = needle
    and (chunks.line_with(chunk, needle, first, last) or chunks.line_with(chunk, needle))
  line = line or first or chunk.line or chunks.line_with(chunk, "return ") or 1
  return chunks.position(chunk, line)
end

local function placed(place, position, message)
  if place.parent then
    message = spell(path_of(place)) .. ": " .. message
  end
  return position and position .. ": " .. message or message
end

local function raise(place, position, message)
  problem.raise("EUSAGE", placed(place, position, message), place)
end

---The warnings for the plan that is being made. A workload's functions are given only a point, so
---they cannot reach the plan in any other way.
---@type string[]?
local warnings

---@param notes string[]  gains each warning once, until the returned value is closed
---@return table closer
function M.collect_warnings(notes)
  local outer = warnings
  warnings = notes
  return setmetatable({}, {
    __close = function()
      warnings = outer
    end,
  })
end

---@param format string
---@param ... any
function Place:warn(format, ...)
  local warning = text.printable(placed(self, self:position(), format:format(...)))
  if warnings and not tables.set(warnings)[warning] then
    warnings[#warnings + 1] = warning
  end
end

---@param format string
---@param ... any
function Place:fail(format, ...)
  raise(self, self:position(), format:format(...))
end

---Works like `fail`, for a line of the template that stands here.
---@param template string
---@param line integer
---@param message string
function Place:fail_in(template, line, message)
  if self.template_file then
    raise(self, ("%s:%d"):format(self.template_file, line), message)
  end
  local needle = text.trim(text.lines(template)[line] or template)
  raise(self, self:position(needle), message)
end

---Works like assert, for parsers that return `nil, message`.
---@generic T
---@param value T?
---@param message? string
---@return T
function Place:check(value, message)
  if value == nil then
    self:fail("%s", message)
  end
  return value
end

---A repeated key is refused, since Lua would keep the last value and say nothing.
function Place:refuse_repeated_keys()
  local chunk = self.chunks[1]
  if not chunk then
    return
  end
  local key, line, earlier_line = chunks.outline(chunk):repeated_key(chunk.line)
  if key then
    local message = "%s:%d: '%s' is given twice in one table, first on line %d; keep one"
    problem.usage(message, chunks.title(chunk), line, key, earlier_line)
  end
end

local function finish_call(place, ok, ...)
  if ok then
    return ...
  end
  local raised = ...
  if problem.is(raised) or problem.is_interrupt(raised) then
    error(raised, 0)
  end
  local message = chunks.restore_path(tostring(raised), place.chunks)
  if message:find("^[^\n]-:%d+: ") then
    problem.usage("%s", message)
  end
  place:fail("%s", message)
end

---Calls a function that the user wrote here. Its errors are bad input, not Tidemark's faults.
---@param action function
---@param ... any
---@return any ...
function Place:call(action, ...)
  return finish_call(self, xpcall(action, problem.blame_user, ...))
end

---@class Setting  a value together with where it was written
---@field value any
---@field place Place

---Lays the fields of `map` over `settings`.
---@param settings table<string, Setting>
---@param map table?
---@param place Place  of the map
---@return table<string, Setting> settings
function M.overlay(settings, map, place)
  for name, value in pairs(map or {}) do
    settings[name] = { value = value, place = place:at(name) }
  end
  return settings
end

return M
