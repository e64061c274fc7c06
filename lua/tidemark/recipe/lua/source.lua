-- Runs a file that a user wrote: a recipe or a site.
local chunks = require "tidemark.recipe.lua.chunks"
local core = require "tidemark.core"
local origin = require "tidemark.recipe.lua.origin"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

---These files are being run, each loaded by the one before it.
---@type string[]
local loading = {}

---This replaces `pairs`, whose order differs from process to process. A run needs the same recipe
---in each.
local function pairs_in_order(map)
  if type(map) ~= "table" then
    error(("bad argument #1 to 'pairs' (table expected, got %s)"):format(type(map)), 2)
  elseif rawget(debug.getmetatable(map) or {}, "__pairs") then
    return pairs(map)
  end
  local keys, index = tables.keys(map), 0
  return function()
    -- The loop's body may have removed keys.
    repeat
      index = index + 1
    until index > #keys or rawget(map, keys[index]) ~= nil
    return keys[index], rawget(map, keys[index])
  end
end

---Reading a global that was never set is nearly always a word that lacks its quotes.
local function find_global(_, name)
  if name == "tm" then
    return require "tidemark"
  elseif name == "pairs" then
    return pairs_in_order
  elseif _G[name] == nil then
    error(("unknown name '%s'; text needs quotes, as in \"%s\""):format(name, name), 2)
  end
  return _G[name]
end

local function explain_syntax(message)
  if message:find("invalid escape sequence") then
    return message .. "; write a regular expression between [[ and ]]"
  elseif message:find("near '<\\%d+>'") then
    return message .. "; retype curly quotes, long dashes and odd spaces as plain ones"
  elseif message:find("near 'repeat'$") then
    return message .. "; the field is called repeats"
  elseif message:find("'}' expected") then
    return message .. "; is a comma missing?"
  end
  return message
end

---Turns an error in the file into a Problem, while the stack still shows its line.
local function locate_error(raised, path)
  if problem.is(raised) or problem.is_interrupt(raised) then
    return raised
  end
  local message = tostring(problem.blame_user(raised))
  message = chunks.restore_path(message, { chunks.of_file(path) })
  if not message:find("^[^\n]-:%d+: ") then
    message = ("%s: %s"):format(origin.here():position() or path, message)
  end
  local _, located = pcall(problem.usage, "%s", message)
  return located
end

---@param text string
---@param path string  for messages
---@return any value  what the file returns
function M.evaluate(text, path)
  local name = "@" .. path
  chunks.remember(name, text)
  local code = chunks.NO_TAIL_CALL .. text:gsub("^#[^\n]*", "")
  local chunk, message = load(code, name, "t", setmetatable({}, { __index = find_global }))
  if not chunk then
    local complaint = chunks.restore_path(tostring(message), { chunks.of_file(path) })
    return problem.usage("%s", explain_syntax(complaint))
  end
  origin.file(path):refuse_repeated_keys()
  table.insert(loading, path)
  local ok, value = xpcall(chunk, function(raised)
    return locate_error(raised, path)
  end)
  table.remove(loading)
  if not ok then
    error(value, 0)
  end
  return value
end

---@return string? dir  of the file that is being run, if any is
function M.current_dir()
  local path = loading[#loading]
  return path and chunks.dir(chunks.of_file(path))
end

---@param path string  of a file that exists
---@return boolean
function M.is_loading(path)
  local real = core.system.realpath(path)
  return tables.any(loading, function(other)
    return core.system.realpath(other) == real
  end)
end

return M
