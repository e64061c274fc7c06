-- OSCAR's config.yaml: its sections, and the values in them with their lines.
local core = require "tidemark.core"
local faults = require "tidemark.util.formats.fault"
local fs = require "tidemark.util.fs"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local yaml = require "tidemark.util.formats.yaml"

local M = {}

local TOP_KEYS = { "destination", "num_runs", "arch", "model" }

---@class OscarConfig
---@field path string
---@field warnings string[]
---@field runs integer
---@field destination? string
---@field sections table<"arch"|"model", YamlEntry[]>
local Config = {}
Config.__index = Config

---@param key string
---@return string key  as OSCAR spells it
function M.normal_key(key)
  return (text.trim(key):lower():gsub("[%s-]", "_"))
end

---@param entry { key: string, line: integer }
---@param message string
function Config:fail(entry, message)
  faults.raise(self.path, entry.line, "%s: %s", text.printable(entry.key), message)
end

---@param entry { line: integer }
---@return string
function Config:position(entry)
  return ("%s:%d"):format(self.path, entry.line)
end

---@param entry { key: string, line: integer }
---@param message string
function Config:warn(entry, message)
  local warning = ("%s: %s %s"):format(self:position(entry), text.printable(entry.key), message)
  if not tables.set(self.warnings)[warning] then
    table.insert(self.warnings, warning)
  end
end

---Word processors bend quotes, and YAML then takes them for a part of the value.
local function without_bent_quotes(written)
  return written:match("^“(.*)”$") or written:match("^‘(.*)’$") or written
end

---As it was typed, so that the account 007 and the time 01:00:00 stay what they are.
---@param entry YamlEntry
---@return string? text  nil if it is empty
function Config:text(entry)
  if entry.value.kind ~= "scalar" then
    self:fail(entry, "expected one value, not a " .. entry.value.kind)
  end
  local written = without_bent_quotes(text.trim(entry.value.text))
  return written ~= "" and not yaml.is_null(entry.value) and written or nil
end

---@param entry YamlEntry
---@return string|number|boolean|nil value  a number only if that loses nothing of its text
function Config:value(entry)
  local written = self:text(entry)
  local value = written and yaml.value(entry.value)
  local number = written and core.scan.number(written)
  if type(value) == "boolean" then
    return value
  end
  return number and text.scalar(number) == written and number or written
end

---@param entry YamlEntry
---@return string? path  absolute, from the folder of the file; an image's address stays as it is
function Config:path_in(entry)
  local written = self:text(entry)
  if not written or written:find("^%a[%w+.-]*://") then
    return written
  elseif written:find("%$[%a_{]") then
    self:fail(entry, "variables are not filled in; write the path out")
  elseif written == "~" or written:find("^~/") then
    return (os.getenv("HOME") or "~") .. written:sub(2)
  end
  local folder = fs.dirname(self.path)
  return fs.absolute(written, core.system.realpath(folder) or fs.absolute(folder))
end

---@param entry YamlEntry
---@return YamlEntry[]
function Config:entries(entry)
  if entry.value.kind ~= "map" and not yaml.is_null(entry.value) then
    self:fail(entry, "expected keys below it, indented, as key: value")
  end
  return entry.value.entries or {}
end

---Keys that YAML tells apart may still be one here, such as `Time` and `time`.
---@param entries YamlEntry[]
---@param name_of fun(entry: YamlEntry): string
---@return table<string, YamlEntry>
function Config:by_name(entries, name_of)
  local by_name = {}
  for _, entry in ipairs(entries) do
    local name = name_of(entry)
    if by_name[name] then
      self:fail(entry, ("line %d says the same; keep one"):format(by_name[name].line))
    end
    by_name[name] = entry
  end
  return by_name
end

---@param section "arch"|"model"
---@param name string  from the table
---@return YamlEntry? entry, string? message
function Config:find(section, name)
  local entries = self.sections[section]
  local alike = tables.filter(entries, function(entry)
    return entry.key:lower() == name:lower()
  end)
  for _, entry in ipairs(alike) do
    if entry.key == name or #alike == 1 then
      return entry
    end
  end
  local choices = table.concat(tables.map(entries, tables.field("key")), ", ")
  local message = ("unknown %s '%s'; %s has: %s"):format(section:upper(), name, self.path, choices)
  return nil, text.printable(message)
end

local function check_other_key(config, entry)
  local advice = text.suggest(entry.key, TOP_KEYS)
  if entry.value.anchor then
    return
  elseif advice:find("^did you mean") then
    config:fail(entry, "unknown key; " .. advice)
  end
  config:warn(entry, "has no effect here; " .. advice)
end

local function read_runs(config, entry)
  local written = entry and config:text(entry) or "1"
  local runs = math.tointeger(core.scan.number(written))
  if not runs or runs < 1 then
    config:fail(entry, ("expected a whole number from 1 up, got '%s'"):format(written))
  end
  return runs
end

---@param bytes string
---@param path string
---@param warnings string[]  gains the file's
---@return OscarConfig
function M.read(bytes, path, warnings)
  local config = setmetatable({ path = path, warnings = warnings, sections = {} }, Config)
  local root = yaml.parse(bytes, path)
  local entries = root and root.entries or {}
  local top = config:by_name(entries, function(entry)
    return M.normal_key(entry.key)
  end)
  for _, entry in ipairs(entries) do
    if not tables.set(TOP_KEYS)[M.normal_key(entry.key)] then
      check_other_key(config, entry)
    end
  end
  for _, section in ipairs({ "arch", "model" }) do
    config.sections[section] = top[section] and config:entries(top[section]) or {}
    if #config.sections[section] == 0 then
      local line = top[section] and top[section].line or 1
      faults.raise(path, line, "expected '%s:', with a section below it for each one", section)
    end
  end
  config.runs = read_runs(config, top.num_runs)
  config.destination = top.destination and config:path_in(top.destination)
  return config
end

return M
