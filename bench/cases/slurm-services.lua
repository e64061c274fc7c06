-- The services and the command note the time, so the rest of the job is not counted.
local json = require("tidemark.core").json
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"

local RECIPE = [==[return {
  nodes = %d, on = "first", repeats = 25, max_parallel = 1,
  services = { s = { on = "each", ready = { log = "up" },
    run = "sleep 0.3; date +%%s.%%N >ready.{{job.rank}}; echo up; sleep 600" } },
  run = [[date +%%s.%%N | cat - ready.* | sort | tail -n 2 | xargs | awk '{ print $2 - $1 }']],
  metrics = { delay = "(.+)" },
}]==]

---@param bench Bench
---@param argv string[]
---@return number[] seconds  for each trial
local function delays_of(bench, argv)
  local _, result = bench.time(argv, { cwd = bench.folder() })
  return tables.map(json.decode(result.stdout).trials, function(trial)
    return trial.metrics[1].value
  end)
end

---@param bench Bench
return function(bench)
  print("From a service's sign of readiness to the command's start, which should be under 0.5 s")
  for backend, nodes in tables.sorted_pairs({ ["local"] = 1, slurm = 2 }) do
    local recipe = bench.file("service.lua", RECIPE:format(nodes))
    local argv = { bench.tidemark, "run", recipe, "--backend", backend, "--format=json" }
    local delays, base = delays_of(bench, argv), bench.for_base(argv)
    local line = "  %-5s on %d: median %.3f s, longest %.3f s"
    print(line:format(backend, nodes, stats.median(delays), math.max(table.unpack(delays))))
    bench.print_base(stats.median(delays), base and stats.median(delays_of(bench, base)))
  end
end
