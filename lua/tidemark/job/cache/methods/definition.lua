-- An image built from a definition file, which must still be what it was when planned.
local cache = require "tidemark.job.cache.cache"
local core = require "tidemark.core"
local definition = require "tidemark.job.cache.definition"
local entry = require "tidemark.job.cache.entry"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local tree = require "tidemark.job.cache.tree"

local M = {}

local CHANGED = "the definition or one of its files has changed since it was planned; run again"

---A site's mounts are meant for running, and have no place to go in a new image.
local ENV = {
  APPTAINER_BIND = false,
  APPTAINER_BINDPATH = false,
  SINGULARITY_BIND = false,
  SINGULARITY_BINDPATH = false,
}

local function is_unchanged(survey)
  local again = definition.survey(survey.file)
  return again ~= nil and again.stamp == survey.stamp
end

local function build(details, task, target, memo)
  if details.arch ~= core.system.identity().arch then
    local advice = "run `tidemark fetch` on such a machine, or name an image that is built"
    problem.usage("an image for %s cannot be built here; %s", details.arch, advice)
  end
  task:begin("building")
  local survey = definition.survey(details.file)
  if not survey then
    return problem.usage(CHANGED)
  end
  task:pause(tree.time_to_settle(survey.entries))
  if definition.content(survey, task:ticker()) ~= details.content then
    problem.usage(CHANGED)
  end
  local argv = { details.runtime, "build", target, details.file }
  task:run(argv, { cwd = fs.dirname(details.file), env = ENV })
  problem.check(fs.kind(target) == "file", "the build ended well, but left no image")
  if not is_unchanged(survey) then
    problem.usage(CHANGED)
  end
  cache.remember(memo, survey.stamp, details.content)
end

---Files that were only touched have a new stamp, and would be read again by every plan.
local function refresh(file, memo)
  local survey = definition.survey(file)
  if not survey or cache.recall(memo, survey.stamp) or tree.time_to_settle(survey.entries) > 0 then
    return
  end
  local content = definition.content(survey)
  if is_unchanged(survey) then
    cache.remember(memo, survey.stamp, content)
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
