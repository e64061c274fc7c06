-- The cluster's nodes and limits, as planning knows them. Slurm is asked once, and only if a point
-- needs them.
local hardware = require "tidemark.backend.slurm.hardware"
local inventories = require "tidemark.backend.slurm.inventory"
local point_table = require "tidemark.plan.point_table"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Cluster
---@field backend Backend
---@field site Site
---@field is_optional boolean  a plan may go on without it
---@field answer? Inventory
---@field failure? string
---@field pyxis? { [1]: boolean? }  srun's answer, once it has been asked
---@field limit_check? LimitCheck
---@field by_request table<string, core.Node[]>
---@field topologies table<string, { [1]: Topology?, [2]: string? }>  the answers, by name
local Cluster = {}
Cluster.__index = Cluster

---@param backend Backend
---@param site Site
---@param is_optional boolean
---@return Cluster
function M.new(backend, site, is_optional)
  local cluster = { backend = backend, site = site, is_optional = is_optional, by_request = {} }
  cluster.topologies = {}
  return setmetatable(cluster, Cluster)
end

---An optional cluster that is out of reach raises EUNKNOWN, and is not asked again.
---@return Inventory
function Cluster:inventory()
  if not self.answer and not (self.failure and self.is_optional) then
    local partitions = self.limit_check and self.limit_check.facts().partitions
    self.answer, self.failure = self.backend.inventory(self.site, partitions)
  end
  return problem.check(self.answer, self.failure, self.is_optional and "EUNKNOWN" or "ESLURM")
end

---@return LimitCheck? check  nil if the backend has no limits, or is out of reach
function Cluster:limits()
  if self.backend.limit_check and not self.failure then
    self.limit_check = self.limit_check or self.backend.limit_check(self.site)
    return self.limit_check
  end
end

---@param wanted Request
---@return core.Node[]
function Cluster:candidates(wanted)
  local inventory, key = self:inventory(), text.canonical(wanted)
  self.by_request[key] = self.by_request[key]
    or hardware.candidates(inventory, self.backend.can.choose_nodes and wanted or {})
  return self.by_request[key]
end

---@param partition? string  of several, with commas between them, the first counts
---@return Topology topology  as the backend knows it, of the hosts that are under a switch
function Cluster:switches(partition)
  if not self.backend.topology then
    return {}
  end
  local partitions, first = self:inventory().partitions or {}, (partition or ""):match("[^,]+")
  local name = (inventories.find_partition(partitions, first) or {}).topology
  local answer = self.topologies[name or ""] or { self.backend.topology(self.site, name) }
  self.topologies[name or ""] = answer
  return problem.check(answer[1], answer[2], "ESLURM")
end

---@return boolean? has_pyxis  nil if that is not known
function Cluster:has_pyxis()
  local ask = self.backend.has_pyxis or nil
  self.pyxis = self.pyxis or { ask and ask(self.site) }
  return self.pyxis[1]
end

---@return string? note
function Cluster:note()
  if self.failure and not self.answer then
    return "Hosts and hardware are left out, and ids that depend on them are provisional, "
      .. "since Slurm could not be asked: "
      .. self.failure
  end
end

---A sweep over times may break one limit with a thousand values.
local MOST_LIMIT_NOTES = 3

---The points are not refused, since a submit plugin may yet change their jobs, and since the other
---points can run.
---@param points PlannedPoint[]
---@return string[] notes  on the points that ask for more than their partitions allow
function Cluster:limit_notes(points)
  local limits = self:limits()
  if not limits then
    return {}
  end
  local exceeded = tables.memo(function(wanted)
    return limits.exceeded(wanted) or false
  end)
  local reasons, counts = {}, {}
  for _, kind in ipairs(point_table.kinds(points)) do
    local reason = kind.request and not kind.skip and exceeded[kind.request]
    if reason then
      reasons[#reasons + 1] = not counts[reason] and reason or nil
      counts[reason] = (counts[reason] or 0) + point_table.count_of(points, kind)
    end
  end
  local notes, others = {}, 0
  for index, reason in ipairs(reasons) do
    if index <= MOST_LIMIT_NOTES then
      local count = text.plural(counts[reason], "point")
      notes[index] = ("Slurm will not start %s: %s"):format(count, reason)
    else
      others = others + counts[reason]
    end
  end
  if others > 0 then
    local note = "Slurm will not start %s either, for the same kind of reason"
    table.insert(notes, note:format(text.plural(others, "other point")))
  end
  return notes
end

---Calls `action`, and gives nil if it stops with EUNKNOWN.
---@generic T
---@param action fun(...): T
---@param ... any
---@return T?
function M.if_known(action, ...)
  local ok, outcome = pcall(action, ...)
  if ok then
    return outcome
  elseif not problem.is(outcome) or outcome.code ~= "EUNKNOWN" then
    error(outcome, 0)
  end
end

return M
