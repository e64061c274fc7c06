-- Finds numbers in JSON output by a path such as jobs[0].read.bw, runs[*].time or ["a.b"].
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"

local M = {}

local EVERY = {}

local function every()
  return EVERY
end

local STEPS = {
  { pattern = '^%["([^"]*)"%]()', convert = tostring },
  { pattern = "^%[(%-?%d+)%]()", convert = tonumber },
  { pattern = "^%[(%*)%]()", convert = every },
  { pattern = "^%.([^.%[%]]+)()", convert = tostring },
}

---@return any step, string? rest
local function first_step(path)
  for _, kind in ipairs(STEPS) do
    local written, after = path:match(kind.pattern)
    if written then
      return kind.convert(written), path:sub(after)
    end
  end
end

---@param path string
---@return any[]? steps, string? message
function M.parse(path)
  local rest = path:gsub("^%$", ""):gsub("^[^.%[]", ".%0")
  local steps = {}
  while rest ~= "" do
    local step, after = first_step(rest)
    if not after then
      return nil, ("cannot read the path at '%s'; write it like jobs[0].read.bw"):format(rest)
    end
    steps[#steps + 1], rest = step, after
  end
  return steps
end

---Indexes count from 0, or back from -1; `jobs.0` is `jobs[0]` unless "0" is a key.
local function child_of(value, step)
  if type(step) == "string" and value[step] ~= nil then
    return value[step]
  end
  local index = math.tointeger(tonumber(step))
  if index then
    return value[index < 0 and #value + index + 1 or index + 1]
  end
end

local function follow(value, steps, depth, found, repeated)
  local step = steps[depth]
  if step == nil then
    found[#found + 1] = value
  elseif type(value) ~= "table" then
    return
  elseif step == EVERY then
    found.repeated = found.repeated or tables.keys(repeated[value] or {})[1]
    for _, item in tables.sorted_pairs(value) do
      follow(item, steps, depth + 1, found, repeated)
    end
  else
    found.repeated = found.repeated or repeated[value] and repeated[value][step] and step
    follow(child_of(value, step), steps, depth + 1, found, repeated)
  end
end

---These are numbers, where they are numbers or spell one. They need not be finite.
---@class JsonValues: { [integer]: any }
---@field repeated? string  a name on the way that its object has twice, of which the last counts

---The output may be one document, or several with other lines between them.
---@param content string
---@param steps any[]
---@param notation? core.Notation  of the numbers that are given as strings
---@return JsonValues? values
---@return string? message
---@return true? has_none  there is no JSON at all
function M.find(content, steps, notation)
  local repeated = {}
  local documents = core.json.documents(core.scan.without_escapes(content), repeated)
  if not documents then
    return nil, "holds JSON that is cut short or damaged"
  elseif #documents == 0 then
    return nil, "holds no JSON", true
  end
  local found = {}
  for _, document in ipairs(documents) do
    follow(document, steps, 1, found, repeated)
  end
  for index, value in ipairs(found) do
    if type(value) == "string" then
      found[index] = core.scan.number(value, notation or "default") or value
    end
  end
  return found
end

return M
