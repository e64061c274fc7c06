-- Pyxis is a plugin of Slurm. Given these flags, srun starts each task inside the image.
local mounts = require "tidemark.job.containers.mounts"
local tables = require "tidemark.util.tables"

---@param call ContainerCall
---@return string[]
local function words_of(call)
  local words = {
    "--container-image=" .. call.image,
    "--container-mounts=" .. table.concat(tables.map(call.mounts, mounts.spell), ","),
    "--container-workdir=" .. call.workdir,
    "--no-container-mount-home",
    call.writable and "--container-writable" or "--container-readonly",
  }
  if #call.variables > 0 then
    -- Otherwise the image's own values would win.
    words[#words + 1] = "--container-env=" .. table.concat(call.variables, ",")
  end
  words[#words + 1] = call.args
  return words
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

---@type Runtime
return {
  file = "image.sqsh",
  forms = tables.set({ "docker", "squashfs" }),
  advice = "use docker://, a .sqsh file from `enroot import`, or another runtime",
  refuses_in_paths = ":,",
  words = words_of,
  pull = function(pull)
    local argv = tables.extend({ "enroot", "import" }, pull.arch and { "--arch", pull.arch })
    pull.run(tables.extend(argv, { "--output", pull.file, "--", enroot_reference(pull.reference) }))
  end,
}
