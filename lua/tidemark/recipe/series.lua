-- A user's function sees a series as a list of numbers that also knows the key of each.
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

local MOST_KEYS_SHOWN = 4

---The rows are kept outside the series, so that it stays a plain list, as for `table.unpack`.
---@type table<number[], Metric[]>
local rows_of = setmetatable({}, { __mode = "k" })

---@param value any  of a key's part, or of a parameter
---@return string text  that is equal for 16 and "16", and for "64M" and its number of bytes
function M.comparable(value)
  local is_size = type(value) == "string" and value:find("^%d.*%a$")
  return text.canonical(is_size and units.size(value, 1) or value)
end

---@param key table<string, any>
---@param wanted table<string, any>  some of its parts; a size may be written as "64M"
---@return boolean
function M.has_parts(key, wanted)
  for name, value in pairs(wanted) do
    if key[name] == nil or M.comparable(value) ~= M.comparable(key[name]) then
      return false
    end
  end
  return true
end

---Indexes rows, for a caller that looks up many keys.
---@param rows Metric[]
---@return fun(wanted: table<string, any>): Metric[]  gives those whose key has these parts
function M.finder(rows)
  local indexes = {}
  return function(wanted)
    local names = tables.keys(wanted)
    local function text_of(key)
      local texts = {}
      for index, name in ipairs(names) do
        texts[index] = key[name] == nil and "-" or M.comparable(key[name])
      end
      return table.concat(texts)
    end
    local id = table.concat(names, "\0")
    if not indexes[id] then
      indexes[id] = {}
      for _, row in ipairs(rows) do
        local found = text_of(row.key)
        indexes[id][found] = tables.extend(indexes[id][found] or {}, { row })
      end
    end
    return indexes[id][text_of(wanted)] or {}
  end
end

---@param rows Metric[]
---@return string
function M.some_keys(rows)
  local shown = {}
  for index = 1, math.min(#rows, MOST_KEYS_SHOWN) do
    shown[index] = text.assignments(rows[index].key)
  end
  return table.concat(shown, ", ") .. (#rows > #shown and ", ..." or "")
end

local function at(series, wanted)
  local rows = rows_of[series]
  if not rows or type(wanted) ~= "table" then
    error("write series:at { size = 8 }, with a colon and a key", 2)
  end
  local found = tables.filter(rows, function(row)
    return M.has_parts(row.key, wanted)
  end)
  if #found ~= 1 then
    local complaint = "'%s' has %s with %s; its keys are %s"
    local count, keys = text.plural(#found, "value"), M.some_keys(#found > 0 and found or rows)
    error(complaint:format(rows[1].name, count, text.assignments(wanted), keys), 2)
  end
  return found[1].value
end

local function copy_of_key(row)
  return tables.merge(row.key)
end

local function new_series(rows)
  local members = { at = at }
  local function member(_, name)
    if name == "keys" and not members.keys then
      members.keys = tables.map(rows, copy_of_key)
    end
    return members[name]
  end
  local series = setmetatable(tables.map(rows, tables.field("value")), { __index = member })
  rows_of[series] = rows
  return series
end

---@param rows Metric[]  of one metric
---@return number|number[]|nil value  a series, unless there is one row and it has no key
function M.value_of(rows)
  if #rows > 1 or rows[1] and next(rows[1].key) then
    return new_series(rows)
  end
  return rows[1] and rows[1].value
end

---@param value any
---@return Metric[]? rows  if it is a series from `value_of`
function M.rows_of(value)
  return rows_of[value]
end

return M
