-- Lets one process at a time fetch an asset. The lease only avoids double work. The cache stays
-- sound because each process has its own work folder, which a successor takes away by a rename.
local cache_folder = require "tidemark.util.cache_folder"
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local leases = require "tidemark.util.lease"
local problem = require "tidemark.util.problem"
local tasks = require "tidemark.job.cache.task"

local M = {}

local POLL_GAP = 0.2

local function run_to_end(argv)
  local child <close> = core.process.spawn(argv)
  while child and not child:result() do
    core.process.wait({ child })
  end
end

---Removes a folder, also after Ctrl-C. What cannot be removed is left for the next fetch.
---@param path string  absolute
function M.remove(path)
  run_to_end({ "rm", "-rf", "--", path })
  if fs.kind(path) then
    run_to_end({ "chmod", "-R", "u+rwX", "--", path })
    run_to_end({ "rm", "-rf", "--", path })
  end
end

---Raises if a successor has taken the work folder, as it may while this process is suspended.
---It looks for the file `mark`, since a program that was running may have made the folder again.
---@param task FetchTask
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
  -- ENOENT means that another process has taken the folder already, which `confirm` will notice.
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

local function was_taken_over(task, raised)
  if not problem.is(raised) or raised.code == "EINTR" then
    return false
  end
  return raised.code == "EBUSY" or not fs.kind(task.dir .. "/mark")
end

---Returns when the work is done, whether by this process or by another.
---@param asset Asset
---@param options FetchOptions
---@param is_done fun(): boolean
---@param perform fun(task: FetchTask, abandoned: string[])  also gets the folders of dead fetches
---@return boolean performed  whether this process did it
function M.ensure(asset, options, is_done, perform)
  cache_folder.check_owner(asset.home)
  if is_done() then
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
      local ok, outcome = pcall(function()
        local abandoned, is_needed = take_abandoned(asset.home, task), not is_done()
        if is_needed then
          perform(task, abandoned)
        end
        return is_needed
      end)
      local must_retry = not ok and was_taken_over(task, outcome)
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
  until is_done()
  return false
end

return M
