-- The cache of assets, which are images and datasets. Planning only describes an asset, and runs
-- no program. The asset is fetched just before the run.
local cache_folder = require "tidemark.util.cache_folder"
local problem = require "tidemark.util.problem"

local M = {}

---An asset is plain data without secrets, so that a run folder can keep it for later.
---@class Asset
---@field kind "image"|"dataset"
---@field key string
---@field source string  as written, without credentials
---@field path string  the file or folder that a job uses
---@field is_folder boolean
---@field checksums string  a file for `sha256sum --check`, in which a lone file is "-"
---@field home string  its folder in the cache
---@field method "local"|"remote"|"download"|"git"|"registry"|"definition"
---@field details table  what the method needs to know
---@field on_a_node? string[]  runs a pull on a compute node, if this machine lacks the program
---@field digest? string
---@field is_staged? boolean  some job copies it to its nodes
---@field entries? integer  how many files, folders and links it has, with its root
---@field stamp? ImageStamp  of an image file that is not copied into the cache
---@field fetched? boolean  whether the last `fetch` had anything to do

---@class FetchOptions
---@field tell? fun(message: string)  without it, no progress is shown either
---@field verify? boolean  the asset will be staged, so its checksums are needed

---@type table<Asset, Place>
local places = setmetatable({}, { __mode = "k" })

---@param kind "image"|"dataset"
---@param spec ImageSpec|tm.Dataset
---@param site? { cache?: string }
---@param place Place
---@return Asset
function M.describe(kind, spec, site, place)
  local asset = require("tidemark.job.cache." .. kind).describe(spec, cache_folder.dir(site), place)
  places[asset] = place
  return asset
end

---Brings the asset into the cache if it is missing, and sets `digest` and `fetched`.
---@param asset Asset
---@param options? FetchOptions
function M.fetch(asset, options)
  asset.digest, asset.fetched = nil, false
  if asset.method == "remote" then
    return
  end
  local method = require("tidemark.job.cache.methods." .. asset.method)
  local ok, raised = pcall(method.fetch, asset, options or {})
  if ok then
    return
  elseif not problem.is(raised) or raised.code == "EINTR" then
    error(raised, 0)
  end
  local message = ("%s %s: %s"):format(asset.kind, asset.source, raised.message)
  if raised.code == "EUSAGE" and places[asset] then
    places[asset]:fail("%s", message)
  end
  problem.raise(raised.code, message)
end

return M
