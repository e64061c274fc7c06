-- Reads the lines of a file that match a parser's filter.
local scan = require("tidemark.core").scan
local size_limits = require "tidemark.util.size_limits"
local tables = require "tidemark.util.tables"

local M = {}

---@alias Line core.LogLine

-- Longer lines are cut, since no table has such rows and a Lua pattern can take quadratic time.
local LONGEST_LINE = 2048

local filters = {}

local function shorten(line)
  if #line.text > LONGEST_LINE then
    line.text = line.text:sub(1, utf8.offset(line.text, 0, LONGEST_LINE) - 1) .. " ..."
  end
end

---Groups the lines by rank, keeping each rank's order, since ranks that print at once are mixed.
local function by_rank(lines)
  local ranks = tables.group(lines, function(line)
    return line.rank or "none"
  end)
  local grouped = {}
  for _, of_rank in ipairs(ranks) do
    tables.extend(grouped, of_rank)
  end
  return grouped
end

---Visits the lines in the order of the file, and keeps none of them.
---@param report Report  its messages are about this file from now on
---@param path string
---@param filter string  PCRE2, in which blanks and line ends are only layout
---@param visit fun(line: Line)
---@return boolean is_readable  if not, the report says why
function M.each(report, path, filter, visit)
  report:enter(path)
  filters[filter] = filters[filter] or assert(scan.compile("(?x)" .. filter))
  local log <close>, message, code = scan.log(path, filters[filter], size_limits.of(path))
  while log do
    local line
    line, message, code = log:read()
    if not line then
      break
    end
    if not report.parser.has_long_lines then
      shorten(line)
    end
    visit(line)
  end
  if message then
    report:refuse(message, code)
  end
  return not message
end

---@param report Report  as for `each`
---@param path string
---@param filter string
---@return Line[]? lines  nil if the file cannot be read, which the report then says
function M.read(report, path, filter)
  local lines = {}
  local is_readable = M.each(report, path, filter, function(line)
    lines[#lines + 1] = line
  end)
  return is_readable and by_rank(lines) or nil
end

return M
