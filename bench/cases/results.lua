-- `results`, CSV and `compare` on 100,000 trials and on 300,000 values in series. With BASE=87c6e41
-- the bars are a third of its CPU time and a quarter of its peak memory.
local journals = dofile("bench/journals.lua")
local stats = require "tidemark.util.stats"

local ROUNDS = 3

local SHAPES = {
  { title = "1,000 points, 100 repeats", points = 1000, repeats = 100 },
  { title = "the same, submitted singly", points = 1000, repeats = 100, array_size = 1 },
  { title = "100,000 points, 1 repeat", points = 100000, repeats = 1 },
  { title = "3 trials, 100,000 keys", points = 1, repeats = 3, keys = 100000 },
  { title = "30 trials, 10,000 keys", points = 10, repeats = 3, keys = 10000 },
  { title = "10,000 trials, 30 keys", points = 100, repeats = 100, keys = 30 },
}

local function noisy()
  return 100 * (0.98 + 0.04 * math.random())
end

---@param bench Bench
---@param argv string[]
---@param lines integer  the least that it must print
---@return number seconds, number mebibytes
local function usage_of(bench, argv, lines)
  local _, result = bench.time({ "/usr/bin/time", "--format=%U %S %M", table.unpack(argv) })
  assert(select(2, result.stdout:gsub("\n", "")) >= lines, "it printed too little")
  local user, system, peak = result.stderr:match("(%S+) (%S+) (%d+)\n$")
  return tonumber(user) + tonumber(system), tonumber(peak) / 1024
end

---The two take turns, so that a busy spell of the machine falls on both.
---@param bench Bench
---@param title string
---@param argv string[]
---@param lines integer
local function measure(bench, title, argv, lines)
  local commands, times, peaks = { argv, bench.for_base(argv) }, { {}, {} }, { {}, {} }
  for round = 1, ROUNDS do
    for index, command in ipairs(commands) do
      times[index][round], peaks[index][round] = usage_of(bench, command, lines)
    end
  end
  local seconds, peak = stats.median(times[1]), stats.median(peaks[1])
  local line = ("  %-8s %6.2f s %5.0f MiB"):format(title, seconds, peak)
  if commands[2] then
    local time_ratio, peak_ratio = seconds / stats.median(times[2]), peak / stats.median(peaks[2])
    local ratios = "   of the base: %.2f x the time (bar: 0.33), %.2f x the memory (bar: 0.25)"
    line = line .. ratios:format(time_ratio, peak_ratio)
  end
  print(line)
end

---@param bench Bench
return function(bench)
  math.randomseed(1)
  for _, shape in ipairs(SHAPES) do
    shape.array_size = shape.array_size or 1000
    local base, new = journals.run(bench, shape, noisy), bench.folder()
    bench.time({ "cp", "-R", base .. "/run.json", base .. "/plan.json", base .. "/drivers", new })
    journals.write(bench, new, shape, noisy)
    local rows = shape.points * (shape.keys or 1)
    print(("%s (CPU time and peak memory, median of %d)"):format(shape.title, ROUNDS))
    measure(bench, "results", { bench.tidemark, "results", base }, rows)
    local csv = { bench.tidemark, "results", base, "--format", "csv" }
    measure(bench, "CSV", csv, rows * shape.repeats)
    measure(bench, "compare", { bench.tidemark, "compare", base, new }, 1)
  end
end
