-- Ten times the trials should cost ten times the time and memory, or less.
local SIZES = { 10000, 100000 }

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

---@param bench Bench
---@param program? string  by default today's executable
local function measure(bench, words, program)
  local argv = { "sh", "-c", 'exec "$@" >/dev/null', "sh", program or bench.tidemark }
  table.move(words, 1, #words, #argv + 1, argv)
  local seconds, result = bench.time(argv)
  return seconds, (result.peak_memory_bytes or 0) / 1e6
end

---@param bench Bench
return function(bench)
  print("From 10,000 to 100,000 local trials")
  local small, large = commands_for(bench, SIZES[1]), commands_for(bench, SIZES[2])
  local base = commands_for(bench, SIZES[2])
  for _, step in ipairs(STEPS) do
    local seconds, megabytes = measure(bench, small[step])
    local more_seconds, more_megabytes = measure(bench, large[step])
    local line = "  %-8s %7.2f s to %7.2f s (%4.1f x)  %4.0f MB to %4.0f MB (%4.1f x)"
    local times, room = more_seconds / seconds, more_megabytes / megabytes
    print(line:format(step, seconds, more_seconds, times, megabytes, more_megabytes, room))
    bench.print_base(more_seconds, bench.base and measure(bench, base[step], bench.base))
  end
  local recipe = [[return { params = { a = tm.range(1, 1000), b = tm.range(1, 1000) },
    run = "echo {{a}} {{b}}" }]]
  local words = { "plan", bench.file("million.lua", recipe), "--backend=local" }
  local seconds, megabytes = measure(bench, words)
  print(("Planning a million points: %.1f s, %.0f MB"):format(seconds, megabytes))
  bench.print_base(seconds, bench.base and measure(bench, words, bench.base))
end
