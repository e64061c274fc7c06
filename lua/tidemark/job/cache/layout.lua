-- Where an asset's files are in the cache. Its home is the folder images/KEY or datasets/KEY. A
-- fetch works in a folder of its own there, and renames the finished result to `ready`.
local cache_folder = require "tidemark.util.cache_folder"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"

local M = {}

---@class AssetSource
---@field kind "image"|"dataset"
---@field method string
---@field source string
---@field identity table  all that decides the content
---@field details? table
---@field file? string  the content's name in the cache, unless it is a folder

---@param origin AssetSource
---@param cache_dir string
---@return Asset
function M.asset(origin, cache_dir)
  local home, key = cache_folder.entry(cache_dir, origin.kind, origin.identity)
  local path = home .. "/ready/content"
  if origin.file then
    path = path .. "/" .. origin.file
  end
  return {
    kind = origin.kind,
    key = key,
    source = origin.source,
    path = path,
    is_folder = origin.file == nil,
    checksums = home .. "/ready/checksums",
    home = home,
    method = origin.method,
    details = origin.details or {},
  }
end

---Describes a file or folder that is used in place. The cache holds only its digest and checksums.
---@param kind "image"|"dataset"
---@param written string
---@param is_remote boolean?  it may exist only on compute nodes
---@param cache_dir string
---@param place Place
---@return Asset
function M.asset_in_place(kind, written, is_remote, cache_dir, place)
  local path = fs.user_path(written, place:dir())
  local origin = { kind = kind, method = "local", source = written, identity = { path = path } }
  if is_remote then
    origin.method = "remote"
  end
  local asset = M.asset(origin, cache_dir)
  asset.path = path
  asset.is_folder = fs.kind(path) == "directory" or written:find("/$") ~= nil
  asset.checksums = asset.home .. "/checksums"
  return asset
end

---@param path string  of what `remember` wrote
---@param stamp string
---@return string? digest  nil if it was remembered under another stamp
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
