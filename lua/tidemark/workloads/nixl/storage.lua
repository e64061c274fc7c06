-- Finds the paths that a storage backend measures, and mounts them so a container sees the node's.
local fs = require "tidemark.util.fs"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local writer = require "tidemark.recipe.lua.writer"

local M = {}

---@param run NixlRun
---@return string[] paths  folders, and the devices of GUSLI
local function paths_of(run, place)
  local flags, paths = run.flags, {}
  local function absolute(name, path)
    if not path:find("^/") then
      place:at(name):fail("'%s' must be an absolute path, as the node sees it", path)
    end
    return path
  end
  if run.uses_files and flags.filenames then
    for _, file in ipairs(text.split(flags.filenames, ",")) do
      local dir = fs.dirname(absolute("filenames", file))
      paths[#paths + 1] = (dir == "/" or dir == "/dev") and file or dir
    end
  elseif run.uses_files and flags.filepath then
    paths[1] = absolute("filepath", flags.filepath)
  elseif flags.backend == "GUSLI" then
    for _, device in ipairs(text.split(flags.device_list or "", ",")) do
      local path = device:match("^%d+:[FK]:(.*)")
      paths[#paths + 1] = path and absolute("device_list", path)
    end
  end
  return paths
end

local function target_of(mount)
  if type(mount) == "table" then
    return mount.target or mount.source
  end
  return mount:match("^[^:]*:(/[^:]*)") or mount:match("^[^:]*")
end

local function is_covered(path, mounts)
  for _, mount in ipairs(mounts) do
    local target = target_of(mount):gsub("/+$", "") .. "/"
    if (path .. "/"):sub(1, #target) == target then
      return true
    end
  end
  return false
end

---@param run NixlRun
---@param given (string|table)[]  the recipe's mounts, which may say where a path is
---@param place Place
---@return (string|table)[] mounts
function M.mounts(run, given, place)
  local mounts = tables.extend({}, given)
  for _, path in ipairs(paths_of(run, place)) do
    if not is_covered(path, given) then
      mounts[#mounts + 1] = { source = writer.literal(path) }
    end
  end
  return mounts
end

---Refuses paths that mean nothing in a job, with or without a container.
M.check = paths_of

return M
