-- Checks a file or folder that is used in place. Its digest is computed again only if it changes.
local fetch_lock = require "tidemark.job.cache.fetch_lock"
local fs = require "tidemark.util.fs"
local layout = require "tidemark.job.cache.layout"
local lfs = require "lfs"
local problem = require "tidemark.util.problem"
local tree = require "tidemark.job.cache.tree"

local M = {}

local function check_present(asset)
  local kind = fs.kind(asset.path)
  if not kind and asset.kind == "image" and asset.source:find(":") then
    problem.usage("%s does not exist; an image in a registry starts with docker://", asset.path)
  elseif not kind then
    problem.usage("%s does not exist", asset.path)
  end
  asset.is_folder = kind == "directory"
  return kind
end

local function take_digest(asset, task, memo)
  task:begin("taking the checksums of")
  local entries = tree.walk(asset.path, task)
  local stamp = tree.stamp(entries)
  task:pause(tree.time_to_settle(entries))
  local digest, list = tree.checksums(task, entries)
  if tree.stamp(tree.walk(asset.path, task)) ~= stamp then
    problem.raise("EAGAIN", "it changed while it was being read; try again when it is complete")
  end
  fetch_lock.confirm(task)
  os.remove(memo)
  problem.check(fs.replace(asset.checksums, list))
  layout.remember(memo, stamp, digest)
  return digest
end

---@param asset Asset
---@param options FetchOptions
function M.fetch(asset, options)
  local kind = check_present(asset)
  if asset.kind == "dataset" and not options.verify then
    return
  elseif kind ~= "file" and kind ~= "directory" then
    problem.usage("%s is a %s, not a file or a folder", asset.path, kind)
  end
  if kind == "file" and asset.kind == "image" then
    local attributes = assert(lfs.attributes(asset.path))
    asset.stamp = { path = asset.path, size = attributes.size, modified = attributes.modification }
  end
  local entries = tree.walk(asset.path)
  local memo, stamp = asset.home .. "/digest", tree.stamp(entries)
  asset.entries = #entries
  local link, reason = tree.link_outside(asset.kind == "dataset" and entries or {})
  if link then
    local advice = "so a copy would not hold its data; stage a folder that has both ends"
    problem.usage("%s %s, %s", link, reason, advice)
  end
  local function is_done()
    asset.digest = fs.kind(asset.checksums) and layout.recall(memo, stamp)
    return asset.digest ~= nil
  end
  asset.fetched = fetch_lock.ensure(asset, options, is_done, function(task)
    asset.digest = take_digest(asset, task, memo)
  end)
end

return M
