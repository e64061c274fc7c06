-- The cache's layout. An asset has a home, images/KEY or datasets/KEY. What is fetched is made in
-- a work folder there, and appears whole, by one rename, as `ready`.
local cache_folder = require "tidemark.util.cache_folder"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"

local M = {}

---@class AssetDraft
---@field kind "image"|"dataset"
---@field method string
---@field source string
---@field identity table  all that decides the content
---@field details? table
---@field file? string  the content's name in the cache, unless it is a folder

---@param draft AssetDraft
---@param cache_dir string
---@return Asset
function M.asset(draft, cache_dir)
  local home, key = cache_folder.entry(cache_dir, draft.kind, draft.identity)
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
  local path = fs.user_path(written, place:dir())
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
