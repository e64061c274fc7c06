-- Reports a mistake in a YAML or CSV file, with the file's name and the line.
local problem = require "tidemark.util.problem"

local M = {}

---@param title? string  the file; text that came from none has only lines
---@param line integer
---@param format string
---@param ... any
function M.raise(title, line, format, ...)
  local place = title and ("%s:%d"):format(title, line) or ("line %d"):format(line)
  problem.usage("%s: %s", place, format:format(...))
end

---Wraps a reader for `tm`, so that bad text returns `nil, message` and does not raise.
---@param read fun(bytes: string): any
---@return fun(bytes: string): any, string?
function M.decoder(read)
  return function(bytes)
    if type(bytes) ~= "string" then
      error(("decode expects text, got %s"):format(type(bytes)), 2)
    end
    local ok, outcome = pcall(read, bytes)
    if ok then
      return outcome
    elseif not problem.is(outcome) then
      error(outcome, 0)
    end
    return nil, tostring(outcome)
  end
end

return M
