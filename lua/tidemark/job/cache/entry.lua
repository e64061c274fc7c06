-- An asset that lives in the cache: made once, then published with its digest and checksums.
local cache = require "tidemark.job.cache.cache"
local checksums = require "tidemark.job.cache.checksums"
local core = require "tidemark.core"
local fetch_lock = require "tidemark.job.cache.fetch_lock"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local tree = require "tidemark.job.cache.tree"

local M = {}

---Makes the file or fills the folder `target`. What it does not return is worked out from that.
---@alias Maker fun(task: Task, target: string, abandoned: string[]): string?, string?

local function read_digest(asset)
  if fs.kind(asset.path) and fs.kind(asset.checksums) then
    return (fs.read(asset.home .. "/ready/digest") or ""):match("^(%S+)\n$")
  end
end

---A purge of old files, or a benchmark that writes to its input, may have been at it.
---@param asset Asset
---@return boolean
local function is_intact(asset)
  local entries = read_digest(asset) and problem.catch(tree.walk, asset.path)
  if not entries then
    return false
  end
  asset.entries = #entries
  return cache.recall(asset.home .. "/ready/stamp", tree.portable_stamp(entries)) ~= nil
end

---A cache that was copied has other times, and perhaps no network to be filled from.
---@return boolean is_sound
local function restamp(asset, task)
  local memo = asset.home .. "/ready/stamp"
  local known = read_digest(asset) and (fs.read(memo) or ""):match(" (%S+)\n$")
  if not known then
    return false
  end
  task:begin("checking")
  local entries = tree.walk(asset.path, { tick = task:ticker() })
  if checksums.take(task, entries) ~= known then
    return false
  end
  cache.remember(memo, tree.portable_stamp(entries), known)
  return true
end

local function publish(asset, task, make, abandoned)
  local ready, draft = asset.home .. "/ready", task.dir .. "/draft"
  local target = draft .. asset.path:sub(#ready + 1)
  problem.check(core.system.mkdir(draft))
  problem.check(core.system.mkdir(draft .. "/content"))

  local digest, list = make(task, target, abandoned)
  task:run({ "chmod", "-R", "a-w", "--", target })
  local entries, of_content = tree.walk(target, { tick = task:ticker() }), digest
  if not list then
    task:begin("taking the checksums of")
    of_content, list = checksums.take(task, entries)
  end
  cache.remember(draft .. "/stamp", tree.portable_stamp(entries), assert(of_content))
  problem.check(fs.write(draft .. "/checksums", list, { sync = true }))
  problem.check(fs.write(draft .. "/digest", (digest or of_content) .. "\n", { sync = true }))

  fetch_lock.confirm(task)
  if not is_intact(asset) then
    os.rename(ready, task.dir .. "/damaged")
    local renamed, message = os.rename(draft, ready)
    problem.check(is_intact(asset), renamed and "it changed as it was put in the cache" or message)
  end
end

---@param asset Asset
---@param options FetchOptions
---@param make Maker
function M.ensure(asset, options, make)
  fetch_lock.ensure(asset, options, {
    is_done = function()
      return is_intact(asset)
    end,
    perform = function(task, abandoned)
      if not restamp(asset, task) then
        publish(asset, task, make, abandoned)
        asset.fetched = true
      end
    end,
  })
  asset.digest = problem.check(read_digest(asset), "it has vanished from the cache")
end

return M
