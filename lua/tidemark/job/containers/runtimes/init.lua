-- The container runtimes. Each pulls an image into one file, and turns a container into the words
-- that go before a command.
local apptainer = require "tidemark.job.containers.runtimes.apptainer"
local fs = require "tidemark.util.fs"
local tables = require "tidemark.util.tables"

local M = {}

---@class Runtime
---@field programs? string[]  the first that the node has is used; none if it is a part of srun
---@field variable? string  that holds the program's path
---@field file string  the name of its images in the cache
---@field forms table<string, true>  of the images that it can use
---@field advice string  for any other form
---@field shell? string  its file in job/runtime, which defines tm_prepare_NAME SCRATCH
---@field lacks_mpi? boolean  ranks in its containers cannot reach their launcher
---@field puller? string  the one program that `pull` runs, which may as well run on a node
---@field pull fun(pull: Pull)
---@field srun_flags? fun(call: ContainerCall): string[]  if srun starts it, before its `words`
---@field words fun(call: ContainerCall): string[], string[]?  and commands that the words rely on

---@class Pull
---@field reference string  such as "docker://registry.example/tool:1"
---@field arch? string  only if it is not this machine's, since old versions lack the flag
---@field registry_arch? string  the same, as registries name it
---@field file string  to make, in the folder where `run` runs its commands
---@field run fun(argv: string[]): string

---The kernel and the registries have different names for an architecture.
M.ARCHITECTURES = {
  x86_64 = "amd64",
  aarch64 = "arm64",
  ppc64le = "ppc64le",
  riscv64 = "riscv64",
  s390x = "s390x",
}

---@type table<string, Runtime>
M.by_name = {
  apptainer = apptainer({ "apptainer", "singularity" }),
  singularity = apptainer({ "singularity" }),
  pyxis = require "tidemark.job.containers.runtimes.pyxis",
  podman = require "tidemark.job.containers.runtimes.podman",
}

---@class RuntimeClues
---@field form? string  of the image
---@field has_pyxis? fun(): boolean?  asks srun, which may not answer; absent where no srun is used
---@field needs_mpi? boolean
---@field prefers_pyxis? boolean  the image or the arguments were made for it

local PREFERENCE = { "apptainer", "singularity", "pyxis", "podman" }

---Only Pyxis can be asked about the compute nodes. They may have a runtime that this machine lacks,
---so there is always an answer.
---@param clues RuntimeClues
---@return string name
function M.detect(clues)
  local form, has_pyxis = clues.form, clues.has_pyxis
  local able = tables.filter(PREFERENCE, function(name)
    -- Podman's archives are known by their names or their bytes, so any other file is not one.
    local takes_it = M.by_name[name].forms[form or "squashfs"]
    return takes_it and (has_pyxis or name ~= "pyxis")
  end)
  if clues.prefers_pyxis and tables.set(able).pyxis and has_pyxis and has_pyxis() ~= false then
    return "pyxis"
  end
  local installed = tables.find(able, function(name)
    if name ~= "pyxis" or not has_pyxis then
      return not (clues.needs_mpi and M.by_name[name].lacks_mpi) and fs.which(name)
    end
    -- An image that cannot be seen is more often Apptainer's, as enroot names its own .sqsh.
    return form and has_pyxis() or has_pyxis() ~= false and fs.which("enroot")
  end)
  return installed or able[1] or PREFERENCE[1]
end

return M
