-- Reads the entries of a recipe's `parse`, each of which names a parser, its file and its options.
local render = require "tidemark.recipe.render"
local tables = require "tidemark.util.tables"

local M = {}

---@class ParseEntry
---@field format? string|function
---@field file? string
---@field prefix? string
---@field model? string
---@field division? string

---These fields of an entry may be templates.
M.SETTINGS = { "file", "model", "division" }

---The parsers are loaded late, since most recipes use none.
local function parsers()
  return require "tidemark.parsers"
end

---@param parse any  the field, in any of its forms
---@return ParseEntry[] copies
function M.list(parse)
  return tables.map(tables.is_list(parse) and parse or { parse }, function(entry)
    return type(entry) == "table" and tables.merge(entry) or { format = entry }
  end)
end

---@param index integer  of the entry
---@param field string
---@return string name  under which a point keeps the text of that template
function M.setting_name(index, field)
  return ("parse[%d].%s"):format(index, field)
end

---@param entry ParseEntry
---@param index integer
---@param texts? table<string, string>  of a point's templates
---@return ParseEntry entry  in which an empty text is no setting, and `file` is always there
function M.for_point(entry, index, texts)
  local filled = tables.merge(entry)
  for _, field in ipairs(M.SETTINGS) do
    local written = texts and texts[M.setting_name(index, field)] or entry[field]
    filled[field] = written ~= "" and written or nil
  end
  local parser = type(entry.format) == "string" and parsers().get(entry.format --[[@as string]])
  filled.file = filled.file or parser and parser.file or "stdout"
  return filled
end

---@param entry ParseEntry
---@return ParseOptions
function M.options_of(entry)
  return { model = entry.model, division = entry.division }
end

---A misspelt model must show before the job runs. Templates are checked once they are filled in.
---@param entry ParseEntry
---@param place Place
function M.check(entry, place)
  local options = M.options_of(entry)
  if next(options) and type(entry.format) == "function" then
    place:fail("model and division are for the parser loadgen; a function can read them from p")
  elseif next(options) and not render.varies(options) then
    local objection = parsers().object_to(entry.format --[[@as string]], options)
    if objection then
      place:fail("%s", objection)
    end
  end
  if render.varies(entry.prefix) then
    place:at("prefix"):fail("a prefix is plain text, so that a metric has one name at all points")
  end
end

return M
