local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local tables = require "tidemark.util.tables"

local HEADER = "JobID|State|Start|End|ElapsedRaw|Timelimit|Partition|QOS|Account|User|AllocTRES\n"
local USERS, SHAPES_EACH, YEAR, NEW_YEAR = 500, 20, 365 * 86400, 1767225600

local SITE = [[return { commands = { scontrol = "/no/cluster" },
  cost = { { weights = { cpu = 1, gpu = 10 } } } }]]

local function draw_shape()
  local cpus, gpus = 2 ^ math.random(0, 6) // 1, math.random() < 0.3 and math.random(4) or 0
  local rate = cpus + 10 * gpus
  local gres = gpus > 0 and ("gres/gpu:a100=%d,gres/gpu=%d,"):format(gpus, gpus) or ""
  local tres = ("billing=%d,cpu=%d,%smem=%dM,node=1"):format(
    rate,
    cpus,
    gres,
    1024 * math.random(128)
  )
  return { rate = rate, tres = tres, partition = gpus > 0 and "gpu" or "cpu" }
end

local function stamp(seconds)
  return os.date("!%Y-%m-%dT%H:%M:%S", seconds)
end

---A year of jobs by 500 users, each of whom has 20 shapes of job.
---@return string path, number seconds, number cost
local function write_dump(bench, rows)
  math.randomseed(7)
  local path, shapes, lines, seconds, cost = bench.folder() .. "/jobs.txt", {}, { HEADER }, 0, 0
  for id = 1, rows do
    local user, elapsed = math.random(USERS), math.random(86400)
    local kind, start = user * SHAPES_EACH + math.random(SHAPES_EACH), NEW_YEAR + YEAR * id // rows
    shapes[kind] = shapes[kind] or draw_shape()
    local shape, state = shapes[kind], id % 100 == 0 and "NODE_FAIL" or "COMPLETED"
    local times = ("%s|%s|%d|1-00:00:00"):format(stamp(start), stamp(start + elapsed), elapsed)
    local owner = ("%s|normal|project%d|user%d"):format(shape.partition, user % 60, user)
    lines[#lines + 1] = ("%d|%s|%s|%s|%s\n"):format(id, state, times, owner, shape.tres)
    seconds, cost = seconds + elapsed, cost + shape.rate * elapsed / 3600
    if id % 10000 == 0 then
      assert(fs.write(path, table.concat(lines), { append = true }))
      lines = {}
    end
  end
  return path, seconds, cost
end

---@param bench Bench
return function(bench)
  local site = bench.file("site.lua", SITE)
  local function usage_of(dump)
    return { bench.tidemark, "cost", "usage", "--input", dump, "--site", site, "--format=json" }
  end
  local dump, seconds, cost = write_dump(bench, 1000000)
  local sum = '{ sum += $5 } END { printf "%.0f", sum }'
  bench.compare("The cost of a million jobs, by account and user", 7, {
    {
      name = "awk summing one column",
      argv = { "awk", "-F|", sum, dump },
      verify = bench.prints(seconds),
    },
    {
      name = "tidemark cost usage",
      argv = usage_of(dump),
      bar = 2,
      verify = function(stdout)
        return math.abs(core.json.decode(stdout).total.cost.billing / cost - 1) < 1e-9
      end,
    },
  })
  local dumps = { [100000] = write_dump(bench, 100000), [1000000] = dump }
  for rows, path in tables.sorted_pairs(dumps) do
    local argv = { "/usr/bin/time", "--format=%M", table.unpack(usage_of(path)) }
    local kib = select(2, bench.time(argv)).stderr:match("(%d+)%s*$")
    print(("  its peak of memory for %d rows: %.1f MB"):format(rows, kib * 1024 / 1e6))
  end
end
