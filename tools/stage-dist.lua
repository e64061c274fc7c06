-- stage-dist.lua DIR: writes the two modules that only the static executable holds.
local fs = require "tidemark.util.fs"

local dir = ...

local function write(name, content)
  assert(fs.make_dirs(fs.dirname(dir .. name)))
  assert(fs.write(dir .. name, content))
end

local function add_files(lines, folder)
  for _, name in ipairs(fs.list(folder)) do
    local path = folder .. "/" .. name
    if fs.kind(path) == "directory" then
      add_files(lines, path)
    elseif not name:find("^%.") then
      lines[#lines + 1] = ("[%q] = %q,\n"):format(path:match("/(.*)"), assert(fs.read(path)))
    end
  end
  return lines
end

write("/lua/argparse.lua", assert(fs.read(assert(package.searchpath("argparse", package.path)))))
write("/lua/tidemark/packed.lua", "return {\n" .. table.concat(add_files({}, "recipes")) .. "}\n")
