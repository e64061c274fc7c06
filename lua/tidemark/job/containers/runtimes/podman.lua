-- Rootless Podman. Its store is per node, so the image comes from an archive in the cache.
local mounts = require "tidemark.job.containers.mounts"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

---Podman passes on no variable by itself.
local PASSED = '--env "TIDEMARK_*" --env "SLURM_*" --env "PMI*" --env "OMPI_*"'

---@param call ContainerCall
---@return string[]
local function words_of(call)
  local words = {
    call.program,
    "run --rm --init --userns=keep-id --group-add=keep-groups --network=host --ipc=host",
    "--entrypoint= --workdir " .. call.workdir,
    PASSED,
  }
  for _, name in ipairs(call.variables) do
    words[#words + 1] = "--env " .. name
  end
  if call.gpus then
    words[#words + 1] = "--device nvidia.com/gpu=all --env CUDA_VISIBLE_DEVICES"
  end
  words[#words + 1] = not call.writable and "--read-only" or nil
  for _, mount in ipairs(call.mounts) do
    words[#words + 1] = "--volume " .. mounts.spell(mount)
  end
  words[#words + 1] = call.args
  words[#words + 1] = "docker-archive:" .. call.image
  return words
end

---The image is saved by its id, since its tag could move in the meantime.
---@param pull Pull
local function pull_image(pull)
  local argv = { "podman", "pull", "--quiet" }
  tables.extend(argv, pull.arch and { "--arch", pull.registry_arch })
  local id = pull.run(tables.extend(argv, { pull.reference })):match("(%x+)%s*$")
  problem.check(id and #id == 64, "podman pull did not print the image's id")
  pull.run({ "podman", "save", "--format", "docker-archive", "--output", pull.file, id })
end

---@type Runtime
return {
  programs = { "podman" },
  variable = "TIDEMARK_PODMAN",
  file = "image.tar",
  forms = tables.set({ "docker", "tar" }),
  advice = "use docker://, a .tar file from `podman save`, or another runtime",
  refuses_in_paths = ":",
  words = words_of,
  pull = pull_image,
}
