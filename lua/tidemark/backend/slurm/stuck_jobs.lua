-- Tells a job that will never start from one that only has to wait.
local core = require "tidemark.core"
local diagnosis = require "tidemark.backend.slurm.diagnosis"
local inventories = require "tidemark.backend.slurm.inventory"

local M = {}

local INVENTORY_LIFETIME = 30

---@class Prospects
---@field facts Facts
---@field folder Folder
---@field patience number  seconds that a job which cannot start is left in the queue
---@field doubted table<Attempt, number|false>  since when each has looked hopeless
---@field inventory? Inventory
---@field shortages table<Request, Conclusion|false>  by that inventory
local Prospects = {}
Prospects.__index = Prospects

---@param facts Facts
---@param folder Folder
---@param patience number
---@return Prospects
function M.new(facts, folder, patience)
  local doubted = setmetatable({}, { __mode = "k" })
  local fields = { facts = facts, folder = folder, patience = patience, doubted = doubted }
  fields.shortages = {}
  return setmetatable(fields, Prospects)
end

---@param attempt Attempt
---@return Conclusion?
function Prospects:shortage(attempt)
  -- No older than the patience, or a node that has come back would still fail its jobs.
  local inventory = self.facts:ask(inventories.read, math.min(INVENTORY_LIFETIME, self.patience))
  if not inventory then
    return nil
  elseif inventory ~= self.inventory then
    self.inventory, self.shortages = inventory, {}
  end
  local wanted = self.folder:unit(attempt.trial).request
  if self.shortages[wanted] == nil then
    self.shortages[wanted] = diagnosis.lacks_nodes(wanted, inventory) or false
  end
  return self.shortages[wanted] or nil
end

---A reason is believed only when it has lasted, since Slurm shows some in passing. A driver that
---finds an old job waiting takes the reason to be as old: it may have only this one look.
---@param attempt Attempt
---@param row JobRow  of its pending job
---@param cluster string?  if that is on another one, whose nodes are not known
---@return Conclusion? hopeless
function Prospects:judge(attempt, row, cluster)
  local now, submitted = core.system.now(), attempt.submission.time
  local is_old = now - submitted >= self.patience
  local conclusion = diagnosis.refused_for_good(row)
  if not conclusion and is_old and not cluster and diagnosis.waits_for_nodes(row) then
    conclusion = self:shortage(attempt)
  end
  if not conclusion then
    self.doubted[attempt] = false
    return nil
  end
  local since = self.doubted[attempt]
  if since == nil then
    since = submitted
  end
  self.doubted[attempt] = since or now
  return now - self.doubted[attempt] >= self.patience and conclusion or nil
end

return M
