-- Where an asset's files are in the cache. Its home is the folder images/KEY or datasets/KEY. A
-- fetch works in a folder of its own there, and renames the finished result to `ready`.
local cache_folder = require "tidemark.util.cache_folder"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

---@param fields table  the asset's kind, method, source and details
---@param identity table  all that decides the content; `file` is its name, unless it is a folder
---@param cache_dir string
---@return Asset
function M.asset(fields, identity, cache_dir)
  local home, key = cache_folder.entry(cache_dir, fields.kind, identity)
  return tables.merge(fields, {
    key = key,
    home = home,
    path = home .. "/ready/content" .. (identity.file and "/" .. identity.file or ""),
    is_folder = identity.file == nil,
    checksums = home .. "/ready/checksums",
  })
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
  local fields =
    { kind = kind, method = is_remote and "remote" or "local", source = written, details = {} }
  local asset = M.asset(fields, { path = path }, cache_dir)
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
  return known_stamp == stamp and digest or nil
end

---@param path string
---@param stamp string
---@param digest string
function M.remember(path, stamp, digest)
  problem.check(fs.replace(path, ("%s %s\n"):format(stamp, digest)))
end

return M
