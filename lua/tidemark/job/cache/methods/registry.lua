-- Pulls an image from a registry. A tag is pulled once, and later runs use that copy.
local address = require "tidemark.job.cache.address"
local core = require "tidemark.core"
local entry = require "tidemark.job.cache.entry"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local runtimes = require "tidemark.job.containers.runtimes"
local tables = require "tidemark.util.tables"

local M = {}

---These are unset because they would send the file to another folder.
local ENV = {
  APPTAINER_PULLDIR = false,
  APPTAINER_PULLFOLDER = false,
  SINGULARITY_PULLDIR = false,
  SINGULARITY_PULLFOLDER = false,
}

---srun takes options from the environment, and inside an allocation would not start a job at all.
---@return table<string, false> changes
local function environment()
  local changes, variables = tables.merge(ENV), core.slurm.variables
  local is_option, is_kept = tables.set(variables.prefixes), tables.set(variables.kept)
  for name in pairs(core.system.environment()) do
    if is_option[name:match("^(%u+)_")] and not is_kept[name] then
      changes[name] = false
    end
  end
  return changes
end

---@param asset Asset
---@param options FetchOptions
function M.fetch(asset, options)
  local details = asset.details
  entry.ensure(asset, options, function(task, target)
    local reference = address.without_needless_tag(details.reference)
    local pull = { reference = reference, file = fs.basename(target) }
    if details.arch ~= core.system.identity().arch then
      pull.arch, pull.registry_arch = details.arch, runtimes.ARCHITECTURES[details.arch]
    end
    local runtime = runtimes.by_name[details.runtime]
    local srun = runtime.puller and not fs.which(runtime.puller) and asset.on_a_node
    srun = srun and fs.which(srun[1]) and srun or nil
    function pull.run(argv)
      local settings = { cwd = fs.dirname(target), env = environment(), code = "ENETWORK" }
      return task:run(tables.extend(tables.extend({}, srun), argv), settings)
    end
    local why = srun and ("%s is not here, so a job is "):format(runtime.puller) or ""
    task:begin(why .. "pulling")
    runtime.pull(pull)
    problem.check(fs.kind(target) == "file", "the pull ended well, but left no image")
  end)
end

return M
