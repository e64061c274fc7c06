-- `results` and `compare` on 100,000 trials, beside the same on a tenth of them.
local journals = dofile("bench/journals.lua")

local function noisy(first_level)
  return function(point)
    return (point == 1 and first_level or 100) * (0.98 + 0.04 * math.random())
  end
end

local function occurs(part, expected)
  return function(stdout)
    return select(2, stdout:gsub(part, "")) == expected
  end
end

---@param bench Bench
return function(bench)
  math.randomseed(1)
  local base, new = {}, {}
  for _, points in ipairs({ 100, 1000 }) do
    base[points] = journals.run(bench, points, 1000, noisy(100))
    new[points] = journals.run(bench, points, 1000, noisy(110))
  end
  local function measure(title, contender_of)
    local small, large = contender_of(100), contender_of(1000)
    small.name, large.name, large.bar = "10,000 trials", "100,000 trials", 12
    bench.compare(title, 9, { small, large })
  end
  measure("Results as a table", function(points)
    return {
      argv = { bench.tidemark, "results", base[points] },
      verify = occurs("100 passed", points),
    }
  end)
  for _, format in ipairs({ "csv", "json" }) do
    measure("Results as " .. format, function(points)
      return {
        argv = { bench.tidemark, "results", base[points], "--format", format },
        verify = occurs("passed", points * journals.REPEATS),
      }
    end)
  end
  measure("Comparing two runs", function(points)
    return {
      argv = { bench.tidemark, "compare", base[points], new[points] },
      verify = occurs(("1 better, %d same"):format(points - 1), 1),
    }
  end)
end
