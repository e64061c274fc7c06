-- Reads a system file of CloudAI, which gives resources to each test and can also serve as a site.
local request = require "tidemark.recipe.request"
local shell = require "tidemark.recipe.import.cloudai.shell"
local tables = require "tidemark.util.tables"
local variables = require "tidemark.recipe.import.cloudai.variables"
local writer = require "tidemark.recipe.lua.writer"

local M = {}

local USED = [[name scheduler install_path output_path default_partition partitions account mpi
  distribution gpus_per_node ntasks_per_node global_env_vars extra_srun_args extra_sbatch_args
  container_mount_home]]

local IGNORED = [[cache_docker_images_locally monitor_interval status_retry_pause_seconds reports
  extra_transient_status_errors hf_home_path data_repository]]

local BACKENDS = { slurm = "slurm", standalone = "local" }

local RESOURCES = {
  default_partition = "partition",
  account = "account",
  gpus_per_node = "gpus_per_node",
  ntasks_per_node = "tasks_per_node",
}

---@class CloudaiSystem
---@field root FileValue
---@field backend? string
---@field resources table
---@field variables CloudaiVariables
---@field srun_args string[]
---@field mpi? string
---@field install_path? string
---@field output_path? string

---These are the long names of sbatch's short flags.
local LONG_NAMES = {
  A = "account",
  C = "constraint",
  G = "gpus",
  J = "job-name",
  L = "licenses",
  N = "nodes",
  c = "cpus-per-task",
  e = "error",
  m = "distribution",
  n = "ntasks",
  o = "output",
  p = "partition",
  q = "qos",
  t = "time",
  w = "nodelist",
  x = "exclude",
}

---@param node FileValue
---@param words string[]
---@return { name: string, value?: string }[] flags
local function flags_in(node, words)
  local flags = {}
  for _, word in ipairs(words) do
    local name, value = word:match("^%-%-([^=]+)=?(.*)$")
    if not name and word:find("^%-%a") then
      name, value = LONG_NAMES[word:sub(2, 2)], word:sub(3)
      name = name or node:fail("write %s in its long form", word:sub(1, 2))
    end
    if name then
      flags[#flags + 1] = { name = "--" .. name, value = value ~= "" and value or nil }
    elseif flags[1] and not flags[#flags].value then
      flags[#flags].value = word
    else
      node:fail("'%s' belongs to no flag", word)
    end
  end
  return flags
end

local function set_resource(resources, field, value, node)
  if field.name == "time" and value then
    -- Slurm reads 10:30 as minutes and seconds.
    value = request.complete_days(value):gsub("^(%d+):(%d+)$", "%1m%2s")
  end
  local parsed, message = field.kind.parse(value or true)
  if parsed == nil then
    node:fail("%s: %s", field.flag, message)
  end
  local number = field.kind.numeric and math.tointeger(tonumber(value))
  resources[field.name] = not value or number or writer.literal(value)
end

---Flags of sbatch become resources, so that plans and results describe the job truly.
---@param resources table  gains them
---@param node FileValue  for messages
---@param words string[]
local function add_sbatch_flags(resources, node, words)
  for _, flag in ipairs(flags_in(node, words)) do
    local field = tables.find(request.fields, function(known)
      return known.flag == flag.name
    end)
    local is_allowed, objection = request.check_flag(flag.name)
    if field then
      set_resource(resources, field, flag.value, node)
    elseif is_allowed then
      local value = not flag.value or writer.literal(flag.value)
      resources.sbatch = tables.merge(resources.sbatch, { [flag.name:sub(3)] = value })
    else
      node:warn("%s has no effect; %s", flag.name, objection)
    end
  end
end

---CloudAI also gives the job the reservation that it finds among srun's arguments.
---@param node FileValue
---@param by_name table<string, FileValue>  the variables
---@return string[] words, string? reservation
function M.srun_arguments(node, by_name)
  local words, reservation = shell.literal_words(node, by_name), nil
  for index, word in ipairs(words) do
    local value = word == "--reservation" and words[index + 1]
      or word:match("^%-%-reservation=(.*)")
    reservation = value or reservation
  end
  return words, reservation
end

local function resources_of(root, by_name)
  local resources = {}
  for key, name in tables.sorted_pairs(RESOURCES) do
    local node, kind = root:at(key), request.by_name[name].kind
    local value = kind.numeric and node:integer(0) or node:text()
    if value and value ~= "" and value ~= 0 then
      resources[name] = kind.numeric and value or writer.literal(value)
    end
  end
  local distribution = root:at("distribution"):text()
  if distribution == "arbitrary" then
    -- Slurm refuses this distribution without the host file that CloudAI writes.
    root:at("distribution"):warn("has no effect; ranks fill the nodes in Slurm's order of them")
  elseif distribution and distribution ~= "" then
    resources.sbatch = { distribution = writer.literal(distribution) }
  end
  local extra = root:at("extra_sbatch_args")
  local words = tables.flat_map(extra:items(), function(item)
    return shell.words(item, by_name)
  end)
  add_sbatch_flags(resources, extra, words)
  return resources
end

local function path_in(node)
  return node:text() and shell.path(node:text())
end

---@param root FileValue  of the kind "missing" where no system is given
---@return CloudaiSystem
function M.read(root)
  root:warn_of_others(USED, IGNORED)
  local scheduler = root:at("scheduler")
  if scheduler:text() and not BACKENDS[scheduler:text()] then
    scheduler:fail("'%s' is not supported; only slurm and standalone are", scheduler:text())
  end
  local global = variables.read(root:at("global_env_vars"))
  local resources = resources_of(root, global.by_name)
  local srun_args, reservation = M.srun_arguments(root:at("extra_srun_args"), global.by_name)
  resources.reservation = resources.reservation or reservation
  return {
    root = root,
    backend = BACKENDS[scheduler:text()],
    resources = resources,
    variables = global,
    srun_args = srun_args,
    mpi = root:at("mpi"):text() or scheduler:text() == "slurm" and "pmix" or nil,
    install_path = path_in(root:at("install_path")),
    output_path = path_in(root:at("output_path")),
  }
end

---Writes the system as a site, and warns about the fields that a site cannot hold.
---@param system CloudaiSystem
---@return string code  of a site file
function M.site_code(system)
  local left_out = tables.extend({}, system.variables.with_code)
  for _, node in ipairs(tables.extend(left_out, { system.root:find("extra_srun_args") })) do
    node:warn("a site cannot hold this, so it has an effect only on CloudAI's own tests")
  end
  local site = writer.record({
    { "name", system.root:at("name"):text() },
    { "backend", system.backend },
    { "resources", system.resources },
    { "mpi", system.mpi },
    { "env", writer.record(system.variables.env) },
    { "cache", system.install_path and system.install_path .. "/tidemark" },
  })
  return (writer.file(writer.call("tm.site", site)))
end

return M
