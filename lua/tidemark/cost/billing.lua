-- Reads the settings, partitions and node layouts that decide a job's allocation and its price.
local core = require "tidemark.core"
local inventory = require "tidemark.backend.slurm.inventory"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class BilledPartition: Partition
---@field weights? string  TRESBillingWeights
---@field unit "core"|"socket"|"node"  the least that Slurm hands out
---@field min_nodes integer
---@field default_seconds number
---@field overrun_seconds number  how long a job may outlive its limit
---@field default_mib_per_cpu? integer
---@field default_mib_per_node? integer
---@field default_mib_per_gpu? integer
---@field default_cpus_per_gpu? integer
---@field most_mib_per_cpu? integer

---@class BillingFacts: Inventory
---@field partitions table<string, BilledPartition>
---@field combine Combine
---@field tracked table<string, true>  the names in AccountingStorageTRES
---@field settings table<string, string>

---The controller looks for jobs that are past their limit this often.
M.TIME_LIMIT_CHECK = 30

---@return integer? count  nil for 0, UNLIMITED and the like
local function positive(written)
  local count = math.tointeger(tonumber(written))
  return count and count > 0 and count or nil
end

local function allocation_unit(record, settings)
  local own = (record.SelectTypeParameters or ""):upper()
  local parameters = own:find("CR_") and own or (settings.SelectTypeParameters or ""):upper()
  local is_exclusive = record.OverSubscribe == "EXCLUSIVE" or record.Exclusive == "NODE"
  if is_exclusive or settings.SelectType == "select/linear" then
    return "node"
  end
  return parameters:find("CR_SOCKET") and "socket" or "core"
end

local function overrun_seconds(record, settings)
  local written = record.OverTimeLimit
  if not written or written == "NONE" then
    written = settings.OverTimeLimit or "0"
  end
  return (tonumber(written:match("^%d+")) or math.huge) * 60 + M.TIME_LIMIT_CHECK
end

---A partition that sets either form of a memory setting hides both forms of the cluster's.
local function memory_setting(prefix, record, settings)
  local per_cpu, per_node = prefix .. "CPU", prefix .. "Node"
  local source = (positive(record[per_cpu]) or positive(record[per_node])) and record or settings
  return positive(source[per_cpu]), positive(source[per_node])
end

local function job_default(name, record, settings)
  local pattern = name .. "=(%d+)"
  local own = (record.JobDefaults or ""):match(pattern)
  return positive(own or (settings.JobDefaults or ""):match(pattern))
end

local function partition_of(record, settings)
  local partition = inventory.partition(record) --[[@as BilledPartition]]
  partition.weights = record.TRESBillingWeights
  partition.unit = allocation_unit(record, settings)
  partition.min_nodes = positive(record.MinNodes) or 1
  partition.default_seconds = core.slurm.duration(record.DefaultTime or "") or partition.max_seconds
  partition.overrun_seconds = overrun_seconds(record, settings)
  partition.default_mib_per_cpu, partition.default_mib_per_node =
    memory_setting("DefMemPer", record, settings)
  partition.most_mib_per_cpu = memory_setting("MaxMemPer", record, settings)
  partition.default_mib_per_gpu = job_default("DefMemPerGPU", record, settings)
  partition.default_cpus_per_gpu = job_default("DefCpuPerGPU", record, settings)
  return partition
end

---@param settings table<string, string>
---@return table<string, true>
function M.priority_flags(settings)
  return tables.set(text.split((settings.PriorityFlags or ""):upper(), ", "))
end

---@param settings table<string, string>
---@param partition_records table<string, string>[]
---@param nodes core.Node[]
---@return BillingFacts
function M.facts(settings, partition_records, nodes)
  local flags = M.priority_flags(settings)
  local facts = {
    settings = settings,
    nodes = nodes,
    partitions = {},
    combine = flags.MAX_TRES_GRES and "max_tres_gres" or flags.MAX_TRES and "max_tres" or "sum",
    tracked = tables.set(text.split((settings.AccountingStorageTRES or ""):lower(), ", ")),
  }
  for _, record in ipairs(partition_records) do
    local partition = partition_of(record, settings)
    facts.partitions[partition.name] = partition
    if partition.is_default then
      facts.default_partition = partition.name
    end
  end
  return facts
end

---@param connection Connection
---@return BillingFacts
function M.read(connection)
  local settings = inventory.config(connection)
  return M.facts(settings, inventory.partition_records(connection), inventory.nodes(connection))
end

return M
