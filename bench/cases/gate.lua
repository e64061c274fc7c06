-- How often `run --against` errs although it looks several times, and how many trials it saves, by
-- seeded simulation.
package.path = "./?.lua;" .. package.path

local deciding = require "spec.support.deciding"
local noises = require "spec.support.noises"
local tables = require "tidemark.util.tables"

local ROUNDS, ROUNDS_OF_ONE = 400, 2000

local normal = noises.normal

-- Each case is also run in the other ways that it lists.
local FIXED = { "  24 repeats, compared once", is_fixed = true }
local NAIVE = { "  5% for each look", is_naive = true }

local CASES = {
  { "equal, 1% noise", noise = normal(0.01) },
  { "equal, 2% noise", FIXED, noise = normal(0.02) },
  { "equal, 2% noise, a base of 3", FIXED, noise = normal(0.02), base = 3 },
  { "equal, 2% noise, a base of 5", noise = normal(0.02), base = 5 },
  { "equal, 1.5% noise, a base of 3", noise = normal(0.015), base = 3 },
  { "equal, 3% noise, a base of 24", noise = normal(0.03), base = 24 },
  { "equal, 10% noise", FIXED, NAIVE, noise = normal(0.1) },
  { "equal, 2% noise, 5% stalls", noise = noises.peaks(0.05, -0.3) },
  { "equal, two peaks", noise = noises.peaks(0.2, 0.6) },
  { "10% lost on one, 2% noise", noise = normal(0.02), loss = 0.1 },
  { "5.1% lost on one, 2% noise", noise = normal(0.02), loss = 0.051 },
  { "5.1% lost on one, 5% stalls", noise = noises.peaks(0.05, -0.3), loss = 0.051 },
  { "5.1% lost, a single point", FIXED, NAIVE, noise = normal(0.02), loss = 0.051, points = 1 },
  { "  against a base of 3", noise = normal(0.02), loss = 0.051, points = 1, base = 3 },
}

local function print_row(title, case)
  local rounds = case.points and ROUNDS_OF_ONE or ROUNDS
  local found = deciding.gate(tables.merge({ points = 10, rounds = rounds }, case))
  local line = "  %-32s%7.1f%%%7.1f%%%7.1f%%%8.1f"
  print(line:format(title, 100 * found.pass, 100 * found.find, 100 * found.alarm, found.trials))
end

return function()
  local heading = "10 points, 3 to 24 repeats, a base of 10 (%d runs each; %d of a single point)"
  print(heading:format(ROUNDS, ROUNDS_OF_ONE))
  print(("  %-32s%8s%8s%8s%8s"):format("", "passes", "found", "alarm", "trials"))
  for _, case in ipairs(CASES) do
    print_row(case[1], case)
    for index = 2, #case do
      print_row(case[index][1], tables.merge(case, case[index]))
    end
  end
end
