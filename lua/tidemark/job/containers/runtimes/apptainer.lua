-- Apptainer, and Singularity, which takes the same flags.
local GPU_FLAG = '"$([[ -e /dev/kfd && ! -e /dev/nvidiactl ]] && echo --rocm || echo --nv)"'

-- Unlike --bind, --mount is CSV, and so takes a path with a comma or a colon.
local DEFINE_BIND = [[tm_bind() { tm_mounts+=(--mount ]]
  .. [["type=bind,\"source=${1//\"/\"\"}\",\"destination=${2//\"/\"\"}\"$3"); }]]

---A variable with one of these prefixes wins over the image's own.
local ENV_PREFIXES = { "APPTAINERENV_", "SINGULARITYENV_" }

---Apptainer refuses to pass HOME on, and drops a carriage return at the end of a line.
local function is_mangled(container, name)
  return name == "HOME" or (container.values[name] or ""):find("\\x0d") ~= nil
end

---@param container ContainerCall
---@return string[] commands
local function preparation(container)
  local commands = { DEFINE_BIND }
  for _, mount in ipairs(container.mounts) do
    local mode = mount.read_only and " ,ro" or ""
    commands[#commands + 1] = ("tm_bind %s %s%s"):format(mount.source, mount.target, mode)
  end
  for _, name in ipairs(container.variables) do
    for _, prefix in ipairs(is_mangled(container, name) and {} or ENV_PREFIXES) do
      commands[#commands + 1] = ('export %s%s="$%s"'):format(prefix, name, name)
    end
  end
  return commands
end

---@param container ContainerCall
---@return string[]
local function words_of(container)
  -- Without --no-eval, the values of variables are run through a shell on their way in.
  local words = { container.program, "exec --no-eval --pwd " .. container.workdir }
  words[#words + 1] = container.gpus and GPU_FLAG or nil
  words[#words + 1] = container.writable and "--writable-tmpfs" or nil
  words[#words + 1] = '"${tm_mounts[@]}"'
  words[#words + 1] = container.args
  words[#words + 1] = container.image
  for _, name in ipairs(container.variables) do
    words[#words + 1] = is_mangled(container, name) and ('env %s="$%s"'):format(name, name) or nil
  end
  return words
end

---@type Runtime
return {
  programs = { "apptainer", "singularity" },
  variable = "TIDEMARK_APPTAINER",
  preparation = preparation,
  words = words_of,
}
