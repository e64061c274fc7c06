-- Finds the recipes that come with Tidemark.
local core = require "tidemark.core"

local M = {}

local host = package.loaded["tidemark.host"]

---@return string[]
local function candidates()
  if host then
    return { host.root and host.root .. "/share/lua/5.4/tidemark/bundled" }
  end
  -- The path is made absolute now, since the module may have been found through the current folder.
  local file = core.system.realpath(debug.getinfo(1, "S").source:sub(2)) or ""
  local folder, checkout =
    file:match("^(.*)/recipe/"), file:match("^(.*)/lua/tidemark/recipe/[^/]+$")
  return { folder and folder .. "/bundled", checkout and checkout .. "/recipes" }
end

local folders = candidates()

---The static executable carries the recipes, but jobs need them as files.
---@param packed string  the compiled module that holds them
---@return string folder  in the cache
local function unpack_recipes(packed)
  local fs, problem = require "tidemark.util.fs", require "tidemark.util.problem"
  local cache_folder = require "tidemark.util.cache_folder"
  local entry = cache_folder.entry(cache_folder.dir(), "recipe", { core.system.sha256(packed) })
  cache_folder.make(entry)
  for name, content in pairs(load(packed)()) do
    local path = entry .. "/" .. name
    if fs.read(path) ~= content then
      problem.check(fs.make_dirs(fs.dirname(path)))
      problem.check(fs.replace(path, content))
    end
  end
  return entry
end

---@return string? folder  absolute
---@return string? message
function M.dir()
  local packed = host and host.embedded("lua/tidemark/packed.lua")
  if packed then
    return unpack_recipes(packed)
  end
  for _, folder in ipairs(folders) do
    local found = core.system.realpath(folder)
    if found then
      return found
    end
  end
  local expected = folders[#folders] or "the installation"
  return nil, ("the bundled recipes are missing: they should be in %s"):format(expected)
end

return M
