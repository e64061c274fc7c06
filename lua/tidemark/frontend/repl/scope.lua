-- Compiles typed entries so that they share their variables, top-level locals included.
local chunks = require "tidemark.recipe.lua.chunks"
local names = require "tidemark.recipe.lua.names"
local tables = require "tidemark.util.tables"

local M = {}

---@class interpreter.Scope
---@field globals table
---@field locals table<string, fun(): any>  each function has its variable as its only upvalue
local Scope = {}
Scope.__index = Scope

local STATEMENT_OPENERS = "break do for function goto if local repeat return while"

-- An assignment to one of these globals affects only later entries, since Tidemark needs them too.
local standard = tables.set(tables.keys(_G))

-- The wrapper's own code stays on the entry's first line, so that the lines keep their numbers.
local WRAPPER = "local %s = ...; return function(...) " .. chunks.NO_TAIL_CALL .. "%s\nend"

---@return interpreter.Scope
function M.new()
  local function assign(globals, name, value)
    if standard[name] then
      rawset(globals, name, value)
    else
      _G[name] = value
    end
  end
  local globals = setmetatable({}, { __index = _G, __newindex = assign })
  return setmetatable({ globals = globals, locals = {} }, Scope)
end

---Tries the text as an expression, then as statements.
---@param text string
---@param chunkname string
---@return string? statements, string? message
local function parse(text, chunkname)
  local expression, expression_error = load("return " .. text, chunkname, "t")
  if expression then
    return "return " .. text
  end
  local statements, statement_error = load(text, chunkname, "t")
  if statements then
    return text
  end
  local opener = text:match("^%s*(" .. names.PATTERN .. ")")
  local is_statement = opener and STATEMENT_OPENERS:find("%f[%w]" .. opener .. "%f[%W]")
  if is_statement or tostring(expression_error):find("<eof> expected", 1, true) then
    return nil, statement_error
  end
  return nil, expression_error
end

---Returns whether further lines could complete the text.
---@param text string
---@return boolean
function M.is_unfinished(text)
  local unfinished = false
  for _, opening in ipairs({ "return ", "" }) do
    -- The line break makes an unclosed quote an error now, and not one line later.
    local chunk, message = load(opening .. text .. "\n", "=entry", "t")
    if chunk then
      return false
    end
    unfinished = unfinished or tostring(message):find("<eof>$") ~= nil
  end
  return unfinished
end

---Returns every word that could be a variable, except `_`, which the prompt sets.
---@param text string
---@return string[]
local function words_of(text)
  local words, seen = {}, { _ = true, _ENV = true }
  for word in text:gmatch(names.PATTERN) do
    if names.is_name(word) and not seen[word] then
      words[#words + 1] = word
    end
    seen[word] = true
  end
  return words
end

---The statement closes over each word, and so lets Lua tell which of them are locals.
---@param words string[]
---@return string
local function keeping_statement(words)
  local fields = tables.map(words, function(word)
    return ("%s = function() return %s end"):format(word, word)
  end)
  return "\n;_keep_locals({ " .. table.concat(fields, ", ") .. " })"
end

---@param readers table<string, fun(): any>
function Scope:keep(readers)
  for name, read in pairs(readers) do
    local upvalue = debug.getupvalue(read, 1)
    if upvalue == name then
      self.locals[name] = read
    elseif upvalue == nil then
      -- The compiler has folded a <const> into the function.
      local constant = read()
      self.locals[name] = function()
        return constant
      end
    end
  end
end

---@param entry function
function Scope:share_locals(entry)
  for position = 1, debug.getinfo(entry, "u").nups do
    local read = self.locals[debug.getupvalue(entry, position)]
    if read then
      debug.upvaluejoin(entry, position, read, 1)
    end
  end
end

---@param text string
---@param chunkname string
---@return function? entry, string? message
function Scope:compile(text, chunkname)
  local statements, message = parse(text, chunkname)
  if not statements then
    return nil, message
  end
  local words = words_of(text)
  local declared = tables.filter(words, function(word)
    return self.locals[word]
  end)
  table.insert(declared, 1, "_keep_locals")
  local function wrap(body)
    return load(WRAPPER:format(table.concat(declared, ", "), body), chunkname, "t", self.globals)
  end
  -- Nothing can follow a `return`, so such an entry keeps no locals.
  local chunk = text:find("local", 1, true) and wrap(statements .. keeping_statement(words))
  if not chunk then
    chunk, message = wrap(statements)
  end
  if not chunk then
    return nil, message
  end
  local entry = chunk(function(readers)
    self:keep(readers)
  end)
  self:share_locals(entry)
  return entry
end

---Returns a table of the locals, with the globals behind its `__index`.
---@return table
function Scope:variables()
  local variables = {}
  for name, read in pairs(self.locals) do
    variables[name] = read()
  end
  return setmetatable(variables, { __index = self.globals })
end

return M
