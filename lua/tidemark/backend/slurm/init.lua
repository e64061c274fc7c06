-- Runs jobs through Slurm.
local connections = require "tidemark.backend.slurm.connection"
local fs = require "tidemark.util.fs"
local inventories = require "tidemark.backend.slurm.inventory"
local problem = require "tidemark.util.problem"
local sessions = require "tidemark.backend.slurm.session"

local M = { name = "slurm", on_slurm = true }

---Seconds for each call on behalf of someone who only looks.
local BRIEF_DEADLINE = 5

function M.obstacle() end

---@param site table
---@return Inventory?, string?
function M.inventory(site)
  return problem.catch(inventories.read, connections.for_site(site))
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
  return sessions.new(context.folder, connections.for_site(context.site, defaults))
end

return M
