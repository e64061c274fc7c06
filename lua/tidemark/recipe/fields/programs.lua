-- The programs whose paths a site or a client may give.
local T = require "tidemark.recipe.types"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local NAMES = "sbatch srun squeue scancel scontrol sinfo sacct sacctmgr sshare nvidia_smi"

local rows = tables.map(text.split(NAMES, " "), function(name)
  return { name, T.text, ("The path of `%s`."):format(name:gsub("_", "-")) }
end)

return T.record("Commands", rows)
