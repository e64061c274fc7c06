-- From the start of etcd until two ranks have met in it. etcd is real, and nixlbench a stand-in.
local fs = require "tidemark.util.fs"
local stats = require "tidemark.util.stats"

local ROUNDS, BAR_SECONDS = 21, 2

local TIMED_ETCD = '#!/bin/bash\necho "${EPOCHREALTIME/,/.}" >etcd-began\nexec etcd "$@"\n'

-- It starts both ranks at once, so it cannot say which is the initiator.
local FLOOR = [[
#!/bin/bash
url=http://$(getent hosts "$SLURMD_NODENAME" | cut -d' ' -f1):23790
%s --data-dir=data --listen-client-urls="$url" --advertise-client-urls="$url" \
  --listen-peer-urls=http://127.0.0.1:23800 --heartbeat-interval=10 --election-timeout=100 &>log &
until grep -qs 'ready to serve' log; do sleep 0.02; done
srun --ntasks=2 %s --etcd_endpoints="$url" >stdout
kill $!
]]

local RECIPE = [[return tm.workloads.nixl { path_to_benchmark = %q, etcd_path = %q, nodes = %d }]]

---@param dir string  of one attempt
---@return number seconds
local function seconds_in(dir)
  local began, met = tonumber((assert(fs.read(dir .. "/etcd-began")))), {}
  local output = assert(fs.read(dir .. "/stdout")) .. (fs.read(dir .. "/rank.1.log") or "")
  for time in output:gmatch("ready to proceed at ([%d.]+)") do
    met[#met + 1] = tonumber(time)
  end
  assert(#met == 2, "two ranks did not meet")
  return math.max(met[1], met[2]) - began
end

---@param bench Bench
return function(bench)
  local nixlbench = fs.dirname(bench.tidemark) .. "/stand-ins/nixlbench"
  local etcd = bench.file("etcd", TIMED_ETCD)

  local function by_hand(nodes)
    local dir, script = bench.folder(), bench.file("job", FLOOR:format(etcd, nixlbench))
    bench.time({ "sbatch", "--wait", "--nodes=" .. nodes, "--ntasks=2", script }, { cwd = dir })
    return seconds_in(dir)
  end

  local function by_tidemark(nodes, program)
    local dir, recipe =
      bench.folder(), bench.file("nixl.lua", RECIPE:format(nixlbench, etcd, nodes))
    bench.time({ program, "run", recipe, "--dir", dir })
    return seconds_in(dir .. "/" .. require("tidemark").open(dir):results().trials[1].dir)
  end

  print(("From etcd's start until two ranks run (median of %d)"):format(ROUNDS))
  for nodes = 1, 2 do
    local floors, times, base = {}, {}, {}
    for round = 1, ROUNDS do
      floors[round], times[round] = by_hand(nodes), by_tidemark(nodes, bench.tidemark)
      base[round] = bench.base and by_tidemark(nodes, bench.base)
    end
    local floor, seconds = stats.median(floors), stats.median(times)
    local row = "  nodes = %d: %.2f s, at most %.2f s (bar: %g s); by hand %.2f s; %.2f x"
    local slowest = math.max(table.unpack(times))
    print(row:format(nodes, seconds, slowest, BAR_SECONDS, floor, seconds / floor))
    bench.print_base(seconds, bench.base and stats.median(base))
  end
end
