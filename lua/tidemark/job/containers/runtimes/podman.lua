-- Rootless Podman. Its store is per node, so the image comes from an archive in the cache.

---Podman passes on no variable by itself.
local PASSED = '--env "TIDEMARK_*" --env "SLURM_*" --env "PMI*" --env "OMPI_*"'

---@param container ContainerCall
---@return string[]
local function words_of(container)
  local words = {
    container.program,
    "run --rm --init --userns=keep-id --group-add=keep-groups --network=host --ipc=host",
    "--entrypoint= --workdir " .. container.workdir,
    PASSED,
  }
  for _, name in ipairs(container.variables) do
    words[#words + 1] = "--env " .. name
  end
  if container.gpus then
    words[#words + 1] = "--device nvidia.com/gpu=all --env CUDA_VISIBLE_DEVICES"
  end
  words[#words + 1] = not container.writable and "--read-only" or nil
  for _, mount in ipairs(container.mounts) do
    local mode = mount.read_only and ":ro" or ""
    words[#words + 1] = ("--volume %s:%s%s"):format(mount.source, mount.target, mode)
  end
  words[#words + 1] = container.args
  words[#words + 1] = "docker-archive:" .. container.image
  return words
end

---@type Runtime
return {
  programs = { "podman" },
  variable = "TIDEMARK_PODMAN",
  refuses_in_paths = ":",
  words = words_of,
}
