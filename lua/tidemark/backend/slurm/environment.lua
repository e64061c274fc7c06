-- Slurm's commands take options from variables, which would change what they do or print.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"

local M = {}

M.FOREIGN_PREFIXES =
  { "SLURM", "SBATCH", "SRUN", "SQUEUE", "SACCT", "SINFO", "SCANCEL", "SCONTROL" }

---These say where the cluster is and who is asking.
M.KEPT = { "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT" }

---Times as seconds since 1970, and ranges of array elements uncut.
M.FORMATS = { SLURM_TIME_FORMAT = "%s", SLURM_BITSTR_LEN = "0" }

local is_foreign_prefix = tables.set(M.FOREIGN_PREFIXES)
local is_kept = tables.set(M.KEPT)

---@param name string
---@return boolean
function M.is_foreign(name)
  local prefix = name:match("^(%u+)_")
  return is_foreign_prefix[prefix] == true and not is_kept[name]
end

---@return table<string, string> variables  of this process, without the foreign ones
function M.neutral()
  local variables = {}
  for name, value in pairs(core.system.environment()) do
    if not M.is_foreign(name) then
      variables[name] = value
    end
  end
  return variables
end

return M
