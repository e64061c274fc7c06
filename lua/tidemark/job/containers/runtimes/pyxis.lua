-- Pyxis is a plugin of Slurm. Given these flags, srun starts each task inside the image. What
-- depends on the node is decided there, in job/runtime/pyxis.sh.
local core = require "tidemark.core"
local mounts = require "tidemark.job.containers.mounts"
local tables = require "tidemark.util.tables"

---Colons and commas part the mounts. Pyxis writes them between double quotes in a bash script, and
---has no way to escape the other characters.
local NOT_IN_PATHS = '[:,$`"]'

local TAKES_A_VALUE = tables.set({ "image", "mounts", "workdir", "env", "name" })

local NAMED = "Pyxis reuses a container that has the name in --container-name, whatever its image, "
  .. "and then the results name an image that did not run"

---@param word string  as Tidemark quotes it, with double quotes only around the job's variables
---@return string text  without those variables
local function literal_part(word)
  return (
    word:gsub([['"'"']], ""):gsub("([^']*)('?[^']*'?)", function(bare, quoted)
      return bare:gsub('"[^"]*"', ""):gsub("%$$", "") .. quoted
    end)
  )
end

---@param call ContainerCall
local function check_paths(call)
  local words = { core.template.quote(call.root) }
  for _, mount in ipairs(call.mounts) do
    tables.extend(words, { mount.source, mount.target })
  end
  for _, word in ipairs(words) do
    local character = literal_part(word):match(NOT_IN_PATHS)
    if character then
      call.place:fail("pyxis cannot mount %s, as it holds '%s'", word, character)
    end
  end
  local all = table.concat(tables.extend(words, { call.workdir, call.args }), " ")
  for name in all:gmatch("%${?TIDEMARK_JOB_(%u+)") do
    if name == "RANK" or name == "HOST" or name == "ADDRESS" then
      local message = "pyxis gives all tasks the same mounts and workdir, so {{job.%s}} cannot be "
        .. "in them; mount the folder above, and let the command choose"
      call.place:fail(message, name:lower())
    end
  end
end

---@param call ContainerCall
---@return table<string, string[]> given  the values of the user's own flags, such as `mounts`
local function flags_of_user(call)
  local code = ("srun %s %s"):format(call.launcher_args or "", call.args or "")
  local given, words = {}, {}
  for _, command in ipairs(core.template.commands(code)) do
    words = command[1] == "srun" and command or words
  end
  for index, word in ipairs(words) do
    local name, value = word:gsub("^%-%-no%-", "--"):match("^%-%-container%-([%a-]+)=?(.*)")
    if name then
      value = value == "" and TAKES_A_VALUE[name] and words[index + 1] or value
      given[name] = tables.extend(given[name] or {}, { value })
    end
  end
  return given
end

---Slurm gives the nodes only the last value of a flag, so the user's values are repeated in ours.
---@param call ContainerCall
---@param name string
---@param ours string[]  shell words
---@param theirs? string[]  texts, in which variables are still to be expanded
---@return string? flag
local function list_flag(call, name, ours, theirs)
  for _, value in ipairs(theirs or {}) do
    local character = value:gsub("%${?[%a_]", ""):match('[$`"]')
    if character then
      call.place:fail(
        "pyxis cannot take --container-%s=%s, as it holds '%s'",
        name,
        value,
        character
      )
    end
    ours[#ours + 1] = ('"%s"'):format((value:gsub("\\", "\\\\")))
  end
  return ours[1] and ("--container-%s=%s"):format(name, table.concat(ours, ","))
end

---Tidemark's own shell in the container needs the image's PATH. enroot reads a value line by line,
---so it would take the second line for another variable.
---@param call ContainerCall
---@return string[] names  for --container-env, without which the image's own values would win
---@return string[] assignments  for the command alone
local function sort_variables(call)
  local names, assignments = {}, {}
  for _, name in ipairs(call.variables) do
    local word = call.values[name]
    if word and (name == "PATH" or word:find("\n") or word:find("\\x0a")) then
      assignments[#assignments + 1] = name .. "=" .. word
    else
      names[#names + 1] = name
    end
  end
  return names, assignments
end

---Pyxis refuses two flags that contradict each other, so ours give way to the user's.
---@param call ContainerCall
---@return string[]
local function flags_of(call)
  check_paths(call)
  local given = flags_of_user(call)
  if given.image then
    call.place:fail("this is the image already, so leave --container-image out of the arguments")
  elseif given.name then
    call.place:warn(NAMED)
  end
  local flags = { call.args }
  flags[#flags + 1] = "--container-image=" .. call.image
  flags[#flags + 1] = list_flag(call, "mounts", tables.map(call.mounts, mounts.spell), given.mounts)
  flags[#flags + 1] = not given.workdir and "--container-workdir=" .. call.workdir or nil
  flags[#flags + 1] = not given["mount-home"] and "--no-container-mount-home" or nil
  if not (given.writable or given.readonly) then
    -- HOME is in the image, and most programs write there. Each step has a copy of its own.
    flags[#flags + 1] = call.writable == false and "--container-readonly" or "--container-writable"
  end
  flags[#flags + 1] = list_flag(call, "env", (sort_variables(call)), given.env)
  return flags
end

---@param call ContainerCall
---@return string[]
local function words_of(call)
  local _, assignments = sort_variables(call)
  return assignments[1] and tables.extend({ "env" }, assignments) or {}
end

local IS_DOCKER_HUB = tables.set({ "docker.io", "index.docker.io", "registry-1.docker.io" })

---Enroot wants # after the registry, and takes a digest in the place of the tag. Up to 4.1.2 it
---knows neither Docker Hub's short name, nor that the official images there are in library/.
local function enroot_reference(reference)
  local name = reference:match("://(.*)"):gsub("@", ":")
  local first, rest = name:match("^([^/]*)/(.*)$")
  if IS_DOCKER_HUB[first] then
    name = "registry-1.docker.io#" .. (rest:find("/") and "" or "library/") .. rest
  elseif first and (first:find("[.:]") or first == "localhost") then
    name = first .. "#" .. rest
  end
  return "docker://" .. name
end

---@type Runtime
return {
  puller = "enroot",
  file = "image.sqsh",
  forms = tables.set({ "docker", "squashfs" }),
  advice = "use docker://, a .sqsh file from `enroot import`, or another runtime",
  srun_flags = flags_of,
  words = words_of,
  pull = function(pull)
    local argv = tables.extend({ "enroot", "import" }, pull.arch and { "--arch", pull.arch })
    pull.run(tables.extend(argv, { "--output", pull.file, "--", enroot_reference(pull.reference) }))
  end,
}
