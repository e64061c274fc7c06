-- Messages, and colour where a person is looking and wants it.
local core = require "tidemark.core"
local problem = require "tidemark.util.problem"

local M = {}

local STDERR = 2
local CLEAR_LINE = "\r\27[K"
local COLOURS = { passed = 32, failed = 31, cancelled = 33, skipped = 33, running = 36, faint = 2 }

---@return integer? columns  of stderr, if it is a terminal that can redraw a line
function M.width()
  if os.getenv("TERM") == "dumb" then
    return nil
  end
  return core.system.terminal_width(STDERR)
end

---For text that goes to stderr.
---@param style string  a status, or "faint"
---@param text string
---@return string
function M.paint(style, text)
  local is_wanted = (os.getenv("NO_COLOR") or "") == "" and M.width()
  if not is_wanted or not COLOURS[style] then
    return text
  end
  return ("\27[%dm%s\27[0m"):format(COLOURS[style], text)
end

local is_drawn = false

---Shows a line on stderr in place of the one before. Only for where `width` gives one.
---@param line string  shorter than that width
function M.redraw(line)
  io.stderr:write(CLEAR_LINE, line)
  is_drawn = true
end

---Takes away what `redraw` has left.
function M.clear()
  if is_drawn then
    io.stderr:write(CLEAR_LINE)
    is_drawn = false
  end
end

---Messages go to stderr, and a closed terminal is no reason to stop.
---@param message string
function M.say(message)
  M.clear()
  io.stdout:flush()
  io.stderr:write(message, "\n")
end

---Data goes to stdout, and losing it is a failure.
---@param data string
function M.write(data)
  local ok, message = io.stdout:write(data)
  if ok then
    ok, message = io.stdout:flush()
  end
  problem.check(ok, ("stdout: %s"):format(message))
end

---Like `write`, and ends the last line.
---@param data string
function M.emit(data)
  M.write(data)
  if data ~= "" and data:sub(-1) ~= "\n" then
    M.write("\n")
  end
end

return M
