-- Describes an error with the user's own files and lines, and none of Tidemark's.
local pretty = require "tidemark.frontend.repl.pretty"
local problem = require "tidemark.util.problem"

local M = {}

local MAX_FRAMES_EXAMINED = 200
local MAX_FRAMES_SHOWN = 8
local WIDTH = 100

---@class interpreter.Failure
---@field message string
---@field is_misuse boolean

---Lua shortens a long path in its own messages.
---@param frame debuginfo
---@return string
local function file_of(frame)
  return frame.source:match("^[@=](.*)") or frame.short_src
end

---@param boundary function  the caller of the user's code
---@return debuginfo[] frames  innermost first
local function user_frames(boundary)
  local frames = {}
  for level = 1, MAX_FRAMES_EXAMINED do
    local frame = debug.getinfo(level, "Slnf")
    if not frame then
      break
    elseif frame.what ~= "C" and not problem.is_own_code(frame.source) then
      frames[#frames + 1] = frame
    end
    if frame.func == boundary then
      break
    end
  end
  return frames
end

---@param message string
---@param frames debuginfo[]  the user's, innermost first
---@return string
local function with_place(message, frames)
  local file, line, cause = message:match("^([^\n]-):(%d+): (.*)")
  for _, frame in ipairs(frames) do
    if frame.short_src == file then
      return ("%s:%s: %s"):format(file_of(frame), line, cause)
    end
  end
  if file and problem.is_own_path(file) then
    message = cause
  end
  if #frames == 0 or message:find("^%S+:%d+: ") then
    return message
  end
  return ("%s:%d: %s"):format(file_of(frames[1]), frames[1].currentline, message)
end

---@param frames debuginfo[]
---@return string
local function traceback(frames)
  local lines = {}
  for position = 1, math.min(#frames, MAX_FRAMES_SHOWN) do
    local frame = frames[position]
    -- The outermost frame's name is left out, since it comes from Tidemark's code.
    local is_named = frame.name and position < #frames
    local inside = is_named and (", in %s"):format(frame.name) or ""
    lines[position] = ("\n  at %s:%d%s"):format(file_of(frame), frame.currentline, inside)
  end
  return table.concat(lines) .. (#frames > MAX_FRAMES_SHOWN and "\n  ..." or "")
end

---This must be called from a message handler, which still sees the stack of the error.
---@param raised any
---@param boundary function  the caller of the user's code
---@return interpreter.Failure
function M.describe(raised, boundary)
  local shown, message = pcall(pretty.show, raised, WIDTH)
  if not shown then
    message = ("a %s was raised, and it cannot be shown"):format(type(raised))
  end
  if problem.is_usage_message(message) then
    return { message = message, is_misuse = true }
  end
  local frames = user_frames(boundary)
  message = with_place(message, frames)
  return { message = #frames > 1 and message .. traceback(frames) or message, is_misuse = false }
end

---Gives a message from `load` the file's whole path, which Lua shortens.
---@param message string
---@param path string
---@return string
function M.of_syntax(message, path)
  return path .. (message:match("^.-(:%d+: .*)") or (": " .. message))
end

return M
