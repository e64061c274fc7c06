-- How often the 95% interval holds the true median, by seeded simulation.
local simulation = dofile("spec/support/simulation.lua")

local ROUNDS = 50000
local COUNTS = { 3, 4, 5, 6, 10, 30 }

local function print_row(title, counts, cell_of)
  local line = ("  %-12s"):format(title)
  for _, count in ipairs(counts) do
    line = line .. ("%8s"):format(cell_of(count))
  end
  print(line)
end

local function print_table(heading, counts, coverage, rounds)
  print_row(heading, counts, tostring)
  for _, shape in ipairs(simulation.SHAPES) do
    print_row(shape.name, counts, function(count)
      return ("%.1f%%"):format(100 * coverage(shape, count, rounds))
    end)
  end
end

return function()
  print(("Coverage of the 95%% interval (%d samples each)"):format(ROUNDS))
  print_table("trials", COUNTS, simulation.coverage, ROUNDS)
  print_row("around 0", COUNTS, function(count)
    return ("%.1f%%"):format(100 * simulation.coverage(simulation.SHAPES[1], count, ROUNDS, 0))
  end)
  print(("When repeats stop at a precision (%d samples each)"):format(ROUNDS // 10))
  print_table("min", { 3, 6, 10 }, simulation.coverage_until_precise, ROUNDS // 10)
end
