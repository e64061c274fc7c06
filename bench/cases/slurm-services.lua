-- The services and the command note the time, so the rest of the job is not counted.
local json = require("tidemark.core").json
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"

local RECIPE = [==[return {
  nodes = %d, on = "first", repeats = 9, max_parallel = 1,
  services = { s = { on = "each", ready = { log = "up" },
    run = "sleep 0.3; date +%%s.%%N >ready.{{job.rank}}; echo up; sleep 600" } },
  run = [[date +%%s.%%N | cat - ready.* | sort | tail -n 2 | xargs | awk '{ print $2 - $1 }']],
  metrics = { delay = "(.+)" },
}]==]

---@param bench Bench
return function(bench)
  print("From a service's sign of readiness to the command's start, which should be under 0.5 s")
  for backend, nodes in tables.sorted_pairs({ ["local"] = 1, slurm = 2 }) do
    local recipe = bench.file("service.lua", RECIPE:format(nodes))
    local argv = { bench.tidemark, "run", recipe, "--backend", backend, "--format=json" }
    local _, result = bench.time(argv, { cwd = bench.folder() })
    local delays = {}
    for index, trial in ipairs(json.decode(result.stdout).trials) do
      delays[index] = trial.metrics[1].value
    end
    local line = "  %-5s on %d: median %.3f s, longest %.3f s"
    print(line:format(backend, nodes, stats.median(delays), math.max(table.unpack(delays))))
  end
end
