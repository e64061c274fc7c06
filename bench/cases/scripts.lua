local fs = require "tidemark.util.fs"

local POINTS = 10000

local FLOOR = [[
seq "$0" | xargs mkdir
seq "$0" | awk '{
  script = $1 "/job.sh"
  printf "#!/bin/sh\n#SBATCH --job-name=sweep_%d\necho value 1\n", $1 >script
  close(script)
}']]

local function wrote_all(_, dir)
  return #fs.list(dir) == POINTS
end

---@param bench Bench
return function(bench)
  local plan = { bench.tidemark, "plan", bench.sweep(POINTS), "--backend=slurm", "--scripts=." }
  bench.compare("Writing 10,000 scripts", 7, {
    { name = "mkdir and awk", argv = { "sh", "-ec", FLOOR, tostring(POINTS) }, verify = wrote_all },
    { name = "tidemark plan --scripts", argv = plan, verify = wrote_all, bar = 2 },
  })
end
