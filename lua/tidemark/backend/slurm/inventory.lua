-- Reads the cluster's nodes, partitions and settings from scontrol, and its limits from sacctmgr.
local core = require "tidemark.core"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Node
---@field name string
---@field cpus integer
---@field memory_bytes integer
---@field gpus integer
---@field gpu_types table<string, integer>
---@field gpu_type? string  absent if it has none or several
---@field arch? string
---@field features string[]
---@field partitions string[]
---@field state string
---@field condition string  the state in a word or two, with the administrator's reason
---@field responding boolean
---@field usable boolean  whether it takes jobs, now or when its present ones end
---@field in_maintenance? boolean

---@class Partition
---@field name string
---@field state string
---@field is_default boolean
---@field max_seconds number
---@field qos? string  whose limits hold for every job in it

---@class Inventory
---@field nodes Node[]
---@field default_partition? string

local UNUSABLE = tables.set(
  text.split("DOWN DRAIN DRAINED DRAINING FAIL FAILING FUTURE INVAL INVALID_REG UNKNOWN ERROR", " ")
)

local function readable(value, record, key)
  local name = record.NodeName or record.PartitionName
  local message = ("scontrol: cannot read %s=%s of %s"):format(key, record[key], name)
  return problem.check(value, message, "ESLURM")
end

---Slurm names a MIG slice after its profile, as in "nvidia_a100_1g.5gb".
---@param gpu_type string
---@return boolean
function M.is_mig_slice(gpu_type)
  return gpu_type:lower():find("%dg%.%d+gb") ~= nil
end

local function add_gpus(node, record)
  local types = {}
  for _, resource in ipairs(readable(core.slurm.gres(record.Gres or ""), record, "Gres")) do
    if resource.name == "gpu" then
      node.gpus = node.gpus + resource.count
      if resource.type then
        types[resource.type] = (types[resource.type] or 0) + resource.count
      end
    end
  end
  node.gpu_types = types
  local names = tables.keys(types)
  if #names == 1 and types[names[1]] == node.gpus then
    node.gpu_type = names[1]
  end
end

---A state is read in both spellings, since older Slurm has suffixes where newer Slurm has flags.
local function add_state(node, record)
  local state = node.state:upper()
  ---@type table<string, true>
  local flags = tables.set(text.split(state, "+*~#!%%$@^-"))
  local is_not_responding = flags.NOT_RESPONDING or state:find("*", 1, true)
  local awaits_reboot = state:find("REBOOT") or state:find("[@^]")
  local is_reserved_for_work = state:find("MAINT") or state:find("$", 1, true)
  local fault = flags.DRAIN and "drained"
    or tables.find(tables.keys(flags), function(flag)
      return UNUSABLE[flag]
    end)
  if is_not_responding and not fault then
    fault = "not responding"
  end

  node.responding = not is_not_responding
  node.in_maintenance = awaits_reboot ~= nil or is_reserved_for_work ~= nil
  node.usable = fault == nil
  node.condition = (fault or state):lower()
  if record.Reason then
    local without_author = record.Reason:gsub("%s*%[[^%]]*%]$", "")
    node.condition = ("%s (%s)"):format(node.condition, without_author)
  end
end

---@param record table<string, string>
---@return Node
function M.node(record)
  -- From 22.05, CPUEfctv leaves out the cores that are set aside for the system.
  local cpu_key = record.CPUEfctv and "CPUEfctv" or "CPUTot"
  local node = {
    name = record.NodeName,
    cpus = readable(math.tointeger(tonumber(record[cpu_key])), record, cpu_key),
    memory_bytes = readable(core.slurm.size(record.RealMemory or ""), record, "RealMemory"),
    gpus = 0,
    arch = record.Arch,
    features = text.split(record.AvailableFeatures or "", ","),
    partitions = text.split(record.Partitions or "", ", "),
    state = readable(record.State, record, "State"),
  }
  add_gpus(node, record)
  add_state(node, record)
  return node
end

---@param connection Connection
---@param kind "nodes"|"partitions"
---@return table<string, string>[] records
function M.show(connection, kind)
  local output = connection:ask("scontrol", { "--all", "--oneliner", "show", kind })
  local name_key = kind == "nodes" and "NodeName" or "PartitionName"
  return tables.filter(core.slurm.records(output), tables.field(name_key))
end

---@param connection Connection
---@return Node[]
function M.nodes(connection)
  return tables.map(M.show(connection, "nodes"), M.node)
end

---@param record table<string, string>
---@return Partition
function M.partition(record)
  return {
    name = record.PartitionName,
    state = readable(record.State, record, "State"),
    qos = record.QoS,
    is_default = record.Default == "YES",
    max_seconds = readable(core.slurm.duration(record.MaxTime or "UNLIMITED"), record, "MaxTime"),
  }
end

---@param connection Connection
---@return Partition[]
function M.partitions(connection)
  return tables.map(M.show(connection, "partitions"), M.partition)
end

---@param connection Connection
---@return Inventory
function M.read(connection)
  local default = tables.find(M.partitions(connection), tables.field("is_default"))
  return { nodes = M.nodes(connection), default_partition = default and default.name }
end

---@param connection Connection
---@return table<string, string> settings
function M.config(connection)
  local settings = {}
  local output = connection:ask("scontrol", { "show", "config" })
  for key, value in output:gmatch("([%w_]+) += ([^\n]*)") do
    settings[key] = settings[key] or value
  end
  return settings
end

---@param settings table<string, string>
---@return integer elements  1 where arrays are switched off
function M.largest_array(settings)
  local size = tonumber(settings.MaxArraySize) or 1
  local tasks = tonumber((settings.SchedulerParameters or ""):match("max_array_tasks=(%d+)"))
  return math.max(1, math.floor(math.min(size, tasks or size)))
end

---@param connection Connection
---@param subject string[]  what to show, such as `{ "qos" }`
---@param fields string[]  as sacctmgr names them
---@return table<string, string>[] rows
function M.sacctmgr(connection, subject, fields)
  local arguments = tables.extend({ "--noheader", "--parsable", "show" }, subject)
  table.insert(arguments, "format=" .. table.concat(fields, ","))
  local rows, message = core.slurm.rows(connection:ask("sacctmgr", arguments), fields, "|")
  return problem.check(rows, ("sacctmgr: %s"):format(message), "ESLURM")
end

return M
