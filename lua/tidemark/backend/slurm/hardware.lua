-- Finds the nodes that a request could get, and what those nodes have in common.
local core = require "tidemark.core"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@param wanted Request
---@return integer count, string? type  what each node must have
local function gpus_needed(wanted)
  local count, kind = request.gpus_per_node(wanted)
  if not count then
    count, kind = request.split_gpus(wanted.gpus_per_task or wanted.gpus)
    count = count and 1
  end
  return count or 0, kind
end

---@param node { partitions: string[] }
---@param partitions table<string, true>
---@return boolean
function M.is_in_any(node, partitions)
  for _, partition in ipairs(node.partitions) do
    if partitions[partition] then
      return true
    end
  end
  return false
end

local MAY_NOT_FIT = {
  usable = false,
  condition = "powered down, and Slurm hides whether it fits; name it in nodelist to use it",
}

---@type table<core.Node[], table<string, integer>>
local positions_in = setmetatable({}, { __mode = "k" })

---Each pinned point asks about its own hosts, so those are looked up and not searched for.
---@param nodes core.Node[]  which never change
---@param names table<string, true>
---@return core.Node[] named  in their own order
local function named(nodes, names)
  if not positions_in[nodes] then
    positions_in[nodes] = {}
    for position, node in ipairs(nodes) do
      positions_in[nodes][node.name] = position
    end
  end
  local positions = {}
  for name in pairs(names) do
    positions[#positions + 1] = positions_in[nodes][name]
  end
  table.sort(positions)
  return tables.map(positions, function(position)
    return nodes[position]
  end)
end

---@param inventory Inventory
---@param wanted Request
---@return core.Node[] nodes  including those that are down
function M.candidates(inventory, wanted)
  local partition = wanted.partition or inventory.default_partition or ""
  local partitions = tables.set(text.split(partition, ","))
  local listed = wanted.nodelist and tables.set(wanted.nodelist)
  local excluded = tables.set(wanted.exclude or {})
  local gpus, gpu_type = gpus_needed(wanted)
  local nodes = listed and named(inventory.nodes, listed) or inventory.nodes
  local found = tables.filter(nodes, function(node)
    if excluded[node.name] then
      return false
    elseif node.is_hidden then
      return next(partitions) == nil or M.is_in_any(node, partitions)
    elseif wanted.constraint and not core.slurm.has_features(node.features, wanted.constraint) then
      return false
    end
    local own_gpus = gpu_type and (node.gpu_types[gpu_type] or 0) or node.gpus or 0
    return own_gpus >= gpus and (next(partitions) == nil or M.is_in_any(node, partitions))
  end)
  if listed or not wanted.constraint and gpus == 0 then
    return found
  end
  return tables.map(found, function(node)
    return node.is_hidden and tables.merge(node, MAY_NOT_FIT) or node
  end)
end

M.FACTS = { "cpus", "sockets", "cpus_per_core", "memory_bytes", "gpus", "gpu_type", "arch" }

---Returns the least amount that any of the nodes has. A name must be the same on all of them.
---@param nodes core.Node[]
---@param fact string
---@return any value, string? message
function M.common(nodes, fact)
  if #nodes == 0 then
    return nil, "no node of the cluster fits this entry"
  end
  local known = tables.filter(nodes, function(node)
    return node[fact] ~= nil or node.responding
  end)
  local first = known[1] or nodes[1]
  if first.is_hidden then
    local message = "Slurm hides the hardware of %s while it is powered down; "
      .. "an administrator can show it with PrivateData=cloud"
    return nil, message:format(first.name)
  end
  local value = first[fact]
  for _, node in ipairs(known) do
    if type(value) == "number" and node[fact] then
      value = math.min(value, node[fact])
    elseif node[fact] ~= value then
      local message = "the nodes differ in %s (%s: %s, %s: %s); narrow the entry down"
      return nil, message:format(fact, first.name, value or "none", node.name, node[fact] or "none")
    end
  end
  return value
end

---A node in maintenance takes only the jobs of a reservation, such as tests after a repair.
---@param node core.Node
---@param reservation? string
---@return string? why  nil if it can take the job
function M.why_unusable(node, reservation)
  if not node.usable then
    return "is " .. node.condition
  elseif node.in_maintenance and not reservation then
    return "is in maintenance"
  end
end

---A reservation may last for days, and a job that needs all nodes would wait for each.
---@param node core.Node
---@param reservation? string  of the job
---@return string? why  nil if a job can count on the node
function M.why_not_soon(node, reservation)
  local is_reserved = not reservation and node.state:find("RESERVED")
  return M.why_unusable(node, reservation) or is_reserved and "is reserved" or nil
end

return M
