-- What planning knows of the cluster. It is asked once, and only if a point needs its nodes.
local hardware = require "tidemark.backend.slurm.hardware"
local problem = require "tidemark.util.problem"
local text = require "tidemark.util.text"

local M = {}

---@class Cluster
---@field backend Backend
---@field site Site
---@field optional boolean  whether a plan may go on without it
---@field inventory? Inventory
---@field failure? string
---@field by_request table<string, Node[]>
local Cluster = {}
Cluster.__index = Cluster

---@param backend Backend
---@param site Site
---@param optional boolean
---@return Cluster
function M.new(backend, site, optional)
  local cluster = { backend = backend, site = site, optional = optional, by_request = {} }
  return setmetatable(cluster, Cluster)
end

---Raises EUNKNOWN where the plan may go on without the answer.
---@param wanted Request
---@return Node[]
function Cluster:candidates(wanted)
  if not self.inventory and not self.failure then
    self.inventory, self.failure = self.backend.inventory(self.site)
  end
  local inventory = self.inventory
  if not inventory then
    problem.raise(self.optional and "EUNKNOWN" or "ESLURM", self.failure)
  end
  ---@cast inventory Inventory
  local key = text.canonical(wanted)
  if not self.by_request[key] then
    self.by_request[key] = hardware.candidates(inventory, self.backend.on_slurm and wanted or {})
  end
  return self.by_request[key]
end

---@return string? note
function Cluster:note()
  if self.failure and not self.inventory then
    return "Hosts and hardware are left out, and ids that depend on them are provisional, "
      .. "since Slurm could not be asked: "
      .. self.failure
  end
end

return M
