-- Plans a million points in several shapes. With BASE=87c6e41, each must take at most three
-- quarters of the base's time and a quarter of its memory. POINTS=100000 tries a smaller matrix.
local tables = require "tidemark.util.tables"

local POINTS = math.tointeger(tonumber(os.getenv("POINTS"))) or 1000000
local TIME_BAR, MEMORY_BAR = 0.75, 0.25

local FIVE_AXES =
  [[a = tm.range(1, POINTS // 100000), b = tm.range(1, 10), c = tm.range(0.1, 1, 0.1),
  d = { "1K", "2K", "4K", "8K", "16K", "32K", "64K", "128K", "256K", "1M" }, e = tm.range(1, 10)]]

-- Each has a title, the fields of its recipe, and perhaps more flags.
local SHAPES = {
  { "six axes of ten", [[params = { FIVE, f = tm.range(1, 10) }, run = "RUN -f {{f}}"]] },
  {
    "two axes of 1,000",
    [[params = { a = tm.range(1, POINTS // 1000), b = tm.range(1, 1000) }, run = "x {{a}} {{b}}"]],
  },
  { "one range", [[params = { n = tm.range(1, POINTS) }, run = "x {{n}}"]] },
  {
    "a derived parameter",
    [[params = { a = tm.range(1, POINTS // 1000), b = tm.range(1, 1000),
      n = function(p) return p.a * 1000 + p.b end }, run = "x {{n}}"]],
  },
  {
    "a filter that keeps half",
    [[params = { a = tm.range(1, POINTS // 1000), b = tm.range(1, 2000) },
      where = function(p) return (p.a + p.b) % 2 == 0 end, run = "x {{a}} {{b}}"]],
  },
  {
    "a variable for each point",
    [[params = { FIVE, f = tm.range(1, 10) }, env = { OMP_NUM_THREADS = "{{f}}" }, run = "RUN"]],
  },
  {
    "ten kinds of node, priced",
    [[params = { FIVE }, resources = { time = "10m" }, run = "RUN", nodes = {
      { partition = "cpu", count = { 1, 2, 4, 8, 16 } },
      { partition = "gpu", count = { 1, 2, 4, 8, 16 }, gpus_per_node = 4 } }]],
    "--backend=slurm",
  },
  {
    "resources by point, priced",
    [[params = { FIVE, f = tm.range(1, 10) }, run = "RUN", resources = { time = "10m",
      cpus_per_task = "{{f}}", memory = function(p) return p.b * 1024 end }]],
    "--backend=slurm",
  },
}

local SITE = [[return { commands = { scontrol = "false", sacctmgr = "false" },
  cost = { { unit = "SU", weights = { cpu = 1 } } } }]]

---The output goes through a checksum, which shows that the base has printed the same.
local SUMMED = [[set -o pipefail; "$@" | cksum]]

---@param bench Bench
---@param argv string[]
---@return { seconds: number, megabytes: number, sum: string }
local function measure(bench, argv)
  local seconds, result = bench.time(tables.extend({ "bash", "-c", SUMMED, "bash" }, argv))
  assert(result.stderr:find((": %d points"):format(POINTS), 1, true), result.stderr)
  return { seconds = seconds, megabytes = result.peak_memory_bytes / 1e6, sum = result.stdout }
end

---@param bench Bench
return function(bench)
  local words = { FIVE = FIVE_AXES, RUN = "x -a {{a}} -b {{b}} -c {{c}} -d {{d}} -e {{e}}" }
  local site = bench.file("site.lua", SITE)
  for _, format in ipairs({ "table", "json" }) do
    print(("Planning %d points, as %s (one round)"):format(POINTS, format))
    for _, shape in ipairs(SHAPES) do
      local fields = shape[2]:gsub("%u+", words):gsub("POINTS", POINTS)
      local recipe = bench.file("sweep.lua", ("return { %s }"):format(fields))
      local argv = { bench.tidemark, "plan", recipe, "--site", site, "--format", format }
      table.insert(argv, shape[3] or "--backend=local")
      local now = measure(bench, argv)
      print(("  %-28s %6.1f s %6.0f MB"):format(shape[1], now.seconds, now.megabytes))
      if bench.base then
        local base = measure(bench, assert(bench.for_base(argv)))
        assert(format == "json" or base.sum == now.sum, "the base prints another table")
        local line = "    %-26s %6.1f s %6.0f MB  now %.2f x (bar: %g) and %.2f x (bar: %g)"
        local slower, larger = now.seconds / base.seconds, now.megabytes / base.megabytes
        print(
          line:format(
            "the base",
            base.seconds,
            base.megabytes,
            slower,
            TIME_BAR,
            larger,
            MEMORY_BAR
          )
        )
      end
    end
  end
end
