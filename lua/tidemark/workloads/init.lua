-- A workload makes a whole recipe from a few settings. Workloads are found by module name,
-- `tidemark.workloads.NAME`, so another rock can add one.
local optional = require "tidemark.util.optional"
local origin = require "tidemark.recipe.lua.origin"
local problem = require "tidemark.util.problem"
local text = require "tidemark.util.text"

local M = {}

---This list is only for suggestions. A workload that is not in it is found all the same.
---@type string[]
local BUILT_IN = { "mlperf", "nccl", "nixl" }

---@class Workload
---@field new fun(fields: table): Recipe
---@field from_oscar? fun(job: OscarJob): table  the parameters of a row of OSCAR's table

---@param name any
---@return Workload? workload, string? message
function M.get(name)
  if type(name) == "string" and name:find("^[%w_]+$") then
    local workload = optional("tidemark.workloads." .. name)
    if type(workload) == "table" and workload.new then
      return workload
    end
  end
  return nil, ("unknown workload '%s'; %s"):format(name, text.suggest(name, BUILT_IN))
end

---@param name any
---@return fun(fields: table): Recipe
function M.maker(name)
  return problem.public(origin.here():check(M.get(name)).new)
end

return M
