-- A system file: what it gives to each test, and the site that it stands for.
local request = require "tidemark.recipe.request"
local sbatch = require "tidemark.recipe.import.cloudai.sbatch"
local shell = require "tidemark.recipe.import.cloudai.shell"
local tables = require "tidemark.util.tables"
local variables = require "tidemark.recipe.import.cloudai.variables"
local writer = require "tidemark.recipe.lua.writer"

local M = {}

local USED = [[name scheduler install_path output_path default_partition partitions account mpi
  distribution gpus_per_node ntasks_per_node global_env_vars extra_srun_args extra_sbatch_args
  container_mount_home]]

local IDLE = [[cache_docker_images_locally monitor_interval status_retry_pause_seconds reports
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
---@field srun_args string[]
---@field mpi? string
---@field install_path? string
---@field output_path? string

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
    -- Slurm refuses that without the host file that CloudAI writes.
    root:at("distribution"):warn("has no effect; ranks fill the nodes in Slurm's order of them")
  elseif distribution and distribution ~= "" then
    resources.sbatch = { distribution = writer.literal(distribution) }
  end
  local extra = root:at("extra_sbatch_args")
  local words = {}
  for _, item in ipairs(extra:items()) do
    tables.extend(words, shell.words(item, by_name))
  end
  sbatch.add(resources, extra, words)
  return resources
end

local function path_in(node)
  return node:text() and shell.path(node:text())
end

---@param root FileValue  of the kind "missing" where no system is given
---@return CloudaiSystem
function M.read(root)
  root:warn_of_others(USED, IDLE)
  local scheduler = root:at("scheduler")
  if scheduler:text() and not BACKENDS[scheduler:text()] then
    scheduler:fail("'%s' is not supported; only slurm and standalone are", scheduler:text())
  end
  local by_name = variables.read(root:at("global_env_vars")).by_name
  local resources = resources_of(root, by_name)
  local srun_args, reservation = sbatch.srun_arguments(root:at("extra_srun_args"), by_name)
  resources.reservation = resources.reservation or reservation
  return {
    root = root,
    backend = BACKENDS[scheduler:text()],
    resources = resources,
    srun_args = srun_args,
    mpi = root:at("mpi"):text() or scheduler:text() == "slurm" and "pmix" or nil,
    install_path = path_in(root:at("install_path")),
    output_path = path_in(root:at("output_path")),
  }
end

---@param system CloudaiSystem
---@return FileValue[] fields  that only CloudAI's own tests can take from it
function M.beyond_a_site(system)
  local fields = variables.read(system.root:at("global_env_vars")).coded
  return tables.extend(fields, { system.root:find("extra_srun_args") })
end

---@param system CloudaiSystem
---@return string code  of a site file
function M.site_code(system)
  local env = variables.read(system.root:at("global_env_vars")).env
  local site = writer.record({
    { "name", system.root:at("name"):text() },
    { "backend", system.backend },
    { "resources", system.resources },
    { "mpi", system.mpi },
    { "env", writer.record(env) },
    { "cache", system.install_path and system.install_path .. "/tidemark" },
  })
  return (writer.file(writer.call("tm.site", site)))
end

return M
