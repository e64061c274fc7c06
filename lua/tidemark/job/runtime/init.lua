-- The runtime of job scripts, by the names of the .sh files in this folder.
--
-- The files need only bash 4.4, coreutils and grep. They start as few programs as they can, since
-- each costs a millisecond of every trial, and more if it has to load a locale. Their variables
-- begin with tm_, because bash would pass on a change to any variable that the user has exported.
-- Each file begins with an empty line, which parts it from the one before it in a script.
local data_files = require "tidemark.util.data_files"
local tables = require "tidemark.util.tables"

---@type table<string, string>
local runtime = tables.memo(function(name)
  return data_files.read("job/runtime/" .. name .. ".sh")
end)

return runtime
