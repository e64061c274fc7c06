local repl = require "tidemark.frontend.repl"

local M = { summary = "Run a Lua script with `tm` loaded." }

M.examples = [[
  tidemark exec sweep.lua --its own arguments]]

M.flags = {
  { "file FILE", "The script." },
  { "arguments ARG", "Given to it as `arg` and `...`.", args = "*" },
}

---@param arguments table
---@return integer code
function M.run(arguments)
  return repl.exec(arguments.file, arguments.arguments)
end

return M
