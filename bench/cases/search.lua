-- How near each method of search comes to the optimum of test functions, in a tenth of their grids.
local landscapes = dofile("spec/support/landscapes.lua")
local stats = require "tidemark.util.stats"

local SEEDS, STEPS = 20, 100
local CONTENDERS = {
  { title = "random", method = "random", parallel = 1 },
  { title = "bayes", method = "bayes", parallel = 1 },
  { title = "bayes, 4 at once", method = "bayes", parallel = 4 },
}

---@return integer step  at which the bar was first reached; beyond the last if it never was
local function first_reached(heights, bar)
  for step, height in ipairs(heights) do
    if height >= bar then
      return step
    end
  end
  return STEPS + 1
end

local function outcome(survey, contender)
  local near, exact, needed = 0, 0, {}
  for seed = 1, SEEDS do
    local heights = landscapes.search(survey, contender.method, STEPS, seed, contender.parallel)
    near = near + (heights[#heights] >= survey.bar and 1 or 0)
    exact = exact + (heights[#heights] == survey.optimum and 1 or 0)
    needed[seed] = first_reached(heights, survey.bar)
  end
  local median = math.ceil(stats.median(needed))
  return ("%2d %2d %3s"):format(near, exact, median <= STEPS and median or "-")
end

return function()
  print(("Search in %d steps, over %d seeds"):format(STEPS, SEEDS))
  print("  Each cell: seeds that end within 3%, at the optimum, and the median steps to 3%")
  local head = ("  %-20s %6s"):format("function", "points")
  for _, contender in ipairs(CONTENDERS) do
    head = head .. ("%18s"):format(contender.title)
  end
  print(head)
  for _, landscape in ipairs(landscapes.ALL) do
    local survey = landscapes.survey(landscape)
    local line = ("  %-20s %6d"):format(landscape.name, #survey.points)
    for _, contender in ipairs(CONTENDERS) do
      line = line .. ("%18s"):format(outcome(survey, contender))
    end
    print(line)
  end
end
