-- Fetchers take turns at an asset's home. The lease only saves work: what keeps the cache sound
-- is that each has a work folder of its own, which its successor takes away in one rename.
local cache_folder = require "tidemark.util.cache_folder"
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local leases = require "tidemark.util.lease"
local problem = require "tidemark.util.problem"
local tasks = require "tidemark.job.cache.task"

local M = {}

local POLL_GAP = 0.2

---@class Chore
---@field is_done fun(): boolean
---@field perform fun(task: Task, abandoned: string[])  also gets the folders of dead fetchers

local function run_to_end(argv)
  local child <close> = core.process.spawn(argv)
  while child and not child:result() do
    core.process.wait({ child })
  end
end

---Works after Ctrl-C too. What resists is left for the next fetcher.
---@param path string  absolute
function M.remove(path)
  run_to_end({ "rm", "-rf", "--", path })
  if fs.kind(path) then
    run_to_end({ "chmod", "-R", "u+rwX", "--", path })
    run_to_end({ "rm", "-rf", "--", path })
  end
end

---Raises if a successor has taken the work folder, as it may while this process is suspended.
---A program might have made the folder again, but not the mark in it.
---@param task Task
function M.confirm(task)
  if not fs.kind(task.dir .. "/mark") then
    problem.raise("EBUSY", "another process has taken this fetch over")
  end
end

local function open_work_folder(home, task)
  local identity = core.system.identity()
  task.dir = ("%s/work.%s.%d.%.6f"):format(home, identity.host, identity.pid, core.system.now())
  problem.check(core.system.mkdir(task.dir))
  local marked, message, code = fs.write(task.dir .. "/mark", "")
  -- A folder that a rival has taken already is found out like one that is taken later.
  if not marked and code ~= "ENOENT" then
    os.remove(task.dir)
    problem.check(marked, message, code)
  end
end

local function take_abandoned(home, task)
  local own_name = fs.basename(task.dir)
  local abandoned = {}
  for _, name in ipairs(fs.list(home)) do
    local taken = ("%s/abandoned.%d"):format(task.dir, #abandoned + 1)
    if name:find("^work%.") and name ~= own_name and os.rename(home .. "/" .. name, taken) then
      abandoned[#abandoned + 1] = taken
    end
  end
  return abandoned
end

---@return boolean performed
local function perform(home, task, chore)
  local abandoned = take_abandoned(home, task)
  if chore.is_done() then
    return false
  end
  chore.perform(task, abandoned)
  return true
end

local function was_displaced(task, raised)
  if not problem.is(raised) or raised.code == "EINTR" then
    return false
  end
  return raised.code == "EBUSY" or not fs.kind(task.dir .. "/mark")
end

---Sees to it that the chore is done, by this process or by another.
---@param asset Asset
---@param options FetchOptions
---@param chore Chore
---@return boolean performed  whether this process did it
function M.ensure(asset, options, chore)
  cache_folder.check_owner(asset.home)
  if chore.is_done() then
    return false
  end
  cache_folder.make(asset.home)
  local task <close> = tasks.new(asset, options)
  repeat
    local lease <close>, holder = leases.take(asset.home)
    if lease then
      task.lease = lease
      -- Writing to the home also makes an NFS client forget that the result was missing.
      open_work_folder(asset.home, task)
      local ok, outcome = pcall(perform, asset.home, task, chore)
      local must_retry = not ok and was_displaced(task, outcome)
      M.remove(task.dir)
      task.lease = nil
      if ok then
        return outcome
      elseif not must_retry then
        error(outcome, 0)
      end
    elseif holder then
      local activity = ("waiting for process %d on %s to fetch"):format(holder.pid, holder.host)
      if task.activity ~= activity then
        task:begin(activity)
      end
      task:pause(POLL_GAP)
    end
  until chore.is_done()
  return false
end

return M
