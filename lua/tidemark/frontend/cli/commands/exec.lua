local repl = require "tidemark.frontend.repl"

local M = { summary = "Run a Lua script with `tm` loaded." }

M.examples = [[
  tidemark exec sweep.lua --its own arguments]]

---@param parser any
function M.declare(parser)
  parser:argument("file", "The script."):argname("FILE")
  parser:argument("arguments", "Given to it as `arg` and `...`."):argname("ARG"):args("*")
end

---@param arguments table
---@return integer code
function M.run(arguments)
  return repl.exec(arguments.file, arguments.arguments)
end

return M
