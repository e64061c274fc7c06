-- Runs jobs through Slurm.
local connections = require "tidemark.backend.slurm.connection"
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local inventories = require "tidemark.backend.slurm.inventory"
local partition_limits = require "tidemark.backend.slurm.partition_limits"
local problem = require "tidemark.util.problem"
local request = require "tidemark.recipe.request"
local script = require "tidemark.backend.slurm.script"
local sessions = require "tidemark.backend.slurm.session"
local tables = require "tidemark.util.tables"

---`on_slurm` stays because a wrapper that was written for 0.1.0 copies it from this table.
local M = { name = "slurm", on_slurm = true }

M.can = { span_nodes = true, choose_nodes = true, pack = true, detach = true, use_pyxis = true }
M.flags = request.flags
M.directives, M.variables, M.launch = script.directives, script.variables, script.launch

---A command that only shows a run gives each call to Slurm this many seconds.
local BRIEF_DEADLINE = 5

function M.obstacle() end

---@return string?
function M.warning()
  local ignored = tables.filter(tables.keys(core.system.environment()), function(name)
    return name:find("^SBATCH_")
  end)
  if #ignored > 0 then
    local names = table.concat(ignored, ", ")
    return ("ignoring %s: resources come from the recipe, the site and --resource"):format(names)
  end
end

---@param site table
---@param partitions? core.Partition[]
---@return Inventory?, string?
function M.inventory(site, partitions)
  return problem.catch(inventories.read, connections.for_site(site), partitions)
end

---@param site table
---@param name? string
---@return Topology?, string?
function M.topology(site, name)
  return problem.catch(inventories.topology, connections.for_site(site), name)
end

---Planning goes on without this check, so it waits only briefly for Slurm's answers.
---@param site table
---@return LimitCheck
function M.limit_check(site)
  local cache = inventories.cache(connections.for_site(site, { timeout = BRIEF_DEADLINE }))
  return {
    exceeded = function(wanted)
      return partition_limits.exceeded(cache, wanted)
    end,
    closed = function(wanted, is_strict)
      return require("tidemark.backend.slurm.partition_access").closed(cache, wanted, is_strict)
    end,
    facts = function()
      return partition_limits.cluster(cache) or {}
    end,
  }
end

---Most plans have no container, so that module is loaded late.
function M.has_pyxis(site)
  return require("tidemark.backend.slurm.containers").has_pyxis(site)
end

---@type Interactive
function M.interactive(wanted, site, has_terminal)
  return require("tidemark.backend.slurm.interactive").command(wanted, site, has_terminal)
end

function M.on_a_node(wanted, site)
  return require("tidemark.backend.slurm.containers").on_a_node(wanted, site)
end

---@param site table
---@param root string
function M.check(site, root)
  for _, name in ipairs({ "sbatch", "squeue" }) do
    local program = (site.commands or {})[name] or name
    problem.check(
      fs.which(program),
      ("%s was not found; is this a Slurm cluster, and is its module loaded?"):format(program),
      "ENOSLURM"
    )
  end
  if root:find("[\\%c]") then
    local cause = "Slurm cannot write logs under a path with a backslash or a control character"
    problem.usage("%s; choose another --dir than %s", cause, root)
  end
end

---@param context SessionContext
---@return Session
function M.open(context)
  local defaults =
    { on_wait = context.on_wait, timeout = context.is_brief and BRIEF_DEADLINE or nil }
  return sessions.new(
    context.folder,
    connections.for_site(context.site, defaults),
    context.is_brief
  )
end

return M
