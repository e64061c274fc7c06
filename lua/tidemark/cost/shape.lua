-- A job's shape is all that its price can depend on: its resources, partition, owner and duration.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local GIB = 1 << 30

---An amount that is absent is not known, which is not the same as 0.
---@class JobShape
---@field cpus? number
---@field cores? number
---@field gpus? number
---@field gpu_type? string
---@field gpu_types? table<string, number>
---@field memory_gib? number
---@field nodes? number
---@field tres? table<string, number>  the other resources, by Slurm's names in lower case
---@field billing? number  Slurm's own rate, cut to a whole number
---@field partition? string
---@field qos? string
---@field account? string
---@field user? string
---@field seconds? number
---@field limit_seconds? number
---@field start? number  seconds since 1970; by default now

---@param gpu_types table<string, number>
---@return number gpus  of all types together
function M.typed_gpus(gpu_types)
  local typed = 0
  for _, count in pairs(gpu_types) do
    typed = typed + count
  end
  return typed
end

---The shape's count of GPUs stays if it is the higher one, since some GPUs may have no type.
---@param shape JobShape  changed in place; its `gpu_type` becomes such as "a100" or "a100+h100"
---@param gpu_types table<string, number>
---@return JobShape shape
function M.set_gpu_types(shape, gpu_types)
  shape.gpus, shape.gpu_types = math.max(shape.gpus or 0, M.typed_gpus(gpu_types)), gpu_types
  shape.gpu_type = next(gpu_types) and table.concat(tables.keys(gpu_types), "+")
  return shape
end

local HAS_FIELD = tables.set({ "cpu", "mem", "node", "billing", "gres/gpu" })

---@param written string  AllocTRES, such as "billing=14,cpu=4,gres/gpu=1,mem=8G,node=1"
---@return JobShape? shape, string? message
function M.from_tres(written)
  local counts, message = core.slurm.tres(written)
  if not counts then
    return nil, message
  elseif not counts.cpu then
    return nil, ("'%s' is not an allocation: it has no cpu="):format(text.printable(written))
  end
  local shape = { cpus = counts.cpu, nodes = counts.node, gpus = counts["gres/gpu"], tres = {} }
  shape.memory_gib, shape.billing = (counts.mem or 0) / GIB, counts.billing
  local gpu_types = {}
  for name, count in pairs(counts) do
    local gpu_type = name:match("^gres/gpu:(.+)$")
    if gpu_type then
      gpu_types[gpu_type:lower()] = count
    elseif not HAS_FIELD[name] then
      shape.tres[name:lower()] = count
    end
  end
  return M.set_gpu_types(shape, gpu_types)
end

return M
