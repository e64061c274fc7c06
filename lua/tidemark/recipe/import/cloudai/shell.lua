-- CloudAI pastes its files' text into bash, so users write quotes and variables there.
local fs = require "tidemark.util.fs"
local tables = require "tidemark.util.tables"
local writer = require "tidemark.recipe.lua.writer"

local M = {}

---@param written string
---@return boolean
local function has_code(written)
  return written:find("[$`]") ~= nil
end

---Fills `$NAME` and `${NAME}` in from the test's own variables, or else from this shell's.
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

---Splits at blanks outside quotes.
---@param node FileValue
---@param variables table<string, FileValue>
---@param written? string  in place of the node's text
---@return string[] words
function M.words(node, variables, written)
  written = written or node:text() or ""
  local words, word, at = {}, nil, 1
  while at <= #written do
    local piece, after = written:match("^'([^']*)'()", at)
    if not piece then
      piece, after = written:match("^\\(.)()", at)
    end
    if not piece then
      piece, after = written:match('^"([^"]*)"()', at)
      if not piece then
        piece, after = written:match("^([^%s'\"\\;|&<>]+)()", at)
      end
      piece = piece and M.expand(node, variables, piece)
    end
    if piece then
      word, at = (word or "") .. piece, after
    elseif written:find("^%s", at) then
      words[#words + 1] = word
      word, at = nil, at + 1
    else
      node:fail("expected plain words, but this has a lone %s", written:sub(at, at))
    end
  end
  words[#words + 1] = word
  return words
end

---The words of `extra_srun_args` and its like, for a field that is a template.
---@param node FileValue
---@param variables table<string, FileValue>
---@param written? string
---@return string[]
function M.literal_words(node, variables, written)
  return tables.map(M.words(node, variables, written), writer.literal)
end

---Quotes around all of a value are for the shell.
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
