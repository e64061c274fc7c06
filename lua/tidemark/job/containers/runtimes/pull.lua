-- What each container runtime can use, and how it pulls an image into one file.
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

---The kernel and the registries have different names for an architecture.
M.ARCHITECTURES = {
  x86_64 = "amd64",
  aarch64 = "arm64",
  ppc64le = "ppc64le",
  riscv64 = "riscv64",
  s390x = "s390x",
}

---@class Pull
---@field reference string  such as "docker://registry.example/tool:1"
---@field arch? string  only if it is not this machine's, since old versions lack the flag
---@field file string  to make, in the folder where `run` runs its commands
---@field run fun(argv: string[]): string

---@class ImageRuntime
---@field file string  the name of its images in the cache
---@field forms table<string, true>
---@field advice string  for any other form
---@field pull fun(pull: Pull)

local function with_arch(argv, arch)
  return tables.extend(argv, arch and { "--arch", arch })
end

---@return ImageRuntime
local function sif_runtime(program)
  return {
    file = "image.sif",
    forms = tables.set({ "docker", "oras", "definition", "sif", "squashfs", "folder" }),
    advice = ("use docker://, or save it as a tar and run `%s build %s`"):format(
      program,
      "IMAGE.sif docker-archive:IMAGE.tar"
    ),
    pull = function(pull)
      -- Apptainer's own cache would hold a second copy, against the same quota.
      local argv = with_arch({ program, "pull", "--disable-cache" }, M.ARCHITECTURES[pull.arch])
      pull.run(tables.extend(argv, { pull.file, pull.reference }))
    end,
  }
end

---Enroot wants # after the registry, and takes a digest in the place of the tag.
local function enroot_reference(reference)
  local name = reference:match("://(.*)")
  local repository, digest = name:match("^(.*)@(.*)$")
  if repository then
    name = repository:gsub(":[^:/]*$", "") .. ":" .. digest
  end
  local first, rest = name:match("^([^/]*)/(.*)$")
  if first and (first:find("[.:]") or first == "localhost") then
    name = first .. "#" .. rest
  end
  return "docker://" .. name
end

---@param pull Pull
local function pull_with_enroot(pull)
  local argv = with_arch({ "enroot", "import" }, pull.arch)
  pull.run(tables.extend(argv, { "--output", pull.file, "--", enroot_reference(pull.reference) }))
end

---Podman's store is per node, so jobs get an archive. Saving by id is safe from a moving tag.
---@param pull Pull
local function pull_with_podman(pull)
  local argv = with_arch({ "podman", "pull", "--quiet" }, M.ARCHITECTURES[pull.arch])
  local id = pull.run(tables.extend(argv, { pull.reference })):match("(%x+)%s*$")
  problem.check(id and #id == 64, "podman pull did not print the image's id")
  pull.run({ "podman", "save", "--format", "docker-archive", "--output", pull.file, id })
end

---@type table<string, ImageRuntime>
M.by_name = {
  apptainer = sif_runtime("apptainer"),
  singularity = sif_runtime("singularity"),
  pyxis = {
    file = "image.sqsh",
    forms = tables.set({ "docker", "squashfs" }),
    advice = "use docker://, a .sqsh file from `enroot import`, or another runtime",
    pull = pull_with_enroot,
  },
  podman = {
    file = "image.tar",
    forms = tables.set({ "docker", "tar" }),
    advice = "use docker://, a .tar file from `podman save`, or another runtime",
    pull = pull_with_podman,
  },
}

return M
