-- What the cluster says about itself, asked for seldom. A question that fails is not repeated at
-- once either: with the controller down, each takes seconds.
local core = require "tidemark.core"
local inventories = require "tidemark.backend.slurm.inventory"
local problem = require "tidemark.util.problem"

local M = {}

local ASK_AGAIN = 30

---@class Facts
---@field connection Connection
---@field answers table<function, { value: any, expires: number }>
local Facts = {}
Facts.__index = Facts

---@param connection Connection
---@return Facts
function M.new(connection)
  return setmetatable({ connection = connection, answers = {} }, Facts)
end

---@param question fun(connection: Connection): any
---@param lifetime number  seconds that an answer holds
---@return any value  nil if Slurm gave none
function Facts:ask(question, lifetime)
  local answer = self.answers[question]
  if not answer or core.system.monotonic() > answer.expires then
    local value = problem.catch(question, self.connection)
    answer =
      { value = value, expires = core.system.monotonic() + (value and lifetime or ASK_AGAIN) }
    self.answers[question] = answer
  end
  return answer.value
end

---Naming a cluster needs slurmdbd, so this one goes unnamed.
---@param submission { cluster?: string }
---@return string? cluster  to name in a command about it
function Facts:route(submission)
  if not submission.cluster then
    return nil
  end
  local settings = self:ask(inventories.config, math.huge) or {}
  return submission.cluster ~= settings.ClusterName and submission.cluster or nil
end

---@return number jobs  math.huge if only a refusal can tell
function Facts:largest_array()
  local settings = self:ask(inventories.config, math.huge)
  return settings and inventories.largest_array(settings) or math.huge
end

---@param name string?  by default the default partition
---@return number seconds
function Facts:longest_time(name)
  for _, partition in ipairs(self:ask(inventories.partitions, math.huge) or {}) do
    if partition.name == name or not name and partition.is_default then
      return partition.max_seconds
    end
  end
  return math.huge
end

return M
