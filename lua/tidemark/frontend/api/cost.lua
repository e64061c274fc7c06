-- `tm.cost`: the cost model, with its arguments checked. docs/reference/cost.md describes it.
local T = require "tidemark.recipe.types"
local arguments = require "tidemark.backend.slurm.client.arguments"
local calendar = require "tidemark.util.calendar"
local cost_fields = require "tidemark.recipe.fields.cost"
local loader = require "tidemark.recipe.loader"
local models = require "tidemark.cost.model"
local nodes = require "tidemark.recipe.fields.nodes"
local origin = require "tidemark.recipe.lua.origin"
local problem = require "tidemark.util.problem"
local shapes = require "tidemark.cost.shape"
local tables = require "tidemark.util.tables"

local M = {}

---@class Prices
---@field package model CostModel
local Prices = {}

---@type table<string, function>
M.methods = {}

local METATABLE = { __name = "tm.cost", __index = M.methods }

local OPTIONS = T.record("CostOptions", {
  T.field("site", T.either(T.text, T.table)) "The prices are those of this site or site file.",
})

---@param options? { site?: string|table }
---@return Prices
function M.new(options)
  T.check(OPTIONS, options or {}, origin.here())
  return setmetatable({ model = models.new(loader.site((options or {}).site)) }, METATABLE)
end

local function lower_keys(map)
  local lowered = {}
  for name, value in pairs(map or {}) do
    lowered[name:lower()] = value
  end
  return lowered
end

local function names_partitions(model)
  return #model.rules == 0 or tables.any(model.rules, tables.field("partitions"))
end

local function completed(model, fields)
  T.check(cost_fields.job, fields, origin.here())
  local job = tables.merge({ nodes = 1 }, fields, { tres = lower_keys(fields.tres) })
  local gpu_types = job.gpu_types or job.gpu_type and { [job.gpu_type] = job.gpus }
  shapes.set_gpu_types(job, lower_keys(gpu_types))
  if type(fields.start) == "string" then
    job.start = calendar.instant(fields.start)
  end
  if not job.partition and names_partitions(model) then
    job.partition = model:default_partition()
  end
  return job
end

---@param job table
---@return Cost
function Prices:of(job)
  return self.model:of(completed(self.model, job))
end

---@param tres string
---@param job table
---@return Cost
function Prices:of_allocation(tres, job)
  T.check(T.text, tres, origin.here())
  origin.here():check(shapes.from_tres(tres))
  local shape = completed(self.model, job)
  shape.gpus, shape.gpu_type, shape.gpu_types = nil, nil, nil
  return self.model:of(self.model:allocation(tres, shape))
end

---@param resources tm.Resources
---@return Cost
function Prices:highest(resources)
  T.check(nodes.resources, resources, origin.here())
  local fields = tables.merge(self.model.site.resources, resources)
  if fields.sbatch then
    T.check(T.list(T.text, "a list of flags"), fields.sbatch, origin.here():at("sbatch"))
  end
  return self.model:highest(arguments.to_request(fields, origin.here()))
end

for name, method in pairs(Prices) do
  M.methods[name] = problem.public(function(prices, ...)
    if getmetatable(prices) ~= METATABLE then
      problem.usage("call it on what tm.cost() gives, with a colon: cost:%s()", name)
    end
    return method(prices, ...)
  end)
end

return M
