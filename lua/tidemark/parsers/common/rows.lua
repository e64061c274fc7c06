-- Reads the rows of a table of numbers, between which other programs may have printed lines.
local scan = require("tidemark.core").scan

local M = {}

---Whether a line is meant as a row of numbers. "2 processes were killed" is not.
---@param line Line
---@param header Line  of the table, which is printed by one rank
---@return boolean
function M.is_numeric(line, header)
  local rest = line.rank == header.rank and line.text:match("^%s*[%d.]+(.*)")
  if not rest then
    return false
  elseif rest == "" then
    return line.is_cut
  end
  return (rest:find("^%s+%-?%d") or rest:find("^%s%s%s") or rest:find("^%s+$")) ~= nil
end

---A row that does not fit its header fails the report, since skipping it would lose a result.
---@param report Report
---@param names string[]
---@param line Line
---@param text? string  in place of the line's own
---@return table<string, any>? cells
function M.cells(report, names, line, text)
  local cells = scan.row(names, text or line.text)
  if line.is_cut then
    report:fail_on(line, "the file stops within this row, before the end of the line")
    return nil
  elseif not cells then
    report:fail_on(line, ("this row does not fit the %d columns of its header"):format(#names))
  end
  return cells
end

return M
