-- Reads what a job asks for from the fields that Slurm shows to a submit plugin.
local M = {}

local UNSET_16, UNSET_32 = 0xFFFE, 0xFFFFFFFE
local NARROW = {
  cpus_per_task = true,
  ntasks_per_node = true,
  ntasks_per_tres = true,
  pn_min_cpus = true,
  sockets_per_node = true,
  shared = true,
}
local MOST = 2 ^ 64
local POWER_OF = { [""] = 0, k = 1, m = 2, g = 3, t = 4 }

---@class PluginNode
---@field cpus number
---@field gpus number
---@field mib number
---@field sockets number

---@class PluginPartition  what was known of it when the plugin was written
---@field cpu_node? PluginNode  the largest without GPUs
---@field gpu_node? PluginNode
---@field gpu_types? string[]
---@field cpus_per_core? number
---@field is_whole_node? boolean
---@field default_mib_per_cpu? number
---@field default_mib_per_node? number
---@field default_mib_per_gpu? number
---@field default_cpus_per_gpu? number

---@param job table
---@param name string
---@return number? value  nil for Slurm's NO_VAL and INFINITE
function M.number(job, name)
  local value = job[name]
  if type(value) == "number" and value < (NARROW[name] and UNSET_16 or UNSET_32) then
    return value
  end
end

local function positive(job, name)
  local value = M.number(job, name)
  return value ~= 0 and value or nil
end

---The amount is finite however many digits there are. Infinity could lead to a price of NaN, which
---no limit would refuse.
---@param digits string
---@return number? amount  nil for no digits
function M.amount(digits)
  local amount = tonumber(digits)
  return amount and math.min(amount + 0.0, MOST)
end

local function count_in(word)
  local digits, suffix = word:match("^(%d+)(%a?)$")
  return POWER_OF[suffix] and M.amount(digits) * 1024 ^ POWER_OF[suffix]
end

---Reads gpu, gpu:2, gpu:a100:2, gres:gpu:2, gres/gpu:a100=2 and lists of them.
---@param written? string
---@return { name: string, type?: string, count: number }[]
local function resources_in(written)
  local found = {}
  for item in (written or ""):lower():gmatch("[^,]+") do
    local words = {}
    for word in item:gsub("^gres[:/]", ""):gmatch("[^:=]+") do
      words[#words + 1] = word
    end
    local count = #words > 1 and count_in(words[#words])
    if count then
      words[#words] = nil
    end
    found[#found + 1] = words[1] and { name = words[1], type = words[2], count = count or 1 }
  end
  return found
end

---@return number total, table<string, number> by_type
local function amount_of(name, written)
  local untyped, typed, by_type = 0, 0, {}
  for _, resource in ipairs(resources_in(written)) do
    if resource.name == name and resource.type then
      by_type[resource.type] = (by_type[resource.type] or 0) + resource.count
      typed = typed + resource.count
    elseif resource.name == name then
      untyped = untyped + resource.count
    end
  end
  return math.max(untyped, typed), by_type
end

local function per_node_of(job)
  return job.tres_per_node or job.gres
end

---The four ways to ask for GPUs describe the same ones, so the largest counts.
local function gpus_of(job, nodes, tasks, sockets)
  local most, most_by_type = 0, {}
  for _, way in ipairs({
    { times = 1, written = job.tres_per_job },
    { times = nodes, written = per_node_of(job) },
    { times = tasks, written = job.tres_per_task },
    { times = nodes * sockets, written = job.tres_per_socket },
  }) do
    local count, by_type = amount_of("gpu", way.written)
    if count * way.times > most then
      most, most_by_type = count * way.times, {}
      for gpu_type, of_type in pairs(by_type) do
        most_by_type[gpu_type] = of_type * way.times
      end
    end
  end
  local tasks_per_gpu = positive(job, "ntasks_per_tres")
  return math.max(most, tasks_per_gpu and math.ceil(tasks / tasks_per_gpu) or 0), most_by_type
end

---@param job table
---@param partition PluginPartition
---@param nodes number
---@return JobShape
local function on_nodes(job, partition, nodes)
  local tasks = positive(job, "num_tasks") or nodes * (positive(job, "ntasks_per_node") or 1)
  local sockets = positive(job, "sockets_per_node") or (partition.gpu_node or {}).sockets or 1
  local gpus, gpu_types = gpus_of(job, nodes, tasks, sockets)
  tasks = math.max(tasks, gpus * (positive(job, "ntasks_per_tres") or 0))
  local per_task = positive(job, "cpus_per_task") or amount_of("cpu", job.tres_per_task)
  local per_gpu = amount_of("gpu", job.cpus_per_tres)
  if per_gpu == 0 and per_task <= 1 then
    per_gpu = partition.default_cpus_per_gpu or 0
  end
  local cpus = math.max(
    positive(job, "min_cpus") or 1,
    tasks * math.max(per_task, 1),
    nodes * (positive(job, "pn_min_cpus") or 1),
    gpus * per_gpu
  )
  local threads = partition.cpus_per_core or 1
  cpus = math.ceil(cpus / threads) * threads
  return { nodes = nodes, cpus = cpus, gpus = gpus, gpu_types = gpu_types }
end

---Slurm gives a job the top of its range of nodes if it can. Without a range, this returns the
---fewest nodes that the request allows.
local function node_count(job, partition, node)
  local count = positive(job, "min_nodes") or 1
  local tasks, tasks_per_node = positive(job, "num_tasks"), positive(job, "ntasks_per_node")
  local gpus_per_node = amount_of("gpu", per_node_of(job))
  count = math.max(count, math.min(positive(job, "max_nodes") or 1, tasks or math.huge))
  if tasks and tasks_per_node then
    count = math.max(count, math.ceil(tasks / tasks_per_node))
  end
  if gpus_per_node > 0 then
    count = math.max(count, math.ceil(amount_of("gpu", job.tres_per_job) / gpus_per_node))
  end
  if node then
    local shape = on_nodes(job, partition, count)
    local for_gpus = node.gpus > 0 and math.ceil(shape.gpus / node.gpus) or 0
    count = math.max(count, math.ceil(shape.cpus / node.cpus), for_gpus)
  end
  return count
end

---@return number? mib
local function memory_of(job, partition, shape, node)
  local per_node, per_cpu = M.number(job, "min_mem_per_node"), M.number(job, "min_mem_per_cpu")
  local per_gpu = shape.gpus > 0 and amount_of("gpu", job.mem_per_tres) or 0
  if not per_node and not per_cpu and per_gpu == 0 then
    per_gpu = shape.gpus > 0 and partition.default_mib_per_gpu or 0
    per_cpu, per_node = partition.default_mib_per_cpu, partition.default_mib_per_node
  end
  if per_gpu > 0 then
    return per_gpu * shape.gpus
  elseif per_cpu and per_cpu > 0 then
    return per_cpu * shape.cpus
  elseif per_node and per_node > 0 then
    return per_node * shape.nodes
  end
  return node and node.mib * shape.nodes
end

local function other_tres(job, nodes)
  local tres = {}
  for _, resource in ipairs(resources_in(per_node_of(job))) do
    if resource.name ~= "gpu" and resource.name ~= "none" then
      tres["gres/" .. resource.name] = resource.count * nodes
    end
  end
  for name, count in (job.licenses or ""):lower():gmatch("([^,|:=*]+)[:=*]?(%d*)") do
    tres["license/" .. name] = M.amount(count) or 1
  end
  return tres
end

---@param job table  job_desc
---@param partition PluginPartition
---@return JobShape shape  whose `gpu_types` holds only those that were named
function M.shape(job, partition)
  local wants_gpus = gpus_of(job, 1, 1, 1) > 0
  local node = wants_gpus and partition.gpu_node or partition.cpu_node or partition.gpu_node
  local shape = on_nodes(job, partition, node_count(job, partition, node))
  if M.number(job, "shared") == 0 or partition.is_whole_node then
    assert(node, "the price of whole nodes is not known, since their hardware is not")
    shape.cpus, shape.gpus = node.cpus * shape.nodes, node.gpus * shape.nodes
  end
  local mib = memory_of(job, partition, shape, node)
  shape.memory_gib, shape.tres = mib and mib / 1024, other_tres(job, shape.nodes)
  return shape
end

---@param written? string  such as "0-15:4,20%2"
---@return number jobs
function M.array_size(written)
  local size = 0
  for range in (written or ""):gsub("%%.*", ""):gmatch("[^,]+") do
    local first, last, step = range:match("(%d+)%-?(%d*):?(%d*)")
    if first then
      local span = math.max((M.amount(last) or 0) - M.amount(first), 0)
      size = size + math.floor(span / math.max(M.amount(step) or 1, 1)) + 1
    end
  end
  return math.max(size, 1)
end

return M
