-- How often `compare` raises a false alarm, and how often it finds a loss, by seeded simulation.
package.path = "./?.lua;" .. package.path

local comparing = require "spec.support.comparing"
local noises = require "spec.support.noises"
local simulation = require "spec.support.simulation"

local ROUNDS = 1000

local normal = noises.normal

local function percent(share)
  return ("%.1f%%"):format(100 * share)
end

local function print_row(title, columns, cell_of)
  local line = ("  %-48s"):format(title)
  for _, column in ipairs(columns) do
    line = line .. ("%8s"):format(cell_of(column))
  end
  print(line)
end

local function change_of(title, figure, rows, noise, losers, loss)
  return { title, figure, rows = rows, noise = noise, losers = losers, loss = loss }
end

local CHANGES = {
  change_of("found: 10% on 3 of 100, 2% noise (bar 85%)", "finds", 100, normal(0.02), 3, 0.1),
  change_of("  with one other row at 30%", "finds", 100, noises.some_noisy(1, 0.3), 3, 0.1),
  change_of("  with 1% stalls", "finds", 100, noises.peaks(0.01, 0.6), 3, 0.1),
  change_of("found: 30% on 1 of 30, 5% noise (bar 95%)", "finds", 30, normal(0.05), 1, 0.3),
  change_of("found: 10% on 1 of 4, 2% noise", "finds", 4, normal(0.02), 1, 0.1),
  change_of("found: 10% on a single row, 2% noise", "finds", 1, normal(0.02), 1, 0.1),
  change_of("same: equal rows of 100, 1.5% noise", "same", 100, normal(0.015)),
  change_of("same: equal rows of 10, 1.5% noise", "same", 10, normal(0.015)),
  change_of("falsely same: 5.1% on 1 of 30, 1.5% noise", "passes", 30, normal(0.015), 1, 0.051),
  change_of("falsely same: 10% on 1 of 30, 2% noise", "passes", 30, normal(0.02), 1, 0.1),
}

local function print_changes()
  local repeats = { 3, 5, 10 }
  local function rounds_for(count)
    return 3 * ROUNDS // count
  end
  print("Changes between two runs")
  print_row("repeats", repeats, tostring)
  print_row("comparisons", repeats, rounds_for)
  for _, change in ipairs(CHANGES) do
    print_row(change[1], repeats, function(count)
      change.repeats, change.rounds = count, rounds_for(count)
      return percent(comparing.between_runs(change)[change[2]])
    end)
  end
end

local SIZES = {
  { rows = 1, repeats = 3 },
  { rows = 3, repeats = 3 },
  { rows = 10, repeats = 3 },
  { rows = 30, repeats = 3 },
  { rows = 100, repeats = 3 },
  { rows = 10, repeats = 5 },
  { rows = 10, repeats = 10 },
}

local function print_errors(heading, figure, losers, sizes)
  print(("%s (%d comparisons each)"):format(heading, ROUNDS))
  print_row("rows x repeats", sizes, function(size)
    return ("%dx%d"):format(size.rows, size.repeats)
  end)
  for _, noise in ipairs(noises.ALL) do
    print_row(noise[1], sizes, function(size)
      size.noise, size.rounds, size.losers, size.loss = noise[2], ROUNDS, losers, 0.06
      return percent(comparing.between_runs(size)[figure])
    end)
  end
end

local LAYOUTS = {
  { nodes = 4 },
  { nodes = 64 },
  { nodes = 4, pairs = "all" },
  { nodes = 8, pairs = "all" },
  { nodes = 16, pairs = "ring" },
}

local function print_hosts()
  print(("Hosts with 2%% noise, judged rightly (%d runs each)"):format(ROUNDS // 2))
  print(("  %-24s%28s%28s"):format("", "all sound, 1 and 3 repeats", "one 20% slow, likewise"))
  for _, layout in ipairs(LAYOUTS) do
    local line = ("  %-24s"):format(("%d nodes, %s"):format(layout.nodes, layout.pairs or "each"))
    layout.draw, layout.rounds = simulation.normal, ROUNDS // 2
    for _, case in ipairs({ { 0, 1 }, { 0, 3 }, { 0.2, 1 }, { 0.2, 3 } }) do
      layout.loss, layout.repeats = table.unpack(case)
      line = line .. ("%14s"):format(percent(comparing.among_hosts(layout)))
    end
    print(line)
  end
end

return function()
  print_changes()
  print_errors("False alarms between equal runs; the bar is 5%", "alarms", 0, SIZES)
  print_errors("A row that lost 6% is called the same", "passes", 1, { SIZES[1], SIZES[4] })
  print_hosts()
end
