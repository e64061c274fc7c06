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
---@field refuses_in_paths? string  characters that its mounts cannot hold
---@field pull fun(pull: Pull)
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

local PREFERENCE = { "apptainer", "singularity", "pyxis", "podman" }

local function is_installed(name)
  return fs.which(name == "pyxis" and "enroot" or name) ~= nil
end

---Compute nodes may have a runtime that this machine lacks, so there is always an answer.
---@param form? string  of the image
---@param can_use_pyxis? boolean
---@return string name
function M.detect(form, can_use_pyxis)
  local able = tables.filter(PREFERENCE, function(name)
    return (can_use_pyxis or name ~= "pyxis") and (not form or M.by_name[name].forms[form])
  end)
  return tables.find(able, is_installed) or able[1] or PREFERENCE[1]
end

return M
