-- Backends are found by module name, `tidemark.backend.NAME`, so another rock can add one.
local fs = require "tidemark.util.fs"
local optional = require "tidemark.util.optional"
local origin = require "tidemark.recipe.lua.origin"
local problem = require "tidemark.util.problem"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Backend
---@field name string
---@field can Capabilities
---@field flags? fun(wanted: Request): string[]  what its scheduler is asked for, as `plan` shows it
---@field warning? fun(): string?  is printed before a run starts
---@field obstacle fun(wanted: Request): string?  why it cannot run such a point
---@field inventory fun(site: table): Inventory?, string?
---@field check fun(site: table, root: string)  raises if a run could not work from here
---@field open fun(context: SessionContext): Session

---@class Capabilities
---@field span_nodes? boolean  it places one job on several nodes
---@field choose_nodes? boolean  it picks a job's nodes by the request, so their hardware may differ
---@field pack? boolean  it runs several trials in one job
---@field detach? boolean  its jobs go on when Tidemark's process, or its machine, is gone
---@field use_pyxis? boolean  it launches through srun, which can start containers

---@class SessionContext
---@field folder Folder
---@field site table  says how the scheduler is reached
---@field on_wait? fun()  to be called during anything slow
---@field is_brief? boolean  someone waits for an answer

local function refuse(name)
  local advice = text.suggest(name, { "local", "slurm" })
  problem.usage("unknown backend '%s'; %s", text.printable(name), advice)
end

---A backend gets what it leaves out from the local one. A backend that was written for 0.1.0 leaves
---out all of these, and sets `on_slurm` if it wants those of Slurm.
local DEFAULTED = { "can", "flags", "warning" }

---@type table<table, Backend>  by the module
local completed = tables.memo(function(given)
  local backend = setmetatable({}, { __index = given })
  local defaults = require("tidemark.backend." .. (given.on_slurm and "slurm" or "local"))
  for _, name in ipairs(DEFAULTED) do
    backend[name] = given[name] or defaults[name]
  end
  function backend.obstacle(wanted)
    local reason = given.obstacle and given.obstacle(wanted)
    local count = wanted.count or request.node_count(wanted) or 1
    if not reason and count > 1 and not backend.can.span_nodes then
      return ("needs %d nodes, and the %s backend has one"):format(count, given.name)
    end
    return reason
  end
  return backend
end)

---@param name string
---@return Backend
function M.get(name)
  -- A run folder gives this name, and after a semicolon `require` would take any path.
  if not name:find("^[%w_-]+$") then
    refuse(name)
  end
  local backend = optional("tidemark.backend." .. name)
  if not backend or not backend.open then
    refuse(name)
  end
  return completed[backend]
end

local ONLY_ON_A_CLUSTER = text.split(
  "partition account qos reservation constraint nodelist exclude "
    .. "gres gpus gpus_per_node gpus_per_task",
  " "
)

---@param variant Variant
---@return Place? place  of something that only a cluster has
local function cluster_request(variant)
  for _, name in ipairs(ONLY_ON_A_CLUSTER) do
    local setting = variant.resources[name]
    if setting and setting.value and setting.value ~= 0 then
      return setting.place
    end
  end
  if variant.flags[1] then
    return variant.flags[1].place
  elseif variant.class or variant.each or variant.pairs then
    return variant.place
  end
end

---@return Place?
local function first_cluster_request(site, blocks)
  if site.commands and site.commands.sbatch then
    return origin.named("the site"):at("commands"):at("sbatch")
  end
  for _, block in ipairs(blocks) do
    local place = cluster_request(block.variant)
    if place then
      return place
    end
  end
end

---Work that asks for a cluster never lands on this machine by accident: it may be a login node.
---@param name string?  from the command line
---@param site Site
---@param blocks Block[]
---@param preview? boolean  nothing will run
---@return Backend
function M.choose(name, site, blocks, preview)
  if name or site.backend then
    return M.get(name or site.backend)
  elseif fs.which((site.commands or {}).sbatch or "sbatch") then
    return M.get("slurm")
  end
  local place = first_cluster_request(site, blocks)
  if place and not preview then
    local fix = "load Slurm's module, or say --backend local to run it on this machine"
    place:fail("this asks for a cluster, but sbatch was not found; %s", fix)
  end
  return M.get(place and "slurm" or "local")
end

return M
