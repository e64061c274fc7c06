-- Slurm gets trials in arrays; a local run submits each by itself.
local journals = dofile("bench/journals.lua")

local POINTS = 1000
local TRIALS = POINTS * journals.REPEATS

local function counts_all(stdout)
  return stdout:find(TRIALS .. " passed") ~= nil
end

---@param bench Bench
return function(bench)
  local in_arrays = journals.run(bench, { points = POINTS, array_size = 1000 })
  local one_by_one = journals.run(bench, { points = POINTS, array_size = 1 })
  local count = { "awk", '/"passed"/ { n++ } END { print n }', in_arrays .. journals.FILE }
  bench.compare("Status of 100,000 trials, which should take under a second", 9, {
    { name = "awk counting the passes", argv = count, verify = bench.prints(TRIALS) },
    {
      name = "sent in arrays",
      argv = { bench.tidemark, "status", in_arrays },
      verify = counts_all,
    },
    { name = "sent singly", argv = { bench.tidemark, "status", one_by_one }, verify = counts_all },
  })
end
