-- A marker says how a table in a recipe is meant: as an axis, as one value, or as a secret.
local origin = require "tidemark.recipe.lua.origin"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

local Axis = { __name = "tm.axis" }
local Value = { __name = "tm.value" }
local Secret = { __name = "tm.secret" }
local KINDS = { [Axis] = "axis", [Value] = "value", [Secret] = "secret" }

local LONGEST_RANGE = 10000000

local function misuse(name, message)
  origin.here():fail("%s: %s", name, message)
end

---@param value any
---@return "axis"|"value"|"secret"|nil
function M.kind(value)
  return KINDS[getmetatable(value)]
end

---@param list any[]
---@return any[]
function M.axis(list)
  if not tables.is_list(list) then
    misuse("tm.axis", "expects a list with no nil in it, as in tm.axis { 1, 2 }")
  end
  return setmetatable(tables.merge(list), Axis)
end

---@param list any[]
---@return any[]
function M.value(list)
  if type(list) ~= "table" then
    misuse("tm.value", "expects a list, as in tm.value { 1, 2 }")
  end
  return setmetatable(tables.merge(list), Value)
end

---@param name string  of a variable in the environment that starts the run
---@return { variable: string }
function M.secret(name)
  if type(name) ~= "string" or not name:find("^[%a_][%w_]*$") then
    misuse("tm.secret", 'expects the name of a variable, as in tm.secret "HF_TOKEN"')
  end
  return setmetatable({ variable = name }, Secret)
end

---Rounds away the error of floating point, so that 0.1 + 2 * 0.1 is 0.3.
---@param values number[]
---@param magnitude number
local function round_all(values, magnitude)
  local decimals = magnitude > 0 and 14 - math.floor(math.log(magnitude, 10)) or -1
  if decimals < 0 or decimals > 99 then
    return
  end
  local format, scale = "%." .. decimals .. "f", decimals <= 22 and tonumber("1e" .. decimals) or 0
  for index, value in ipairs(values) do
    -- Where both numbers are exact and no tie is near, a division gives what printing would.
    local scaled = value * scale
    local whole = (scaled + 0.5) // 1
    local is_clear = whole ~= 0 and scaled - whole < 0.25 and whole - scaled < 0.25
    values[index] = is_clear and whole / scale or tonumber(format:format(value))
  end
end

---@param first number
---@param last number  included
---@param step? number
---@return number[]
function M.range(first, last, step)
  step = step or 1
  if not (text.is_finite(first) and text.is_finite(last) and text.is_finite(step)) or step == 0 then
    misuse("tm.range", "expects a first and a last number, and perhaps a step that is not 0")
  end
  -- The tolerance keeps 0.3 in tm.range(0.1, 0.3, 0.1).
  local steps = math.floor((last - first) / step + 1e-9)
  if (last + 0.0 - first) // step > LONGEST_RANGE then
    misuse("tm.range", ("more than %d values"):format(LONGEST_RANGE))
  end
  local values = {}
  for index = 0, steps do
    values[index + 1] = first + index * step
  end
  if math.type(first + step) == "float" then
    round_all(values, math.abs(first) + math.abs(last))
  end
  return setmetatable(values, Axis)
end

local function whole_size(value)
  if type(value) == "number" then
    return math.tointeger(value)
  elseif type(value) == "string" then
    return (units.size(value, 1))
  end
end

---The values are numbers, or sizes if either bound is a size such as "4K".
---@param first integer|string
---@param last integer|string  included if a doubling reaches it
---@return (integer|string)[]
function M.doubling(first, last)
  local from, to = whole_size(first), whole_size(last)
  if not from or not to or from < 1 then
    misuse("tm.doubling", 'expects two whole numbers above 0, or sizes such as "4K" and "64M"')
  end
  local as_sizes = type(first) == "string" or type(last) == "string"
  local values = {}
  while from and from > 0 and from <= to do
    values[#values + 1] = as_sizes and units.format_size(from) or from
    from = from * 2
  end
  return setmetatable(values, Axis)
end

return M
