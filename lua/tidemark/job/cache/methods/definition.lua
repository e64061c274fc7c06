-- Builds an image from a definition file, which must not have changed since it was planned.
local core = require "tidemark.core"
local definition = require "tidemark.job.cache.definition"
local entry = require "tidemark.job.cache.entry"
local fs = require "tidemark.util.fs"
local layout = require "tidemark.job.cache.layout"
local problem = require "tidemark.util.problem"
local tree = require "tidemark.job.cache.tree"

local M = {}

local CHANGED = "the definition or one of its files has changed since it was planned; run again"

---These are unset because a site's mount points do not exist in an image that is being built.
local ENV = {
  APPTAINER_BIND = false,
  APPTAINER_BINDPATH = false,
  SINGULARITY_BIND = false,
  SINGULARITY_BINDPATH = false,
}

local function is_unchanged(files)
  local again = definition.files(files.file)
  return again ~= nil and again.stamp == files.stamp
end

local function build(details, task, target, memo)
  if details.arch ~= core.system.identity().arch then
    local advice = "run `tidemark fetch` on such a machine, or name an image that is built"
    problem.usage("an image for %s cannot be built here; %s", details.arch, advice)
  end
  task:begin("building")
  local files = definition.files(details.file)
  if not files then
    return problem.usage(CHANGED)
  end
  task:pause(tree.time_to_settle(files.entries))
  if definition.content(files, task) ~= details.content then
    problem.usage(CHANGED)
  end
  local argv = { details.runtime, "build", target, details.file }
  task:run(argv, { cwd = fs.dirname(details.file), env = ENV })
  problem.check(fs.kind(target) == "file", "the build ended well, but left no image")
  if not is_unchanged(files) then
    problem.usage(CHANGED)
  end
  layout.remember(memo, files.stamp, details.content)
end

---Remembers the new stamp of files that were only touched, which every plan would read again.
local function refresh(file, memo)
  local files = definition.files(file)
  if not files or layout.recall(memo, files.stamp) or tree.time_to_settle(files.entries) > 0 then
    return
  end
  local content = definition.content(files)
  if is_unchanged(files) then
    layout.remember(memo, files.stamp, content)
  end
end

---@param asset Asset
---@param options FetchOptions
function M.fetch(asset, options)
  local cache_dir = fs.dirname(fs.dirname(asset.home))
  local memo = definition.memo_path(asset.details.file, cache_dir)
  entry.ensure(asset, options, function(task, target)
    build(asset.details, task, target, memo)
  end)
  refresh(asset.details.file, memo)
end

return M
