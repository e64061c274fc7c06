local repl = require "tidemark.frontend.repl"

local M = { summary = "A Lua prompt with `tm` loaded." }

M.examples = [[
  tidemark repl
  tm> r = tm.run { run = "hostname", nodes = { 1, 2 } }
  tm> help(tm.run)]]

M.flags = {}

M.run = repl.repl

return M
