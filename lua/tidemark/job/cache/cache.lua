-- The cache's layout. An asset has a home, images/KEY or datasets/KEY. What is fetched is made in
-- a work folder there, and appears whole, by one rename, as `ready`.
local address = require "tidemark.job.cache.address"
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
    return address.path(site.cache)
  end
  local base = os.getenv("XDG_CACHE_HOME") or ""
  if not base:find("^/") then
    base = "~/.cache"
  end
  return address.path(base) .. "/tidemark"
end

---@class AssetDraft
---@field kind "image"|"dataset"|"recipe"
---@field method string
---@field source string
---@field identity table  all that decides the content
---@field details? table
---@field file? string  the content's name in the cache, unless it is a folder

---@param draft AssetDraft
---@param cache_dir string
---@return Asset
function M.asset(draft, cache_dir)
  local key = core.system.sha256(text.canonical({ draft.kind, draft.identity })):sub(1, KEY_LENGTH)
  local home = ("%s/%ss/%s"):format(cache_dir, draft.kind, key)
  local path = home .. "/ready/content"
  if draft.file then
    path = path .. "/" .. draft.file
  end
  return {
    kind = draft.kind,
    key = key,
    source = draft.source,
    path = path,
    is_folder = draft.file == nil,
    checksums = home .. "/ready/checksums",
    home = home,
    method = draft.method,
    details = draft.details or {},
  }
end

---An asset that stays where it is: the cache holds only what is known about it.
---@param kind "image"|"dataset"
---@param written string
---@param is_remote boolean?  it may exist only on compute nodes
---@param cache_dir string
---@param place Place
---@return Asset
function M.asset_in_place(kind, written, is_remote, cache_dir, place)
  local path = address.path(written, place:dir())
  local draft = { kind = kind, method = "local", source = written, identity = { path = path } }
  if is_remote then
    draft.method = "remote"
  end
  local asset = M.asset(draft, cache_dir)
  asset.path = path
  asset.is_folder = fs.kind(path) == "directory" or written:find("/$") ~= nil
  asset.checksums = asset.home .. "/checksums"
  return asset
end

---Jobs run what the cache holds, so it must not be someone else's.
---@param asset Asset
function M.check_owner(asset)
  local shelf = fs.dirname(asset.home)
  local owner = lfs.attributes(shelf, "uid")
  if owner and owner ~= core.system.identity().uid then
    problem.usage("%s belongs to another user; set the site's `cache` to your own folder", shelf)
  end
end

local function make_private(dir)
  if fs.kind(dir) ~= "directory" then
    problem.check(fs.make_dirs(fs.dirname(dir)))
    local made, message, code = core.editor.create_private(dir, "directory")
    problem.check(made or fs.kind(dir) == "directory", message, code)
  end
end

---@param asset Asset
function M.make_home(asset)
  local shelf = fs.dirname(asset.home)
  make_private(fs.dirname(shelf))
  make_private(shelf)
  M.check_owner(asset)
  problem.check(fs.make_dirs(asset.home))
end

---@param path string  of what `remember` wrote
---@param stamp string
---@return string? digest  unless the files have another stamp by now
function M.recall(path, stamp)
  local known_stamp, digest = (fs.read(path) or ""):match("^(%x+) (%S+)\n$")
  if known_stamp == stamp then
    return digest
  end
end

---@param path string
---@param stamp string
---@param digest string
function M.remember(path, stamp, digest)
  problem.check(fs.replace(path, ("%s %s\n"):format(stamp, digest)))
end

return M
