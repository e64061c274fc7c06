-- The cache keeps what scontrol said about the cluster, so that a run seldom asks. A question that
-- fails is not repeated at once either, because each takes seconds while the controller is down.
local core = require "tidemark.core"
local inventory = require "tidemark.backend.slurm.inventory"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

local RETRY_SECONDS = 30

---@class InventoryCache
---@field connection Connection
---@field answers table<function, { value: any, expires: number }>
local InventoryCache = {}
InventoryCache.__index = InventoryCache

---@param connection Connection
---@return InventoryCache
function M.new(connection)
  return setmetatable({ connection = connection, answers = {} }, InventoryCache)
end

---@param question fun(connection: Connection): any
---@param lifetime number  seconds for which an answer is kept
---@return any value  nil if Slurm gave none
function InventoryCache:ask(question, lifetime)
  local answer = self.answers[question]
  if not answer or core.system.monotonic() > answer.expires then
    local value = problem.catch(question, self.connection)
    answer =
      { value = value, expires = core.system.monotonic() + (value and lifetime or RETRY_SECONDS) }
    self.answers[question] = answer
  end
  return answer.value
end

---A job's cluster is named only if it is not this one, because naming a cluster needs slurmdbd.
---@param job { cluster?: string }
---@return Connection connection  for commands about that job
function InventoryCache:connection_for(job)
  local cluster = job.cluster
  if not cluster or cluster == (self:ask(inventory.config, math.huge) or {}).ClusterName then
    return self.connection
  end
  return self.connection:with({ cluster = cluster })
end

---@param attempts Attempt[]
---@return fun(): Connection?, Attempt[] groups  the attempts on each cluster, with its connection
function InventoryCache:by_cluster(attempts)
  local connections = tables.memo(function(submission)
    return self:connection_for(submission)
  end)
  local groups = tables.group(attempts, function(attempt)
    return connections[attempt.submission].cluster or ""
  end)
  return function()
    local alike = table.remove(groups, 1)
    return alike and connections[alike[1].submission], alike
  end
end

---@return number jobs  math.huge if only a refusal can tell
function InventoryCache:largest_array()
  local settings = self:ask(inventory.config, math.huge)
  return settings and inventory.largest_array(settings) or math.huge
end

---@param name string?  by default the default partition
---@return number seconds
function InventoryCache:longest_time(name)
  for _, partition in ipairs(self:ask(inventory.partitions, math.huge) or {}) do
    if partition.name == name or not name and partition.is_default then
      return partition.max_seconds
    end
  end
  return math.huge
end

return M
