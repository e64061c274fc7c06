-- Finds JSON documents in output that has other lines too, such as a program's notices.
local json = require("tidemark.core").json
local tables = require "tidemark.util.tables"

local M = {}

M.FILTER = [=[ ^\s*+ (?: ["{}\]] | \[ \s* [{"\]]? ,? \s* $ | -?\d[\d.e+-]* ,? \s* $ ) ]=]

---A document starts at the left margin, and ends on that line or with a brace at the same margin.
local function split(lines)
  local pieces, open = {}, nil
  for _, line in ipairs(lines) do
    local margin = line.text:match("^( ?){")
    if margin and (not open or margin == open.margin) then
      open = { line = line, margin = margin }
      pieces[#pieces + 1] = open
    end
    if open then
      open[#open + 1] = line.text
      local is_one_line = #open == 1 and line.text:find("}%s*$")
      if is_one_line or line.text:find("^" .. open.margin .. "}") then
        open.is_closed = true
        open = nil
      end
    end
  end
  return pieces
end

---@class FoundDocument
---@field document table
---@field line Line  where it starts

---Calls `visit` with each document whose text has the `mark`, as a new table of the report.
---@param report Report
---@param lines Line[]
---@param mark string  a Lua pattern
---@param visit fun(report: Report, document: table, line: Line)
---@param choose? fun(report: Report, all: FoundDocument[]): FoundDocument[]  by default all
---@return boolean found
function M.each(report, lines, mark, visit, choose)
  local found, has_unclosed, whole = false, false, {}
  for _, piece in ipairs(split(lines)) do
    local content = table.concat(piece, "\n")
    if content:find(mark) then
      found = true
      local document, message = json.decode_output(content)
      if document then
        whole[#whole + 1] = { document = document, line = piece.line }
      else
        report:fail(piece.line, "the JSON that starts here is cut off or damaged (%s)", message)
      end
    elseif not piece.is_closed then
      has_unclosed = true
    end
  end
  for _, chosen in ipairs(choose and choose(report, whole) or whole) do
    report:begin_table()
    visit(report, chosen.document, chosen.line)
  end
  if found and has_unclosed then
    report:fail_cut("a JSON document is not closed")
  end
  return found
end

---@param value any
---@param ... string
---@return any member  nil if anything on the way is not an object
function M.dig(value, ...)
  for _, name in ipairs({ ... }) do
    if type(value) ~= "table" then
      return nil
    end
    value = value[name]
  end
  return value
end

---@param value any
---@return any[] items  of an array, without its nulls; none if the value is no array
function M.items(value)
  return tables.filter(type(value) == "table" and value or {}, function(item)
    return item ~= json.null
  end)
end

return M
