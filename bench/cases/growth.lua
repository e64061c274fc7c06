-- Ten times the trials should cost ten times the time and memory, or less.
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"

local SIZES, ROUNDS = { 10000, 100000 }, 7

---@param bench Bench
---@param size integer
---@return table<string, string[]> commands  to be run in the order of STEPS
local function commands_for(bench, size)
  local dir, recipe = bench.folder() .. "/run", bench.sweep(size)
  return {
    plan = { "plan", recipe, "--backend=local" },
    run = { "run", recipe, "--backend=local", "-j2", "--quiet", "--dir", dir },
    status = { "status", dir },
    resume = { "resume", dir },
    results = { "results", dir, "--format=csv" },
  }
end

local STEPS = { "plan", "run", "status", "resume", "results" }

---The commands take turns, so that a busy spell of the machine falls on all of them.
---@param bench Bench
---@param rounds integer
---@param commands string[][]  each with its program
---@return { seconds: number, megabytes: number }[] medians
local function measure(bench, rounds, commands)
  local times, peaks = {}, {}
  for round = 1, rounds do
    for index, command in ipairs(commands) do
      local argv = tables.extend({ "sh", "-c", 'exec "$@" >/dev/null', "sh" }, command)
      local seconds, result = bench.time(argv)
      times[index], peaks[index] = times[index] or {}, peaks[index] or {}
      times[index][round], peaks[index][round] = seconds, (result.peak_memory_bytes or 0) / 1e6
    end
  end
  return tables.map(tables.keys(commands), function(index)
    return { seconds = stats.median(times[index]), megabytes = stats.median(peaks[index]) }
  end)
end

---@param bench Bench
return function(bench)
  local function today(words)
    return tables.extend({ bench.tidemark }, words)
  end

  print(("From 10,000 to 100,000 local trials (run once, the others median of %d)"):format(ROUNDS))
  local few, many = commands_for(bench, SIZES[1]), commands_for(bench, SIZES[2])
  local of_base = commands_for(bench, SIZES[2])
  for _, step in ipairs(STEPS) do
    local commands = { today(few[step]), today(many[step]), bench.for_base(today(of_base[step])) }
    local small, large, base = table.unpack(measure(bench, step == "run" and 1 or ROUNDS, commands))
    local times = ("%7.2f s to %7.2f s"):format(small.seconds, large.seconds)
    local peaks = ("%4.0f MB to %4.0f MB"):format(small.megabytes, large.megabytes)
    local slower, larger = large.seconds / small.seconds, large.megabytes / small.megabytes
    print(("  %-8s %s (%4.1f x)  %s (%4.1f x)"):format(step, times, slower, peaks, larger))
    bench.print_base(large.seconds, base and base.seconds)
  end
end
