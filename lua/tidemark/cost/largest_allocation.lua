-- Finds the most that Slurm could allocate for a request. Each amount is an upper bound by itself,
-- and is exact where the request and the nodes leave Slurm no choice.
local demands = require "tidemark.cost.demand"
local shapes = require "tidemark.cost.shape"
local tables = require "tidemark.util.tables"

local M = {}

local MIB = 1 << 20

---This stands in for the nodes when Slurm cannot be asked about them.
local UNKNOWN_NODE = {
  cpus = math.huge,
  memory_bytes = math.huge,
  gpus = math.huge,
  sockets = math.huge,
  cpus_per_core = 1,
  cpus_per_socket = 1,
  gpu_types = {},
  gres = {},
}

local function round_up(count, unit)
  return math.ceil(count / unit) * unit
end

local function most(nodes, amount_of)
  local largest = 0
  for _, node in ipairs(nodes) do
    largest = math.max(largest, amount_of(node))
  end
  return largest
end

---Adds an amount up over the `count` nodes that have the most of it.
local function capacity(nodes, count, amount_of)
  local amounts, sum = tables.map(nodes, amount_of), 0
  table.sort(amounts)
  for rank = 0, count - 1 do
    sum = sum + amounts[math.max(1, #amounts - rank)]
  end
  return sum
end

local function usable_gpus(node, demand)
  return demand.gpu_type and node.gpu_types[demand.gpu_type] or node.gpus
end

local function cpus_per_task(demand, node)
  if demand.one_cpu_per_core then
    return demand.cpus_per_task * node.cpus_per_core
  elseif demand.tasks_per_core then
    return round_up(demand.cpus_per_task, node.cpus_per_core)
  end
  return demand.cpus_per_task
end

---How many nodes like this one a job needs if it has them to itself.
local function whole_nodes_needed(demand, node)
  local tasks_that_fit = node.cpus / cpus_per_task(demand, node)
  local gpus_that_fit = usable_gpus(node, demand)
  if demand.mib_per_cpu then
    local mib_per_task = demand.mib_per_cpu * cpus_per_task(demand, node)
    tasks_that_fit = math.min(tasks_that_fit, node.memory_bytes / MIB / mib_per_task)
  elseif demand.mib_per_gpu then
    gpus_that_fit = math.min(gpus_that_fit, node.memory_bytes / MIB / demand.mib_per_gpu)
  end
  if demand.cpus_per_gpu then
    gpus_that_fit = math.min(gpus_that_fit, node.cpus / demand.cpus_per_gpu)
  end
  if demand.gpus_per_task then
    tasks_that_fit = math.min(tasks_that_fit, gpus_that_fit / demand.gpus_per_task)
  end
  local for_tasks = (demand.tasks or 1) / math.max(1, math.floor(tasks_that_fit))
  local for_gpus = (demand.gpus or 0) / math.max(1, math.floor(gpus_that_fit))
  return math.ceil(math.max(1, for_tasks, for_gpus))
end

local function node_count(wanted, demand, nodes)
  local count
  if wanted.count and not wanted.max_count then
    return wanted.count
  elseif wanted.max_count then
    count = wanted.max_count
  elseif demand.gpus and demand.gpus_per_node then
    count = math.ceil(demand.gpus / demand.gpus_per_node)
  elseif demand.tasks and demand.tasks_per_node then
    count = math.ceil(demand.tasks / demand.tasks_per_node)
  elseif wanted.exclusive == true and nodes[1] ~= UNKNOWN_NODE then
    count = most(nodes, function(node)
      return whole_nodes_needed(demand, node)
    end)
  else
    -- On a busy cluster each task, or each GPU, may be on a node of its own.
    count = demand.tasks or demand.gpus or 1
  end
  if nodes[1] ~= UNKNOWN_NODE then
    count = math.min(count, #nodes)
  end
  return math.max(count, wanted.count or 1, #(wanted.nodelist or {}))
end

local function task_count(demand, count)
  return math.max(demand.tasks or count * (demand.tasks_per_node or 1), count)
end

local function requested_gpus(demand, nodes, count)
  local sockets = capacity(nodes, count, tables.field("sockets"))
  return math.max(
    demand.gpus or 0,
    (demand.gpus_per_node or 0) * count,
    (demand.gpus_per_task or 0) * task_count(demand, count),
    demand.gpus_per_socket and demand.gpus_per_socket * sockets or 0
  )
end

---Returns the CPUs that the job gets on `count` shared nodes like this one, in whole cores.
local function shared_cpus(demand, node, count, gpus)
  local unit = node.cpus_per_core
  local threads = (demand.one_cpu_per_core or demand.tasks_per_core) and node.cpus_per_core or 1
  local per_task, least = cpus_per_task(demand, node), demand.cpus_per_node * threads
  local per_gpu = gpus > 0 and (demand.cpus_per_gpu or 0) * threads or 0
  local tasks = task_count(demand, count)
  local is_even = (demand.tasks_per_node or tasks == count)
    and (per_gpu == 0 or demand.gpus_per_node or gpus == count)
  if is_even or count == 1 then
    local for_tasks = (demand.tasks_per_node or tasks // count) * per_task
    return count * round_up(math.max(for_tasks, least, gpus / count * per_gpu), unit)
  end
  -- Rounding to cores wastes most when every node but one has a single task.
  local on_each = math.max((demand.tasks_per_node or 1) * per_task, least)
  local on_last = math.max((demand.tasks_per_node or tasks - count + 1) * per_task, least)
  local total = (count - 1) * on_each + on_last + gpus * per_gpu
  return (total + count * (unit - 1)) // unit * unit
end

local function memory_gib(demand, nodes, shape)
  local mib = capacity(nodes, shape.nodes, tables.field("memory_bytes")) / MIB
  if demand.mib_per_cpu then
    mib = math.min(mib, demand.mib_per_cpu * shape.cpus)
  elseif demand.mib_per_gpu then
    mib = math.min(mib, demand.mib_per_gpu * shape.gpus)
  elseif demand.mib_per_node > 0 then
    mib = demand.mib_per_node * shape.nodes
  end
  return mib / 1024
end

local function other_tres(demand, nodes, count)
  local tres = tables.merge(demand.tres_per_job)
  for name, per_node in pairs(demand.tres_per_node) do
    tres[name] = per_node * count
  end
  for _, node in ipairs(demand.is_whole_node and nodes or {}) do
    for name, per_node in pairs(node.gres) do
      tres[name] = math.max(tres[name] or 0, per_node * count)
    end
  end
  return tres
end

---@return (string|false)[] types  false stands for GPUs without one
local function possible_gpu_types(demand, nodes)
  if demand.gpu_type and not demand.is_whole_node then
    return { demand.gpu_type }
  end
  local found = {}
  for _, node in ipairs(nodes) do
    for gpu_type in pairs(node.gpu_types) do
      found[gpu_type] = true
    end
  end
  return next(found) and tables.keys(found) or { demand.gpu_type or false }
end

local function forget_unknown(shape)
  for _, name in ipairs({ "cpus", "gpus", "memory_gib" }) do
    if shape[name] == math.huge then
      shape[name] = nil
    end
  end
end

---@param wanted Request
---@param nodes? core.Node[]  those that could serve it, at least one; nil if they are not known
---@param partition? core.Partition
---@return JobShape[] shapes  one for each type of GPU that it could get
function M.shapes(wanted, nodes, partition)
  nodes = nodes or { UNKNOWN_NODE }
  local demand = demands.of(wanted, partition or {})
  local count = math.max(node_count(wanted, demand, nodes), partition and partition.min_nodes or 1)
  local shape = {
    nodes = count,
    cpus = capacity(nodes, count, tables.field("cpus")),
    gpus = capacity(nodes, count, tables.field("gpus")),
    tres = other_tres(demand, nodes, count),
  }
  if not demand.is_whole_node then
    shape.gpus = requested_gpus(demand, nodes, count)
    local cpus = most(nodes, function(node)
      local in_cores = shared_cpus(demand, node, count, shape.gpus)
      -- Where Slurm hands out sockets, it may put each core on another one.
      local by_socket = partition and partition.unit == "socket"
      return by_socket and in_cores // node.cpus_per_core * node.cpus_per_socket or in_cores
    end)
    shape.cpus = math.min(shape.cpus, cpus)
  end
  shape.memory_gib = memory_gib(demand, nodes, shape)
  forget_unknown(shape)
  if (shape.gpus or 0) == 0 then
    return { tables.merge(shape, { gpu_types = shape.gpus and {} }) }
  end
  return tables.map(possible_gpu_types(demand, nodes), function(gpu_type)
    local gpu_types = gpu_type and { [gpu_type:lower()] = shape.gpus } or {}
    return shapes.set_gpu_types(tables.merge(shape), gpu_types)
  end)
end

return M
