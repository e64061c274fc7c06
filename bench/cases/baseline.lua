-- How often the references that `baseline` writes raise a false alarm, and how often they find a
-- loss, by seeded simulation.
local baselines = dofile("spec/support/baselines.lua")

local RUN_COUNTS, NIGHTS = { 1, 3, 7, 30 }, 10

return function()
  print("References from past runs of 3 trials; noise is 2% by night and 2% by trial unless stated")
  local row = "  %-24s%6s%14s%11s%11s%11s"
  print(row:format("", "runs", "false alarms", "tolerance", "finds 15%", "finds 20%"))
  for _, case in ipairs(baselines.CASES) do
    for index, runs in ipairs(RUN_COUNTS) do
      local rounds = case.series > 100 and 50 or 1000
      local alarms, percent, small, large = baselines.measure(case, runs, rounds, NIGHTS)
      local cells = ("%.1f%% %.0f%% %.0f%% %.0f%%"):format(
        100 * alarms,
        percent,
        100 * small,
        100 * large
      )
      print(
        row:format(index == 1 and case.name or "", runs, cells:match("(%S+) (%S+) (%S+) (%S+)"))
      )
    end
  end
end
