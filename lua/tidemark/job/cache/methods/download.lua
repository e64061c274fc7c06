-- Downloads a file and verifies its checksum. A partial download is kept for the next try.
local address = require "tidemark.job.cache.address"
local archive = require "tidemark.job.cache.archive"
local entry = require "tidemark.job.cache.entry"
local fetch_lock = require "tidemark.job.cache.fetch_lock"
local lfs = require "lfs"
local problem = require "tidemark.util.problem"
local tasks = require "tidemark.job.cache.task"
local tree = require "tidemark.job.cache.tree"

local M = {}

local MOST_TRIES = 5
local CURL_CANNOT_WRITE = 23
local CURL_CANNOT_RESUME = { [33] = true, [36] = true }
local RANGE_NOT_SATISFIABLE = "416"

-- The URL comes on standard input, where other users cannot see its credentials.
local CONFIG = [[
silent
show-error
fail
globoff
no-buffer
location
proto-redir = "=http,https,ftp,ftps"
connect-timeout = 30
speed-limit = 1
speed-time = 120
continue-at = "-"
write-out = "%%{http_code}"
output = "download"
url = "%s"
]]

local function size_of(path)
  return lfs.attributes(path, "size") or 0
end

---Starts from the longest partial download. That of a killed fetch is copied and not moved, since
---its curl may still be writing to it.
local function adopt(task, file, partial, abandoned)
  os.rename(partial, file)
  for _, dir in ipairs(abandoned) do
    if size_of(dir .. "/download") > size_of(file) then
      task:run({ "cp", "--", dir .. "/download", file })
    end
    fetch_lock.remove(dir)
  end
end

---@return string? sha256  of the whole file
---@return core.ProcessResult? failure
local function transfer(task, url, file)
  local config = CONFIG:format((url:gsub('[\\"]', "\\%0")))
  local is_resumed = size_of(file) > 0
  local result = task:try({ "curl", "--config", "-" }, { stdin = config })
  local is_at_end = is_resumed and result.stdout == RANGE_NOT_SATISFIABLE
  if result.code == 0 or is_at_end or is_resumed and CURL_CANNOT_RESUME[result.code] then
    return tree.sha256_of(task, file)
  end
  return nil, result
end

local function download(asset, task, file)
  local wanted = asset.details.sha256
  task:begin(size_of(file) > 0 and "resuming the download of" or "downloading", function()
    return ("%.1f MiB"):format(size_of(file) / 2 ^ 20)
  end)
  local failures = 0
  while true do
    local size_before = size_of(file)
    local found, failure = transfer(task, address.reveal(asset.source), file)
    if found == wanted then
      return
    elseif failure then
      failures = failures + 1
      if failure.code == CURL_CANNOT_WRITE then
        problem.raise("EIO", tasks.failure_message("curl", failure))
      elseif failures == MOST_TRIES or size_of(file) <= size_before then
        problem.raise("ENETWORK", tasks.failure_message("curl", failure))
      end
    else
      -- The server may not support ranges, or the partial file may be of other data, so start anew.
      problem.check(os.remove(file))
      if size_before == 0 then
        problem.usage("wrong checksum: the recipe says %s, but the file has %s", wanted, found)
      end
    end
  end
end

---@param asset Asset
---@param options FetchOptions
function M.fetch(asset, options)
  entry.ensure(asset, options, function(task, target, abandoned)
    local file, partial = task.dir .. "/download", asset.home .. "/partial"
    local digest = "sha256:" .. asset.details.sha256
    local ok, raised = pcall(function()
      adopt(task, file, partial, abandoned)
      download(asset, task, file)
      if asset.is_folder then
        task:begin("unpacking")
        archive.unpack(task, file, target)
      end
    end)
    if not ok then
      local is_refused = raised and problem.is(raised) and raised.code == "EUSAGE"
      if not is_refused and size_of(file) > 0 then
        os.rename(file, partial)
      end
      error(raised, 0)
    elseif asset.is_folder then
      return digest
    end
    problem.check(os.rename(file, target))
    return digest, tree.list_of_one(asset.details.sha256)
  end)
end

return M
