-- Makes a recipe for NIXLBench, which measures transfers between processes, or to and from storage.
local T = require "tidemark.recipe.types"
local checks = require "tidemark.workloads.nixl.checks"
local command = require "tidemark.workloads.nixl.command"
local common = require "tidemark.recipe.fields.common"
local fields = require "tidemark.workloads.fields"
local fs = require "tidemark.util.fs"
local inputs = require "tidemark.recipe.fields.inputs"
local markers = require "tidemark.recipe.markers"
local origin = require "tidemark.recipe.lua.origin"
local services = require "tidemark.recipe.services"
local settings = require "tidemark.workloads.nixl.settings"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local writer = require "tidemark.recipe.lua.writer"

local M = {}

---Moves secret flags from the parameters to the environment, so that no file holds their values.
---@param params table  loses the secrets among its flags
---@return table<string, string> variables  by flag
---@return table env
local function take_secrets(params)
  local plain, variables, env = {}, {}, {}
  if type(params.flags) ~= "table" or params.flags[1] then
    return variables, env
  end
  for name, value in pairs(params.flags) do
    if markers.kind(value) == "secret" then
      variables[name], env[value.variable] = value.variable, value
    else
      plain[name] = value
    end
  end
  params.flags = next(plain) ~= nil and plain
  return variables, env
end

---Commands start in the attempt's folder, so a relative path is made absolute now.
local function program_at(path, is_contained, place)
  path = text.scalar(path)
  if is_contained or not path:find("/") then
    return path
  end
  local beside = fs.absolute(path, place:dir())
  return not fs.kind(beside) and fs.kind(path) and fs.absolute(path) or beside
end

---Returns the paths that a storage backend measures, and refuses any that means nothing in a job.
---@param run NixlRun
---@return string[] paths  folders, and the devices of GUSLI
local function storage_paths(run, place)
  local flags, paths = run.flags, {}
  local function absolute(name, path)
    if not path:find("^/") then
      place:at(name):fail("'%s' must be an absolute path, as the node sees it", path)
    end
    return path
  end
  if run.uses_files and flags.filenames then
    for _, file in ipairs(text.split(flags.filenames, ",")) do
      local dir = fs.dirname(absolute("filenames", file))
      paths[#paths + 1] = (dir == "/" or dir == "/dev") and file or dir
    end
  elseif run.uses_files and flags.filepath then
    paths[1] = absolute("filepath", flags.filepath)
  elseif flags.backend == "GUSLI" then
    for _, device in ipairs(text.split(flags.device_list or "", ",")) do
      local path = device:match("^%d+:[FK]:(.*)")
      paths[#paths + 1] = path and absolute("device_list", path)
    end
  end
  return paths
end

local function target_of(mount)
  if type(mount) == "table" then
    return mount.target or mount.source
  end
  return mount:match("^[^:]*:(/[^:]*)") or mount:match("^[^:]*")
end

local function is_covered(path, mounts)
  return tables.any(mounts, function(mount)
    local target = target_of(mount):gsub("/+$", "") .. "/"
    return (path .. "/"):sub(1, #target) == target
  end)
end

---The measured paths are mounted, so that a container measures the node's storage and not its own.
---@param run NixlRun
---@param given (string|table)[]  the recipe's mounts, which may say where a path is
---@param place Place
---@return (string|table)[] mounts
local function with_storage_mounts(run, given, place)
  local mounts = tables.extend({}, given)
  for _, path in ipairs(storage_paths(run, place)) do
    if not is_covered(path, given) then
      mounts[#mounts + 1] = { source = writer.literal(path) }
    end
  end
  return mounts
end

---@param place Place
local function resources_of(place)
  return {
    count = function(p)
      return p.nodes.hosts and #p.nodes.hosts or 1
    end,
    tasks = function(p)
      local processes = settings.of(p, place).processes
      if p.nodes.count > processes then
        local excess = "the flags make %s, which leaves some of %d nodes idle; lower the count"
        local counted = processes == 1 and "one process" or processes .. " processes"
        place:at("nodes"):fail(excess, counted, p.nodes.count)
      end
      return processes
    end,
    tasks_per_node = function(p)
      return math.ceil(settings.of(p, place).processes / p.nodes.count)
    end,
  }
end

---@param place Place
local function run_of(place, image_of, secrets, prologue)
  return function(p)
    local run = settings.of(p, place)
    if p.nodes.total.tasks ~= run.processes then
      local mismatch = "the flags make %d processes, and tasks is %d; leave tasks to the workload"
      place:at("nodes"):fail(mismatch, run.processes, p.nodes.total.tasks)
    end
    checks.apply(run, p.nodes, place)
    -- The paths are checked here too, since a point without a container has no mounts.
    storage_paths(run, place)
    local program = program_at(run.own.path_to_benchmark or "nixlbench", image_of(p), place)
    return (prologue and prologue .. "\n" or "") .. command.script(run, program, secrets)
  end
end

---@param place Place
local function services_of(place, image_of, given)
  return function(p)
    local run, declared = settings.of(p, place), type(given) == "function" and given(p) or given
    if not run.has_own_etcd then
      return declared
    end
    local own = run.own
    local program = program_at(own.etcd_path or "etcd", own.etcd_image or image_of(p), place)
    local etcd = services.make("etcd", {
      program = writer.literal(program),
      container = own.etcd_image and writer.literal(own.etcd_image),
      ready_timeout = own.etcd_timeout,
    })
    return tables.merge({ etcd = etcd }, declared)
  end
end

---@param place Place
local function container_of(place, image_of, container)
  return tables.merge(container, {
    image = container.image or image_of,
    mounts = function(p)
      local run, given = settings.of(p, place), container.mounts or {}
      return with_storage_mounts(run, type(given) == "function" and given(p) or given, place)
    end,
  })
end

---Checks the table of results against the settings that were sent, since the parser knows only
---those that nixlbench printed.
---@param place Place
local function check_of(place)
  return function(m, p)
    local flags = settings.of(p, place).flags
    for _, part in ipairs({ "block", "batch" }) do
      local limit, largest = tonumber(flags[("max_%s_size"):format(part)]), 0
      for _, key in ipairs(m.latency.keys) do
        largest = math.max(largest, key[part])
      end
      if limit and (largest * 2 <= limit or largest > limit) then
        return false, ("the table ends at a %s size of %d, not %d"):format(part, largest, limit)
      end
    end
    return true
  end
end

---srun inherits the job's distribution, and a cyclic one puts initiators beside their targets.
local function launcher_of(others, place)
  local given = type(others.launcher) == "table" and others.launcher
    or { others.launcher or "srun" }
  if others.on or given[1] ~= "srun" then
    local reason = "the workload starts and places its processes itself, with srun"
    place:at(others.on and "on" or "launcher"):fail(reason)
  end
  T.check(common.words, given.args or {}, place:at("launcher"):at("args"))
  return tables.merge(given, { args = tables.extend({ "--distribution=block" }, given.args) })
end

---@param given table  settings, and any field of a recipe but those that say what runs
---@return Recipe
function M.new(given)
  local place = origin.here()
  local others, extras = fields.divide(given, settings.IS_SETTING, { prologue = T.text }, place)
  others.launcher = launcher_of(others, place)
  T.check(inputs.container, others.container or false, place:at("container"))
  local container = others.container or {}
  container = type(container) == "table" and container or { image = container }
  others.params = tables.merge(settings.DEFAULTS, others.params)
  local secrets, env = take_secrets(others.params)
  local function image_of(p)
    local image = settings.of(p, place).own.image
    if image and container.image then
      place:at("image"):fail("container names an image already; keep one")
    end
    return image or container.image or false
  end

  return fields.recipe(tables.merge({ max_parallel = 1 }, others), {
    env = tables.merge(others.env, env),
    resources = tables.merge(resources_of(place), others.resources),
    container = container_of(place, image_of, container),
    services = services_of(place, image_of, others.services),
    ports = tables.extend({ "asio" }, others.ports),
    run = run_of(place, image_of, secrets, extras.prologue),
    parse = { format = "nixlbench" },
    check = check_of(place),
  })
end

return M
