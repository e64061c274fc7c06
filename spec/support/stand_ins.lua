-- Scripts in place of programs that are not packaged, or that need a GPU.
local fs = require "tidemark.util.fs"
local sandbox = require "spec.support.sandbox"

local M = {}

-- Copies one into the sandbox, by default as bin/NAME, and returns its path.
function M.install(box, name, as)
  local script = assert(fs.read(sandbox.root .. "/spec/support/stand-ins/" .. name))
  return box:write(as or "bin/" .. name, script, { executable = true })
end

return M
