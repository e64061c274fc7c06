-- Reads the cluster's nodes, partitions and settings from scontrol, and its limits from sacctmgr.
local connections = require "tidemark.backend.slurm.connection"
local core = require "tidemark.core"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Inventory
---@field nodes core.Node[]
---@field partitions? core.Partition[]
---@field default_partition? string

---@param connection Connection
---@param kind "nodes"|"partitions"
---@param flag? string
---@return string output
local function show(connection, kind, flag)
  return connection:ask(
    "scontrol",
    tables.extend({ flag }, { "--all", "--oneliner", "show", kind })
  )
end

---@param connection Connection
---@param flag? string  for scontrol
---@return core.Node[]
function M.nodes(connection, flag)
  local nodes, message = core.slurm.nodes(show(connection, "nodes", flag))
  return problem.check(nodes, ("scontrol: %s"):format(message), "ESLURM")
end

---@param connection Connection
---@param settings? table<string, string>  the cluster's, for what the partitions inherit
---@return core.Partition[]
function M.partitions(connection, settings)
  local partitions, message = core.slurm.partitions(show(connection, "partitions"), settings)
  return problem.check(partitions, ("scontrol: %s"):format(message), "ESLURM")
end

---@param connection Connection
---@param name? string  of one of several topologies; by default the cluster's main one
---@return Topology topology  of the hosts that are under a switch
function M.topology(connection, name)
  local result = connection:run("scontrol", { "show", "topology", name })
  -- scontrol exits with 0 even if the controller did not answer.
  local failure = connections.failure("scontrol", result)
    or result.stderr:match("slurm_load_topo error[^\n]*")
  problem.check(not failure, failure, "ESLURM")
  local topology, message = core.slurm.topology(result.stdout)
  return problem.check(topology, ("scontrol show topology: %s"):format(message), "ESLURM")
end

---@param connection Connection
---@param names string  of reservations, with commas between them
---@return string[] hosts
function M.reserved(connection, names)
  local listing, hosts_of = connection:ask("scontrol", { "--oneliner", "show", "reservation" }), {}
  for name, hosts in listing:gmatch("ReservationName=(%S+)[^\n]- Nodes=([^%s(]*)") do
    hosts_of[name] = core.slurm.expand_hosts(hosts) or {}
  end
  return tables.flat_map(text.split(names, ","), function(name)
    return hosts_of[name] or problem.usage("there is no reservation '%s'", text.printable(name))
  end)
end

---@param partitions core.Partition[]
---@param shown core.Node[]
---@return core.Node[] nodes  those of the partitions that are not shown, without their hardware
local function missing_nodes(partitions, shown)
  local is_shown, missing, by_name = tables.set(tables.map(shown, tables.field("name"))), {}, {}
  for _, partition in ipairs(partitions) do
    for _, name in ipairs(core.slurm.expand_hosts(partition.nodelist or "") or {}) do
      if not is_shown[name] then
        if not by_name[name] then
          by_name[name] = { name = name, partitions = {}, is_hidden = true, usable = true }
          missing[#missing + 1] = by_name[name]
        end
        table.insert(by_name[name].partitions, partition.name)
      end
    end
  end
  return missing
end

---Up to 22.05, scontrol hides the cloud nodes that are powered down, unless PrivateData has
---"cloud". Their partitions still name them, but also name the nodes in the state FUTURE.
---@param connection Connection
---@param known? core.Partition[]  if they have just been read
---@return Inventory
function M.read(connection, known)
  local partitions, nodes = known or M.partitions(connection), M.nodes(connection)
  if #missing_nodes(partitions, nodes) > 0 then
    local with_future = tables.extend(M.nodes(connection, "--future"), nodes)
    tables.extend(nodes, missing_nodes(partitions, with_future))
  end
  local default = M.find_partition(partitions)
  return { nodes = nodes, partitions = partitions, default_partition = default and default.name }
end

---sinfo shows a hidden node when it is asked about that node alone.
---@param connection Connection
---@param name string
---@return core.Node? node  of which only the state is true; nil if Slurm does not answer
function M.hidden_state(connection, name)
  local arguments = { "--all", "--noheader", "--nodes=" .. name, "--format=%T|%E" }
  local output = problem.catch(connection.ask, connection, "sinfo", arguments) or ""
  local state, reason = output:match("(%a[^|\n]*)|([^\n]*)")
  local record = "NodeName=%s CPUTot=0 RealMemory=0 State=%s Reason=%s"
  return state and (core.slurm.nodes(record:format(name, state, reason)) or {})[1]
end

---@param connection Connection
---@return table<string, string> settings
function M.config(connection)
  return core.slurm.settings(connection:ask("scontrol", { "show", "config" }))
end

---@param partitions core.Partition[]
---@param name string?  by default the default partition
---@return core.Partition?
function M.find_partition(partitions, name)
  return tables.find(partitions, function(partition)
    return partition.name == name or not name and partition.is_default
  end)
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

---A question that failed is not repeated for this long, since each one takes seconds while the
---controller is down.
local RETRY_SECONDS = 30

---The cache keeps scontrol's answers, so that a run seldom has to ask.
---@class InventoryCache
---@field connection Connection
---@field answers table<function, { value: any, expires: number }>
local InventoryCache = {}
InventoryCache.__index = InventoryCache

---@param connection Connection
---@return InventoryCache
function M.cache(connection)
  return setmetatable({ connection = connection, answers = {} }, InventoryCache)
end

---@param question fun(connection: Connection): any
---@param lifetime? number  seconds for which an answer is kept; by default for ever
---@return any value  nil if Slurm gave none
function InventoryCache:ask(question, lifetime)
  local answer = self.answers[question]
  if not answer or core.system.monotonic() > answer.expires then
    local value = problem.catch(question, self.connection)
    local kept_for = value and (lifetime or math.huge) or RETRY_SECONDS
    answer = { value = value, expires = core.system.monotonic() + kept_for }
    self.answers[question] = answer
  end
  return answer.value
end

---A job's cluster is named only if it is not this one, because naming a cluster needs slurmdbd.
---@param job { cluster?: string }
---@return Connection connection  for commands about that job
function InventoryCache:connection_for(job)
  local cluster = job.cluster
  if not cluster or cluster == (self:ask(M.config) or {}).ClusterName then
    return self.connection
  end
  return self.connection:with({ cluster = cluster })
end

---@param attempts Attempt[]
---@return fun(): Connection?, Attempt[] groups  the attempts on each cluster, with its connection
function InventoryCache:by_cluster(attempts)
  local connection_of = tables.memo(function(submission)
    return self:connection_for(submission)
  end)
  local groups = tables.group(attempts, function(attempt)
    return connection_of[attempt.submission].cluster or ""
  end)
  return function()
    local alike = table.remove(groups, 1)
    return alike and connection_of[alike[1].submission], alike
  end
end

return M
