-- Pulls an image from a registry. A tag is pulled once, and later runs use that copy.
local core = require "tidemark.core"
local entry = require "tidemark.job.cache.entry"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local runtimes = require "tidemark.job.containers.runtimes"

local M = {}

---These are unset because they would send the file to another folder.
local ENV = {
  APPTAINER_PULLDIR = false,
  APPTAINER_PULLFOLDER = false,
  SINGULARITY_PULLDIR = false,
  SINGULARITY_PULLFOLDER = false,
}

---@param asset Asset
---@param options FetchOptions
function M.fetch(asset, options)
  local details = asset.details
  entry.ensure(asset, options, function(task, target)
    local pull = { reference = details.reference, file = fs.basename(target) }
    if details.arch ~= core.system.identity().arch then
      pull.arch, pull.registry_arch = details.arch, runtimes.ARCHITECTURES[details.arch]
    end
    function pull.run(argv)
      return task:run(argv, { cwd = fs.dirname(target), env = ENV, code = "ENETWORK" })
    end
    task:begin("pulling")
    runtimes.by_name[details.runtime].pull(pull)
    problem.check(fs.kind(target) == "file", "the pull ended well, but left no image")
  end)
end

return M
