---@meta

---Returns the text that replaces the word before the cursor, and the choices that a second Tab
---lists. Returning nothing, or raising, leaves the line as it is.
---@alias core.Completer fun(word: string): string?, string[]?

---@class core.Shield  only for a <close> variable

---@class core.Editor
local editor = {}

---@return boolean  whether stdin is a terminal
function editor.has_terminal() end

---`read` and `add_history` work only if stdin and stdout are terminals and libedit is installed.
---@return boolean
function editor.available() end

---@param prompt string
---@param complete core.Completer
---@return string? line  nil after Ctrl-D or Ctrl-C
---@return boolean interrupted
function editor.read(prompt, complete) end

---@param entry string
function editor.add_history(entry) end

---Creates a file or a folder that only its owner can read. Fails with EEXIST if the name is taken.
---@param path string
---@param kind "file"|"directory"
---@return true? ok, string? message, string? code
function editor.create_private(path, kind) end

---Works like xpcall, but SIGINT raises "interrupted" in `body`. The first signal raises once, and a
---second one keeps raising. The outcome is "interrupted" even if `body` caught that error.
---Nothing can be raised in a C function or a coroutine, so three signals there end the process.
---@param body fun(): any
---@param handler? fun(raised: any): any
---@return "returned"|"raised"|"interrupted" outcome
---@return any value  the first result of `body`, or its error
function editor.interruptible(body, handler) end

---Until the result is closed, SIGINT does nothing outside `read` and `interruptible`.
---@return core.Shield
function editor.shield() end
