-- Works out what a request asks for, including its raw sbatch flags and its partition's defaults.
local core = require "tidemark.core"
local request = require "tidemark.recipe.request"
local units = require "tidemark.util.units"

local M = {}

local MIB = 1 << 20

---@class Demand
---@field is_whole_node boolean
---@field one_cpu_per_core boolean
---@field tasks? integer
---@field tasks_per_node? integer
---@field tasks_per_core? integer
---@field cpus_per_task integer
---@field cpus_per_node integer  at least
---@field cpus_per_gpu? integer
---@field gpus? integer
---@field gpus_per_node? integer
---@field gpus_per_task? integer
---@field gpus_per_socket? integer
---@field gpu_type? string
---@field mib_per_node? integer  0 is all of it
---@field mib_per_cpu? integer
---@field mib_per_gpu? integer
---@field tres_per_node table<string, integer>
---@field tres_per_job table<string, integer>

---The effect of these flags is not worked out, so a job that has one is priced as whole nodes.
local UNMODELLED = {
  "--sockets-per-node",
  "--cores-per-socket",
  "--extra-node-info",
  "--ntasks-per-socket",
  "--core-spec",
  "--thread-spec",
  "--tres-per-task",
}

---sbatch accepts an abbreviated flag, and uses the last value if a flag is repeated.
local function flag_value(wanted, name)
  local last
  for _, flag in ipairs(wanted.sbatch or {}) do
    local given, value = flag:match("^([^=]+)=?(.*)$")
    if name:sub(1, #given) == given then
      last = value
    end
  end
  return last
end

local function flag_count(wanted, name)
  return math.tointeger(tonumber(flag_value(wanted, name)))
end

local function is_whole_node(wanted, partition)
  for _, name in ipairs(UNMODELLED) do
    if flag_value(wanted, name) then
      return true
    end
  end
  return wanted.exclusive == true or partition.unit == "node"
end

local function add_gpus(demand, wanted)
  local function counted(count, gpu_type)
    demand.gpu_type = demand.gpu_type or gpu_type
    return count
  end
  demand.gpus = counted(request.split_gpus(wanted.gpus))
  demand.gpus_per_task = counted(request.split_gpus(wanted.gpus_per_task))
  demand.gpus_per_socket = counted(request.split_gpus(flag_value(wanted, "--gpus-per-socket")))
  demand.gpus_per_node = counted(request.split_gpus(wanted.gpus_per_node))
  for _, resource in ipairs(core.slurm.gres(wanted.gres or "") or {}) do
    if resource.name == "gpu" then
      local has_other_type = demand.gpu_type and demand.gpu_type ~= resource.type
      demand.gpus_per_node = (demand.gpus_per_node or 0) + resource.count
      demand.gpu_type = not has_other_type and resource.type or nil
    else
      demand.tres_per_node["gres/" .. resource.name:lower()] = resource.count
    end
  end
end

local function add_tasks(demand, wanted)
  local tasks_per_gpu = flag_count(wanted, "--ntasks-per-gpu")
  demand.tasks, demand.tasks_per_node = wanted.tasks, wanted.tasks_per_node
  if tasks_per_gpu and demand.gpus then
    demand.tasks = demand.tasks or demand.gpus * tasks_per_gpu
  elseif tasks_per_gpu and demand.gpus_per_node then
    demand.tasks_per_node = demand.gpus_per_node * tasks_per_gpu
  elseif tasks_per_gpu and demand.tasks then
    demand.gpus = math.ceil(demand.tasks / tasks_per_gpu)
  elseif demand.gpus and demand.gpus_per_task and not demand.tasks_per_node then
    demand.tasks = demand.tasks or demand.gpus // demand.gpus_per_task
  end
end

local function add_memory(demand, wanted, partition, has_gpus)
  local bytes_per_gpu = units.size(flag_value(wanted, "--mem-per-gpu") or "", MIB)
  if wanted.memory or wanted.memory_per_cpu == 0 then
    demand.mib_per_node = wanted.memory or 0
  elseif wanted.memory_per_cpu then
    demand.mib_per_cpu = wanted.memory_per_cpu
  elseif has_gpus and bytes_per_gpu then
    demand.mib_per_gpu = math.ceil(bytes_per_gpu / MIB)
  elseif has_gpus and partition.default_mib_per_gpu then
    demand.mib_per_gpu = partition.default_mib_per_gpu
  elseif partition.default_mib_per_cpu then
    demand.mib_per_cpu = partition.default_mib_per_cpu
  else
    demand.mib_per_node = partition.default_mib_per_node or 0
  end
end

---Slurm meets a request for more than MaxMemPerCPU by adding CPUs.
local function add_cpus_for_memory(demand, most_mib_per_cpu)
  if demand.mib_per_cpu and demand.mib_per_cpu > most_mib_per_cpu then
    local factor = math.ceil(demand.mib_per_cpu / most_mib_per_cpu)
    demand.cpus_per_task = demand.cpus_per_task * factor
    demand.cpus_per_node = demand.cpus_per_node * factor
    demand.mib_per_cpu = math.ceil(demand.mib_per_cpu / factor)
  elseif demand.mib_per_node == 0 then
    demand.is_whole_node = true
  elseif demand.mib_per_node then
    local needed = math.ceil(demand.mib_per_node / most_mib_per_cpu)
    demand.cpus_per_node = math.max(demand.cpus_per_node, needed)
  end
end

---@param demand Demand
---@return boolean
local function has_gpus(demand)
  local count = demand.gpus or demand.gpus_per_node or demand.gpus_per_task
  return (count or demand.gpus_per_socket) ~= nil
end

---@param wanted Request
---@param partition core.Partition|{}  empty if Slurm cannot be asked
---@return Demand
function M.of(wanted, partition)
  local hint = flag_value(wanted, "--hint")
  local demand = {
    is_whole_node = is_whole_node(wanted, partition),
    one_cpu_per_core = flag_value(wanted, "--threads-per-core") ~= nil
      or (hint ~= nil and hint ~= "multithread"),
    tasks_per_core = flag_count(wanted, "--ntasks-per-core"),
    cpus_per_task = wanted.cpus_per_task or 1,
    cpus_per_node = wanted.cpus_per_node or 1,
    cpus_per_gpu = flag_count(wanted, "--cpus-per-gpu"),
    tres_per_node = {},
    tres_per_job = {},
  }
  add_gpus(demand, wanted)
  add_tasks(demand, wanted)
  add_memory(demand, wanted, partition, has_gpus(demand))
  if not demand.cpus_per_gpu and not wanted.cpus_per_task then
    demand.cpus_per_gpu = partition.default_cpus_per_gpu
  end
  if partition.most_mib_per_cpu then
    add_cpus_for_memory(demand, partition.most_mib_per_cpu)
  end
  for name, count in (flag_value(wanted, "--licenses") or ""):gmatch("([^,|:]+):?(%d*)") do
    demand.tres_per_job["license/" .. name:lower()] = tonumber(count) or 1
  end
  return demand
end

return M
