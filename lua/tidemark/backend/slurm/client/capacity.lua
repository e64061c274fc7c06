-- Lists and adds up the hardware of a partition or a cluster, and checks that it takes jobs.
local core = require "tidemark.core"
local hardware = require "tidemark.backend.slurm.hardware"
local inventory = require "tidemark.backend.slurm.inventory"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local MIB = 1 << 20

---@class NodeFigures  a node as users see it
---@field name string
---@field cpus integer
---@field memory_bytes integer
---@field gpus integer  what a job can ask for, so each MIG slice counts as one
---@field mig_slices integer
---@field gpu_types table<string, integer>
---@field features string[]
---@field partitions string[]
---@field arch? string
---@field state string
---@field condition string
---@field responding boolean
---@field usable boolean  responding or under power saving, and not down, drained or in maintenance

---@class NodeTotals
---@field nodes integer
---@field cpus integer
---@field memory_bytes integer
---@field gpus integer
---@field mig_slices integer
---@field gpu_types table<string, integer>

---@class NodeFilter
---@field partition? string  one name, or several with commas
---@field only? "responding"|"usable"

---@param node core.Node
---@return boolean
local function takes_jobs(node)
  return node.usable and not node.in_maintenance
end

---@param node core.Node
---@return NodeFigures
local function figures_of(node)
  local mig_slices = 0
  for gpu_type, count in pairs(node.gpu_types) do
    -- Slurm names a MIG slice after its profile, as in "nvidia_a100_1g.5gb".
    if gpu_type:lower():find("%dg%.%d+gb") then
      mig_slices = mig_slices + count
    end
  end
  return {
    name = node.name,
    cpus = node.cpus,
    memory_bytes = node.memory_bytes,
    gpus = node.gpus,
    mig_slices = mig_slices,
    gpu_types = node.gpu_types,
    features = core.json.array(node.features),
    partitions = core.json.array(node.partitions),
    arch = node.arch,
    state = node.state,
    condition = node.condition,
    responding = node.responding,
    usable = takes_jobs(node),
  }
end

local function chosen_partitions(connection, names)
  local partitions = inventory.partitions(connection)
  if not names then
    return tables.filter(partitions, tables.field("is_default"))
  end
  return tables.map(text.split(names, ","), function(name)
    local partition = inventory.find_partition(partitions, name)
    if not partition then
      local advice = text.suggest(name, tables.map(partitions, tables.field("name")))
      problem.raise("ENOPARTITION", ("there is no partition '%s'; %s"):format(name, advice))
    end
    return partition
  end)
end

local function in_partitions(nodes, partitions)
  local is_wanted = tables.set(tables.map(partitions, tables.field("name")))
  return tables.filter(nodes, function(node)
    return hardware.is_in_any(node, is_wanted)
  end)
end

---@param connection Connection
---@param filter NodeFilter
---@return NodeFigures[]
function M.nodes(connection, filter)
  local nodes = tables.map(inventory.nodes(connection), figures_of)
  if filter.partition then
    nodes = in_partitions(nodes, chosen_partitions(connection, filter.partition))
  end
  if filter.only then
    nodes = tables.filter(nodes, tables.field(filter.only))
  end
  return nodes
end

---@param nodes NodeFigures[]
---@return NodeTotals
function M.totals(nodes)
  local totals = { nodes = #nodes, cpus = 0, memory_bytes = 0, gpus = 0, mig_slices = 0 }
  totals.gpu_types = {}
  for _, node in ipairs(nodes) do
    for _, figure in ipairs({ "cpus", "memory_bytes", "gpus", "mig_slices" }) do
      totals[figure] = totals[figure] + node[figure]
    end
    for gpu_type, count in pairs(node.gpu_types) do
      totals.gpu_types[gpu_type] = (totals.gpu_types[gpu_type] or 0) + count
    end
  end
  return totals
end

---Raises unless the controller answers, and the partition is up and has a usable node.
---@param connection Connection
---@param names? string  by default the cluster's default partition
function M.check_health(connection, names)
  local chosen = chosen_partitions(connection, names)
  if #chosen == 0 then
    problem.raise("ENOPARTITION", "the cluster has no default partition; name one")
  end
  -- The inventory also has the cloud nodes that Slurm hides while they are powered down.
  local usable = tables.filter(inventory.read(connection).nodes, takes_jobs)
  for _, partition in ipairs(chosen) do
    if partition.state ~= "UP" then
      problem.raise("ECLOSED", ("the partition %s is %s"):format(partition.name, partition.state))
    elseif #in_partitions(usable, { partition }) == 0 then
      problem.raise("ECLOSED", ("the partition %s has no usable node"):format(partition.name))
    end
  end
end

local GPU_QUERY = {
  "--query-gpu=index,memory.total,driver_version,name",
  "--format=csv,noheader,nounits",
}

---@class GpuDevice
---@field index integer
---@field name string
---@field driver string
---@field memory_bytes? integer  absent where the driver does not tell

local function gpu_device(line)
  local index, memory, driver, name = line:match("^(%d+), ([^,]+), ([^,]+), (.+)$")
  problem.check(index, ("nvidia-smi: cannot read '%s'"):format(text.printable(line)), "ENOGPU")
  local mib = math.tointeger(tonumber(memory))
  return { index = tonumber(index), name = name, driver = driver, memory_bytes = mib and mib * MIB }
end

---Lists the GPUs of one host as nvidia-smi reports them, which may differ from Slurm's settings.
---@param connection Connection
---@return GpuDevice[]
function M.gpu_devices(connection)
  local output, message, code = problem.catch(connection.ask, connection, "nvidia_smi", GPU_QUERY)
  if code == "ENOSLURM" or code == "ESLURM" then
    code = "ENOGPU"
  end
  return tables.map(text.split(problem.check(output, message, code), "\r\n"), gpu_device)
end

return M
