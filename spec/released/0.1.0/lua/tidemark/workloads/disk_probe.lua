-- tidemark/workloads/disk_probe.lua
local tm = require "tidemark"

local M = {}

-- Optional: gives the parameters of one row of OSCAR's table.
function M.from_oscar(job)
  if not job.keys.size then
    job.fail("size", "must be given")
  end
  return { model = job.model, size = job.keys.size }
end

function M.new(fields)
  fields.run = "dd if=/dev/zero of=probe bs={{size}} count=1 conv=fsync"
  fields.metrics = { written = { match = [[^(\d+) bytes]], file = "stderr", unit = "B" } }
  return tm.recipe(fields)
end

return M
