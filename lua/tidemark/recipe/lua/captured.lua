-- Describes the locals, globals and helpers in other files that a recipe's judging functions use.
-- A later process loads the recipe again, and must notice if it would judge by other values.
local chunks = require "tidemark.recipe.lua.chunks"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local JUDGING_FIELDS = { "check", "expect", "metrics", "parse", "unranked" }

local IS_SCALAR = tables.set({ "string", "number", "boolean" })

---@class CaptureWalk
---@field seen table<any, true>
---@field libraries? table<any, true>  found only when they are needed, which is seldom
---@field frozen? string  the chunk whose text the run keeps
---@field found string[]

---These tables are skipped, since they change with a release or a process, and not with a recipe.
---@return table<any, true>
local function libraries()
  local found = { [_G] = true, [package] = true, [package.loaded] = true }
  for name, module in pairs(package.loaded) do
    if name == "tidemark" or tostring(name):find("^tidemark%.") then
      found[module] = true
    end
  end
  return found
end

---@param info debuginfo
---@return string
local function code_of(info)
  local path = info.source:match("^@(.*)")
  local lines = text.lines(path and chunks.text(chunks.of_file(path)) or "")
  return table.concat(lines, "\n", info.linedefined, math.min(info.lastlinedefined, #lines))
end

---@param holder table|function
---@return table contents  a function's are its upvalues, and the globals that its code names
local function contents_of(holder)
  if type(holder) == "table" then
    local fields = {}
    for key, value in next, holder do
      if IS_SCALAR[type(key)] then
        fields[text.canonical(key)] = value
      end
    end
    return fields
  end
  local upvalues = {}
  for index = 1, debug.getinfo(holder, "u").nups do
    local name, value = debug.getupvalue(holder, index)
    upvalues[name] = value
  end
  local globals = upvalues._ENV
  upvalues._ENV = nil
  if type(globals) == "table" and globals ~= _G then
    for word in code_of(debug.getinfo(holder, "S")):gmatch("[%a_][%w_]*") do
      if upvalues[word] == nil then
        upvalues[word] = rawget(globals, word)
      end
    end
  end
  return upvalues
end

---@param walk CaptureWalk
---@param value any
---@param name string
---@param is_captured boolean  and not a field of the recipe, which its digest covers
local function visit(walk, value, name, is_captured)
  if IS_SCALAR[type(value)] then
    walk.found[#walk.found + 1] = is_captured and name .. "=" .. text.canonical(value) or nil
    return
  elseif walk.seen[value] or type(value) ~= "table" and type(value) ~= "function" then
    return
  end
  walk.libraries = walk.libraries or is_captured and libraries() or nil
  if is_captured and walk.libraries[value] then
    return
  end
  walk.seen[value] = true
  local info = type(value) == "function" and debug.getinfo(value, "S")
  local is_own = info and problem.is_own_code(info.source)
  if info and info.what == "C" then
    return
  elseif info and info.what == "Lua" and not is_own and info.source ~= walk.frozen then
    table.insert(walk.found, code_of(info))
  end
  for key, item in tables.sorted_pairs(contents_of(value)) do
    -- Tidemark's own functions capture nothing of the user's but functions, such as a `check`.
    if not is_own or type(item) == "function" then
      visit(walk, item, key, is_captured or info ~= false)
    end
  end
end

---@param value any  that the schema accepts, and so without cycles
---@return boolean
local function holds_function(value)
  if type(value) == "table" then
    for _, item in next, value do
      if holds_function(item) then
        return true
      end
    end
  end
  return type(value) == "function"
end

---@param fields table  of a recipe
---@param frozen? string  the name of the chunk whose text the run keeps
---@return string description  empty if they took nothing
function M.describe(fields, frozen)
  local walk = { seen = {}, frozen = frozen, found = {} }
  for _, name in ipairs(JUDGING_FIELDS) do
    if holds_function(fields[name]) then
      visit(walk, fields[name], name, false)
    end
  end
  visit(walk, fields.search and fields.search.reward, "reward", false)
  return table.concat(walk.found, "\n")
end

return M
