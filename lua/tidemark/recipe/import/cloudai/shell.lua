-- Reads the quotes and variables in CloudAI's values. Users write them because CloudAI pastes the
-- values into bash.
local fs = require "tidemark.util.fs"
local tables = require "tidemark.util.tables"
local writer = require "tidemark.recipe.lua.writer"

local M = {}

---@param written string
---@return boolean
local function has_code(written)
  return written:find("[$`]") ~= nil
end

---Fills in `$NAME` and `${NAME}` from the test's own variables, or else from the environment.
---@param node FileValue
---@param variables table<string, FileValue>
---@param written? string  a part of the node's text
---@return string
function M.expand(node, variables, written)
  written = (written or node:text()):gsub("%$([%a_][%w_]*)", "${%1}")
  if has_code((written:gsub("%${[%a_][%w_]*}", ""))) then
    node:fail("of the shell's code, only $NAME works here; write the value out")
  end
  return (
    written:gsub("%${([%a_][%w_]*)}", function(name)
      local own = variables[name]
      if own and own.kind == "list" then
        node:fail("$%s is swept, so it has no one value to put here", name)
      elseif own then
        return M.expand(own, tables.merge(variables, { [name] = false }))
      elseif name:find("^SLURM") or not os.getenv(name) then
        node:fail("$%s has no value before the job starts; write the value out", name)
      end
      return os.getenv(name)
    end)
  )
end

---As for CloudAI, a relative path starts in the current folder.
---@param written string
---@return string
function M.path(written)
  return (fs.user_path(written):gsub("/%./", "/"):gsub("/%./", "/"))
end

---A shell word is made of these pieces. Variables are filled in only in some of them.
local PIECES = {
  { pattern = "^'([^']*)'()" },
  { pattern = "^\\(.)()" },
  { pattern = '^"([^"]*)"()', expands = true },
  { pattern = "^([^%s'\"\\;|&<>]+)()", expands = true },
}

---@return string piece, integer after
local function piece_at(node, variables, written, at)
  for _, form in ipairs(PIECES) do
    local piece, after = written:match(form.pattern, at)
    if piece then
      return form.expands and M.expand(node, variables, piece) or piece, after
    end
  end
  return node:fail("expected plain words, but this has a lone %s", written:sub(at, at))
end

---Splits a text at the blanks that are outside quotes.
---@param node FileValue
---@param variables table<string, FileValue>
---@param written? string  in place of the node's text
---@return string[] words
function M.words(node, variables, written)
  written = written or node:text() or ""
  local words, at = {}, written:find("%S")
  while at do
    local pieces = {}
    while written:find("^%S", at) do
      pieces[#pieces + 1], at = piece_at(node, variables, written, at)
    end
    words[#words + 1], at = table.concat(pieces), written:find("%S", at)
  end
  return words
end

---Works like `words`, for words that go into a template and must mean only themselves there.
---@param node FileValue
---@param variables table<string, FileValue>
---@return string[]
function M.literal_words(node, variables)
  return tables.map(M.words(node, variables), writer.literal)
end

---Removes quotes around a whole value, since those are meant for the shell.
---@param written string
---@return string value, boolean is_code
function M.unquote(written)
  local inside = written:match("^'([^']*)'$")
  if inside then
    return inside, false
  end
  inside = written:match('^"([^"]*)"$') or written
  return inside, has_code(inside)
end

return M
