-- Puts commands into containers.
local core = require "tidemark.core"
local datasets = require "tidemark.plan.inputs.datasets"
local images = require "tidemark.job.containers.images"
local mounts = require "tidemark.job.containers.mounts"
local render = require "tidemark.recipe.render"
local request = require "tidemark.recipe.request"
local runtimes = require "tidemark.job.containers.runtimes"
local tables = require "tidemark.util.tables"
local variants = require "tidemark.plan.variants"
local wrap = require "tidemark.job.wrap"

local M = {}

local quote = core.template.quote

---@class Container
---@field place Place
---@field asset Asset
---@field runtime_name string
---@field runtime Runtime
---@field image string  a shell word
---@field mounts Mount[]
---@field workdir string
---@field writable? boolean
---@field args? string

local function value_of(setting)
  return setting and setting.value
end

local function check_pyxis(supply, place)
  if not supply.plan.setting.on_slurm then
    place:fail("Pyxis is a part of srun; on this machine use apptainer or podman as the runtime")
  elseif supply.launcher == "mpirun" then
    place:fail('Pyxis is a part of srun, so it cannot work with launcher = "mpirun"')
  end
end

---@param supply Supply
---@param settings table<string, Setting>  the container's fields
---@param mount_lists Setting[]
---@return Container?
function M.describe(supply, settings, mount_lists)
  if not settings.image then
    local _, any = tables.sorted_pairs(settings)()
    any.place:fail("the container has no image")
  end
  local point, place = supply.point, settings.image.place
  local asset, runtime_name = images.choose(supply, settings)
  if not asset or not runtime_name then
    return nil
  end
  local runtime = runtimes.get(runtime_name)
  if runtime.is_part_of_srun then
    check_pyxis(supply, place)
  end
  local fields = { stage = value_of(settings.stage), remote = value_of(settings.remote) }
  local copy = supply:stage(asset, fields, "TIDEMARK_IMAGE_" .. asset.key:sub(1, 8), place)
  local workdir, args = settings.workdir, settings.args
  return {
    place = place,
    asset = asset,
    runtime_name = runtime_name,
    runtime = runtime,
    image = copy and ('"$%s"'):format(copy) or quote(asset.path),
    mounts = point:seen_by({ on_host = true }, mounts.render, mount_lists, point),
    workdir = workdir and mounts.target(workdir.value, point, workdir.place) or '"$PWD"',
    writable = value_of(settings.writable),
    args = args and render.words(args.value, point, args.place),
  }
end

---The container of a service or a step.
---@param supply Supply
---@param given any  nil for the recipe's, false for none
---@param place Place
---@return Container?
function M.of_part(supply, given, place)
  if given == nil then
    return supply:container()
  elseif not given then
    return nil
  end
  local own = { mounts = { variants.site_mounts(supply.plan.site) } }
  variants.lay_container(own, given, place)
  return M.describe(supply, own.container or {}, own.mounts)
end

---What templates have named is mounted where they say it is.
---@param supply Supply
---@param container Container
---@return Mount[]
local function all_mounts(supply, container)
  local point, words = supply.point, { '"$TIDEMARK_TRIAL_DIR"' }
  words[#words + 1] = supply:has_scratch() and '"$TIDEMARK_JOB_SCRATCH"' or nil
  words[#words + 1] = point.build_dir and quote(point.build_dir)
  for dir in tables.sorted_pairs(point.named_dirs or {}) do
    words[#words + 1] = dir ~= "/" and quote(dir) or nil
  end
  local all = tables.map(words, function(word)
    return { source = word, target = word }
  end)
  return mounts.in_order(
    tables.extend(tables.extend(all, datasets.mounts(supply)), container.mounts)
  )
end

local function check_paths(supply, container, all)
  local refused = container.runtime.refuses_in_paths
  local paths = { supply.plan.root }
  for _, mount in ipairs(all) do
    tables.extend(paths, { mount.source, mount.target })
  end
  for _, path in ipairs(refused and paths or {}) do
    local character = path:match("[" .. refused .. "]")
    if character then
      local name = container.runtime_name
      container.place:fail("%s cannot mount %s, as it holds '%s'", name, path, character)
    end
  end
end

local function asks_for_gpus(wanted)
  return (wanted.gpus or wanted.gpus_per_task or request.gpus_per_node(wanted)) ~= nil
end

---The image may set them itself.
---@param env Variable[]
---@return string[] words  to go before a command in the container
local function unsetting(env)
  local is_unset = {}
  for _, variable in ipairs(env) do
    is_unset[variable.name] = not variable.word and not variable.secret or nil
  end
  return next(is_unset) and { "env -u " .. table.concat(tables.keys(is_unset), " -u ") } or {}
end

---@param supply Supply
---@param container Container
---@param env Variable[]
---@return string[] words, string[] preparation
local function call(supply, container, env)
  local runtime, is_set, values = container.runtime, {}, {}
  for _, variable in ipairs(env) do
    is_set[variable.name] = (variable.word or variable.secret) and true
    values[variable.name] = variable.word
  end
  local program = runtime.variable and ('"$%s"'):format(runtime.variable)
  if program and is_set.PATH then
    -- That PATH is meant for the image, and the runtime has helpers to find.
    program = '/usr/bin/env PATH="$TIDEMARK_HOST_PATH" ' .. program
  end
  local all, names = all_mounts(supply, container), tables.keys(is_set)
  check_paths(supply, container, all)
  local described = {
    program = program,
    image = container.image,
    mounts = all,
    workdir = container.workdir,
    variables = names,
    values = values,
    gpus = asks_for_gpus(supply.point:request()),
    writable = container.writable,
    args = container.args,
  }
  return runtime.words(described), runtime.preparation and runtime.preparation(described) or {}
end

---@param supply Supply
---@param container Container
---@param command Command
---@param env Variable[]
---@return string script, string[]? srun_flags
function M.enclose(supply, container, command, env)
  local words, lines = call(supply, container, env)
  local inside = tables.extend(unsetting(env), { render.as_words(command) })
  if container.runtime.is_part_of_srun then
    return #inside > 1 and "exec " .. table.concat(inside, " ") or command.script, words
  end
  lines[#lines + 1] = wrap(tables.extend(tables.extend({ "exec" }, words), inside))
  return table.concat(lines, "\n")
end

---@param supply Supply
---@param container Container
---@param env Variable[]
---@return string code  for the first line of a script, which defines what {{contain}} stands for
function M.define_prefix(supply, container, env)
  local words, commands = call(supply, container, env)
  local prefix = table.concat(tables.extend(words, unsetting(env)), " ")
  return table.concat(tables.extend(commands, { ("tm_contain=(%s); "):format(prefix) }), "; ")
end

return M
