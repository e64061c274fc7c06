-- Pyxis is a plugin of Slurm. Given these flags, srun starts each task inside the image.
local tables = require "tidemark.util.tables"

---@param mount Mount
local function spell(mount)
  return ("%s:%s%s"):format(mount.source, mount.target, mount.read_only and ":ro" or "")
end

---@param container ContainerCall
---@return string[]
local function words_of(container)
  local words = {
    "--container-image=" .. container.image,
    "--container-mounts=" .. table.concat(tables.map(container.mounts, spell), ","),
    "--container-workdir=" .. container.workdir,
    "--no-container-mount-home",
    container.writable and "--container-writable" or "--container-readonly",
  }
  if #container.variables > 0 then
    -- Otherwise the image's own values would win.
    words[#words + 1] = "--container-env=" .. table.concat(container.variables, ",")
  end
  words[#words + 1] = container.args
  return words
end

---@type Runtime
return { programs = {}, is_part_of_srun = true, refuses_in_paths = ":,", words = words_of }
