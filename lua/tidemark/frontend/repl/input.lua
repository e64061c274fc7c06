-- Where entries come from: the line editor, a terminal without it, or a pipe.
local core = require "tidemark.core"
local history = require "tidemark.frontend.repl.history"

local M = {}

---@class interpreter.Input
---@field interactive boolean
---@field read fun(prompt: string): string?, boolean  a line; else whether Ctrl-C is the reason
---@field record fun(entry: string)
---@field error? string  why the input ended early

---@param complete core.Completer
---@return interpreter.Input
local function edited(complete)
  local path = history.default_path()
  local latest
  for _, entry in ipairs(path and history.load(path) or {}) do
    core.editor.add_history(entry)
    latest = entry
  end
  local function read(prompt)
    return core.editor.read(prompt, complete)
  end
  local function record(entry)
    if entry == latest then
      return
    end
    latest = entry
    core.editor.add_history(entry)
    if path then
      history.append(path, entry)
    end
  end
  return { interactive = true, read = read, record = record }
end

---@return interpreter.Input
local function plain()
  local source = { interactive = core.editor.has_terminal(), record = function() end }
  function source.read(prompt)
    local outcome, value = core.editor.interruptible(function()
      if source.interactive then
        io.stderr:write(prompt)
      end
      local line, message = io.stdin:read("l")
      return message and error(message, 0) or line
    end)
    source.error = outcome == "raised" and value or nil
    return outcome == "returned" and value or nil, outcome == "interrupted"
  end
  return source
end

---@param complete core.Completer
---@return interpreter.Input
function M.open(complete)
  return core.editor.available() and edited(complete) or plain()
end

return M
