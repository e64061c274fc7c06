-- Completes names. It reads tables raw and follows only __index tables, so it runs no user code.
local names = require "tidemark.recipe.lua.names"

local M = {}

---Returns the tables in which indexing the value would look, nearest first.
---@param value any
---@return table[]
local function lookup_chain(value)
  local chain, seen = {}, {}
  repeat
    if type(value) == "table" then
      chain[#chain + 1] = value
      seen[value] = true
    end
    local metatable = debug.getmetatable(value)
    -- Results make some fields on demand, so their `__index` is a function.
    local complete = metatable and rawget(metatable, "__complete")
    if complete then
      complete(value)
    end
    value = metatable and rawget(metatable, complete and "__metatable" or "__index")
  until type(value) ~= "table" or seen[value]
  return chain
end

---@param value any
---@param key any
---@return any
local function index(value, key)
  for _, holder in ipairs(lookup_chain(value)) do
    if rawget(holder, key) ~= nil then
      return rawget(holder, key)
    end
  end
  return nil
end

---Returns the value of the path, such as `runs[2].plan`, with which the text ends.
---@param variables table
---@param text string
---@return any
local function resolve(variables, text)
  local before, position = text:match("^(.*)%[(%d+)%]$")
  if before then
    return index(resolve(variables, before), tonumber(position))
  end
  local name
  before, name = text:match("^(.-)([%w_]*)$")
  if before:find("%f[.]%.$") then
    return index(resolve(variables, before:sub(1, -2)), name)
  end
  return index(variables, name)
end

---@param owner any
---@param prefix string
---@param methods_only boolean
---@return string[]
local function matching_keys(owner, prefix, methods_only)
  local keys, seen = {}, {}
  for _, holder in ipairs(lookup_chain(owner)) do
    for key, value in next, holder do
      if names.is_name(key) and not seen[key] and key:sub(1, #prefix) == prefix then
        local is_hidden = prefix == "" and key:find("^_")
        if not is_hidden and (not methods_only or type(value) == "function") then
          keys[#keys + 1] = key
        end
        seen[key] = true
      end
    end
  end
  table.sort(keys)
  return keys
end

---@param words string[]
---@return string
local function common_prefix(words)
  local prefix = words[1]
  for _, word in ipairs(words) do
    while word:sub(1, #prefix) ~= prefix do
      prefix = prefix:sub(1, -2)
    end
  end
  return prefix
end

---@param variables table
---@param word string  such as `tm.ru` or `r:res`
---@return string? replacement, string[]? choices  no choices if one name fits
function M.complete(variables, word)
  if word == "" then
    -- Pasted code may be indented with tabs.
    return "\t", {}
  end
  local before, prefix = word:match("^(.-)([%w_]*)$")
  local separator = before:match("%f[.:][.:]$")
  local owner = variables
  if separator then
    owner = resolve(variables, before:sub(1, -2))
  end
  local keys = matching_keys(owner, prefix, separator == ":")
  if #keys == 0 then
    return nil
  end
  return before .. common_prefix(keys), #keys > 1 and keys or {}
end

return M
