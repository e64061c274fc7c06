-- All that `report` writes of some runs, in each of its formats.
local FORMATS = require("tidemark.report").FORMATS
local fs = require "tidemark.util.fs"
local tables = require "tidemark.util.tables"

local function all_files(path)
  if fs.kind(path) ~= "directory" then
    return assert(fs.read(path))
  end
  local parts = tables.map(fs.list(path), function(name)
    return name .. "\n" .. all_files(path .. "/" .. name)
  end)
  return table.concat(parts, "\n")
end

local count = 0

-- Gives the content by format, with the names of a folder's files in it, and the last stderr.
return function(box, ...)
  local written, said = {}, nil
  for _, format in ipairs(FORMATS) do
    count = count + 1
    local path = "report-" .. count
    local result = box:tidemark("report", "--format", format, "-o", path, ...)
    assert(result.code == 0, result.stderr)
    written[format], said = all_files(box:path(path)), result.stderr
  end
  return written, said
end
