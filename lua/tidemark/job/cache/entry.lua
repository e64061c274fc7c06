-- Puts an asset's content into the cache once, with its digest and checksums.
local core = require "tidemark.core"
local fetch_lock = require "tidemark.job.cache.fetch_lock"
local fs = require "tidemark.util.fs"
local layout = require "tidemark.job.cache.layout"
local problem = require "tidemark.util.problem"
local tree = require "tidemark.job.cache.tree"

local M = {}

---Makes the file `target`, or fills that folder. It may return the digest and the checksums, which
---are otherwise computed from the result.
---@alias MakeContent fun(task: FetchTask, target: string, abandoned: string[]): string?, string?

local function read_digest(asset)
  if fs.kind(asset.path) and fs.kind(asset.checksums) then
    return (fs.read(asset.home .. "/ready/digest") or ""):match("^(%S+)\n$")
  end
end

---An entry can be damaged by a purge of old files, or by a benchmark that writes to its input.
---@param asset Asset
---@return boolean
local function is_intact(asset)
  local entries = read_digest(asset) and problem.catch(tree.walk, asset.path)
  if not entries then
    return false
  end
  asset.entries = #entries
  return layout.recall(asset.home .. "/ready/stamp", tree.portable_stamp(entries)) ~= nil
end

---Accepts an entry whose files have new times but the right content. A cache that was copied to
---another machine is like that, and there may be no network to fetch from again.
---@return boolean is_accepted
local function restamp(asset, task)
  local memo = asset.home .. "/ready/stamp"
  local known = read_digest(asset) and (fs.read(memo) or ""):match(" (%S+)\n$")
  if not known then
    return false
  end
  task:begin("checking")
  local entries = tree.walk(asset.path, task)
  if tree.checksums(task, entries) ~= known then
    return false
  end
  layout.remember(memo, tree.portable_stamp(entries), known)
  return true
end

local function publish(asset, task, make, abandoned)
  local ready, temporary = asset.home .. "/ready", task.dir .. "/draft"
  local target = temporary .. asset.path:sub(#ready + 1)
  problem.check(core.system.mkdir(temporary))
  problem.check(core.system.mkdir(temporary .. "/content"))

  local digest, list = make(task, target, abandoned)
  task:run({ "chmod", "-R", "a-w", "--", target })
  local entries, of_content = tree.walk(target, task), digest
  if not list then
    task:begin("taking the checksums of")
    of_content, list = tree.checksums(task, entries)
  end
  layout.remember(temporary .. "/stamp", tree.portable_stamp(entries), assert(of_content))
  problem.check(fs.write(temporary .. "/checksums", list, { sync = true }))
  problem.check(fs.write(temporary .. "/digest", (digest or of_content) .. "\n", { sync = true }))

  fetch_lock.confirm(task)
  if not is_intact(asset) then
    os.rename(ready, task.dir .. "/damaged")
    local renamed, message = os.rename(temporary, ready)
    problem.check(is_intact(asset), renamed and "it changed as it was put in the cache" or message)
  end
end

---@param asset Asset
---@param options FetchOptions
---@param make MakeContent
function M.ensure(asset, options, make)
  local function is_done()
    return is_intact(asset)
  end
  fetch_lock.ensure(asset, options, is_done, function(task, abandoned)
    if not restamp(asset, task) then
      publish(asset, task, make, abandoned)
      asset.fetched = true
    end
  end)
  asset.digest = problem.check(read_digest(asset), "it has vanished from the cache")
end

return M
