-- Writes a case's `num_nodes`, `nodes`, `exclude_nodes` and `time_limit` as a node entry.
local arguments = require "tidemark.recipe.import.cloudai.arguments"
local core = require "tidemark.core"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"
local writer = require "tidemark.recipe.lua.writer"

local M = {}

local WEEK_DAYS = 7

---@param node FileValue
---@return number? seconds
function M.seconds(node)
  local written = node:text()
  if not written then
    return nil
  end
  local hours, minutes = written:match("^(%d+):(%d+)$")
  if hours then
    node:warn("read as hours and minutes, as CloudAI does; write H:M:S to be sure")
    written = ("%sh%sm"):format(hours, minutes)
  end
  written = written:lower():gsub("^(%d+)w$", function(weeks)
    return weeks * WEEK_DAYS .. "d"
  end)
  return node:check(units.time(written))
end

local function hosts_in(node)
  return node:check(core.slurm.expand_hosts(node:text()))
end

local function named(list, name, what, node)
  local names = {}
  for index, item in ipairs(list:items()) do
    names[index] = item:need("name"):text()
    if names[index] == name then
      return item
    end
  end
  local advice = list.kind == "missing" and "give a system file that has it"
  return node:fail("no %s is called '%s'; %s", what, name, advice or text.suggest(name, names))
end

---@class NodeGroup  what one `partition:group:N` asks for
---@field partition string
---@field hosts string[]  those that can run it, the idle ones first
---@field count integer

---@param hosts string[]
---@param inventory Inventory
local function usable_of(hosts, inventory)
  local is_wanted, idle, busy = tables.set(hosts), {}, {}
  for _, node in ipairs(inventory.nodes) do
    if is_wanted[node.name] and node.usable then
      table.insert(node.state:upper():find("^IDLE") and idle or busy, node.name)
    end
  end
  return tables.extend(idle, busy)
end

---@param node FileValue
---@param context CloudaiContext
---@param taken string[]
---@return NodeGroup
local function group_of(node, context, taken)
  local partition, name, amount = node:text():match("^([^:]+):([^:]+):([^:]+)$")
  local count = amount and math.tointeger(tonumber(amount))
  if amount ~= "max_avail" and (not count or count < 1) then
    node:refuse("PARTITION:GROUP:NUMBER or PARTITION:GROUP:max_avail")
  end
  local defined = named(context.system.root:at("partitions"), partition, "partition", node)
  local members = named(defined:at("groups"), name, "group", node):need("nodes")
  local hosts = tables.without(tables.flat_map(members:items(), hosts_in), taken)
  local inventory = context.inventory()
  if inventory then
    hosts = usable_of(hosts, inventory)
  else
    node:warn("Slurm was not asked, so the group's first nodes are taken, whatever their state")
  end
  if #hosts < (count or 1) then
    node:fail("the group has %s that can be used", text.plural(#hosts, "node"))
  end
  return { partition = partition, hosts = hosts, count = count or #hosts }
end

---Slurm knows best which nodes of a group come free first. So it is left to choose among them, and
---the partition's other nodes are excluded.
---@param group NodeGroup
---@param inventory Inventory
local function left_to_slurm(group, inventory)
  local in_partition = tables.map(inventory.nodes, function(node)
    return tables.set(node.partitions)[group.partition] and node.name or nil
  end)
  local exclude = tables.without(in_partition, group.hosts)
  return { partition = group.partition, count = group.count, exclude = exclude }
end

---@param list FileValue
---@param context CloudaiContext
---@param excluded string[]
local function listed_nodes(list, context, excluded)
  local hosts, groups, partitions = {}, {}, {}
  for _, node in ipairs(list:items()) do
    local taken = tables.extend(tables.extend({}, excluded), hosts)
    if node:text():find(":") then
      local group = group_of(node, context, taken)
      table.move(group.hosts, 1, group.count, #hosts + 1, hosts)
      groups[#groups + 1], partitions[group.partition] = group, true
    else
      tables.extend(hosts, tables.without(hosts_in(node), taken))
    end
  end
  local inventory = #list.children == 1 and groups[1] and context.inventory()
  if #hosts == 0 then
    list:fail("exclude_nodes leaves none of these")
  elseif inventory then
    return left_to_slurm(groups[1], inventory)
  end
  local partition = #tables.keys(partitions) == 1 and next(partitions) or nil
  return { partition = partition, count = #hosts, nodelist = hosts }
end

local function count_in(node)
  return node:integer(1)
end

local function compressed(hosts)
  return hosts and hosts[1] and writer.literal(core.slurm.compress_hosts(hosts))
end

---@class CloudaiPlacement
---@field entry Written  a node entry
---@field is_swept boolean
---@field most_nodes integer

---@param case FileValue
---@param context CloudaiContext
---@return CloudaiPlacement
function M.of(case, context)
  local excluded = tables.flat_map(case:at("exclude_nodes"):items(), hosts_in)
  local counts = case:at("num_nodes")
  ---@type table<string, any>
  local chosen = { exclude = excluded }
  if #case:at("nodes"):items() > 0 then
    chosen = listed_nodes(case:at("nodes"), context, excluded)
    if counts.kind == "list" or (count_in(counts) or chosen.count) ~= chosen.count then
      counts:warn("has no effect, since nodes names %s", text.plural(chosen.count, "node"))
    end
  elseif counts.kind == "list" then
    chosen.count = arguments.axis(counts, count_in)
  else
    chosen.count = count_in(counts) or 1
  end
  local always_excluded = core.slurm.expand_hosts(context.system.resources.exclude or "")
  if chosen.exclude and chosen.exclude[1] then
    tables.extend(chosen.exclude, tables.without(always_excluded or {}, chosen.exclude))
  end
  local seconds, is_swept = M.seconds(case:at("time_limit")), type(chosen.count) == "table"
  return {
    entry = writer.record({
      { "partition", chosen.partition and writer.literal(chosen.partition) },
      { "count", chosen.count },
      { "nodelist", compressed(chosen.nodelist) },
      { "exclude", compressed(chosen.exclude) },
      { "time", seconds and request.by_name.time.kind.spell(seconds + context.hook_seconds) },
    }),
    is_swept = is_swept,
    most_nodes = is_swept and math.max(table.unpack(chosen.count)) or chosen.count,
  }
end

return M
