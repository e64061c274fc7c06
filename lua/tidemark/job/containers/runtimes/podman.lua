-- Podman. Its store is per node, so the image comes from an archive in the cache. What depends on
-- the node and the user is decided there, in job/runtime/podman.sh.
local core = require "tidemark.core"
local problem = require "tidemark.util.problem"
local shell = require "tidemark.job.shell"
local tables = require "tidemark.util.tables"

---Podman passes on no variable by itself. Those of MPI's launchers make an MPI program fail, where
---without them each task would run as a world of its own.
local PASSED = '--env "TIDEMARK_*" --env "SLURM_*" --env "PMI*" --env "OMPI_*"'

---@param call ContainerCall
---@return string[] words, string[] preparation
local function words_of(call)
  local preparation = {}
  local words = {
    '"$BASH" -pc "$TIDEMARK_PODMAN_SCRIPT" podman',
    core.template.quote(table.concat(call.variables, " ")),
    call.gpus and "gpus" or "''",
    -- Any other log driver would keep a second copy of the output.
    "--rm --init --quiet --log-driver=passthrough --network=host --ipc=host",
    -- SELinux would close the mounted folders.
    "--security-opt=label=disable --entrypoint= --workdir " .. call.workdir,
    PASSED,
    '"${tm_mounts[@]}"',
  }
  -- The image's files belong to its root, and the command runs as the job's user.
  words[#words + 1] = call.writable and "--cap-add=DAC_OVERRIDE" or "--read-only"
  words[#words + 1] = call.args
  words[#words + 1] = "-- " .. call.image
  for _, mount in ipairs(call.mounts) do
    shell.add(preparation, "tm_bind", mount.source, mount.target, mount.read_only and ",ro" or nil)
  end
  return words, preparation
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
  shell = "podman",
  lacks_mpi = true,
  words = words_of,
  pull = pull_image,
}
