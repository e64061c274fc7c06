-- A backend from another rock. It leaves the work to the local one, and notes that it was used.
local base = require "tidemark.backend.local"

local M = { name = "thin", on_slurm = false }

M.obstacle, M.inventory, M.check = base.obstacle, base.inventory, base.check

function M.open(context)
  assert(io.open(os.getenv("HOME") .. "/opened", "w")):close()
  return base.open(context)
end

return M
