-- The user's cache has a private folder for each kind of entry, which holds a folder for each
-- entry.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local lfs = require "lfs"
local problem = require "tidemark.util.problem"
local text = require "tidemark.util.text"

local M = {}

local KEY_LENGTH = 24

---@param site? { cache?: string }
---@return string
function M.dir(site)
  if site and site.cache then
    return fs.user_path(site.cache)
  end
  local base = os.getenv("XDG_CACHE_HOME") or ""
  return fs.user_path(base:find("^/") and base or "~/.cache") .. "/tidemark"
end

---@param cache_dir string
---@param kind string
---@param identity table  all that decides the entry's content
---@return string entry  its folder
---@return string key
function M.entry(cache_dir, kind, identity)
  local key = core.system.sha256(text.canonical({ kind, identity })):sub(1, KEY_LENGTH)
  return ("%s/%ss/%s"):format(cache_dir, kind, key), key
end

---Jobs run what the cache holds, so it must not be someone else's.
---@param entry string
function M.check_owner(entry)
  local parent = fs.dirname(entry)
  local owner = lfs.attributes(parent, "uid")
  if owner and owner ~= core.system.identity().uid then
    problem.usage("%s belongs to another user; set the site's `cache` to your own folder", parent)
  end
end

---@param dir string
local function make_private(dir)
  if fs.kind(dir) ~= "directory" then
    problem.check(fs.make_dirs(fs.dirname(dir)))
    local made, message, code = core.editor.create_private(dir, "directory")
    problem.check(made or fs.kind(dir) == "directory", message, code)
  end
end

---@param entry string
function M.make(entry)
  make_private(fs.dirname(fs.dirname(entry)))
  make_private(fs.dirname(entry))
  M.check_owner(entry)
  problem.check(fs.make_dirs(entry))
end

return M
