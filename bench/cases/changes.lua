-- How often `history` raises a false alarm, and how soon it finds a change, by seeded simulation.
local nights = dofile("spec/support/nights.lua")
local simulation = dofile("spec/support/simulation.lua")

local SERIES, CHANGED, ROUNDS = 1000, 100, 10
local QUIET_NIGHTS = { 7, 30, 180 }

local function normal()
  return 0.02 * simulation.normal()
end

local function print_row(title, cells)
  print(("  %-52s" .. ("%9s"):rep(#cells)):format(title, table.unpack(cells)))
end

local function percent(share)
  return ("%.1f%%"):format(100 * share)
end

local function print_alarms(title, make, rounds)
  local alarms = 0
  for _ = 1, rounds do
    alarms = alarms + nights.alarms(make(), 1, 180)
  end
  print_row(title, { ("%.2f"):format(alarms / rounds / 6) })
end

local function with_noise(draw, level)
  return function()
    return nights.series(SERIES, 180, draw, level)
  end
end

local function on_random_hosts(all, count)
  for _, series in ipairs(all) do
    series.hosts = {}
    for night = 1, #series do
      series.hosts[night] = 1 << math.random(0, count - 1)
    end
  end
  return all
end

local function print_false_alarms()
  print("False alarms a month, in the first 180 nights of 1,000 series with 2% noise")
  print_alarms("normal", with_noise(normal), 4)
  print_alarms(
    "each series has its own noise, from 0.5% to 8%",
    with_noise(function(index)
      return normal() * 2 ^ (index % 41 / 10 - 2)
    end),
    2
  )
  print_alarms(
    "one night in 30 is 10% slow for all",
    with_noise(normal, function(night)
      return night % 30 == 20 and 0.9 or 1
    end),
    2
  )
  print_alarms("each night on one of 8 sound nodes", function()
    return on_random_hosts(with_noise(normal)(), 8)
  end, 2)
  for _, shape in ipairs({ table.unpack(simulation.SHAPES, 2) }) do
    print_alarms(
      shape.name,
      with_noise(function()
        return math.log(1 + 0.02 * shape.draw())
      end),
      1
    )
  end
end

---Prints the share of changed series for which each of some conditions holds.
local function print_power(length, level, conditions)
  local shares = {}
  for column, quiet in ipairs(QUIET_NIGHTS) do
    for _ = 1, ROUNDS do
      local all = nights.series(SERIES, quiet + length, normal, function(night, index)
        return index <= CHANGED and night > quiet and level(night - quiet) or 1
      end)
      local falls = nights.first_falls(all, quiet + 1, quiet + length)
      for row, condition in ipairs(conditions) do
        shares[row] = shares[row] or {}
        shares[row][column] = (shares[row][column] or 0)
          + nights.share(falls, CHANGED, function(fall)
              return not condition[2] or condition[2](fall, quiet)
            end)
            / ROUNDS
      end
    end
  end
  for row, condition in ipairs(conditions) do
    print_row(condition[1], require("tidemark.util.tables").map(shares[row], percent))
  end
end

local function print_findings()
  print("A change in 100 of the 1,000 series, ten times over")
  print_row("nights before it", QUIET_NIGHTS)
  print_power(2, function()
    return 0.9
  end, {
    { "a 10% step is reported within two nights" },
    {
      "and dated to the night",
      function(fall, quiet)
        return fall.kind == "step" and fall.run == quiet + 1
      end,
    },
  })
  print_power(16, function(night)
    return 1 - 0.006 * night
  end, {
    { "a drift of 0.6% a night is reported before 10%" },
    {
      "and is called a drift in its first report",
      function(fall)
        return fall.kind == "drift"
      end,
    },
  })
end

local function print_slow_node()
  local all = on_random_hosts(nights.series(SERIES, 60, normal), 8)
  for index = 1, CHANGED do
    for night, hosts in ipairs(all[index].hosts) do
      all[index][night] = all[index][night] * (hosts == 1 and 0.9 or 1)
    end
  end
  local named, wrong = {}, 0
  for _, change in ipairs(nights.reported(all, 60)) do
    local is_right = change.host == 0 and change.series <= CHANGED
    named[change.series], wrong = is_right and change or nil, wrong + (is_right and 0 or 1)
  end
  print("One of 8 nodes is 10% slow in 100 of the 1,000 series, over 60 nights")
  print_row("series that name it", { percent(nights.share(named, CHANGED)) })
  print_row("other findings", { wrong })
end

return function()
  math.randomseed(1)
  print_findings()
  print_slow_node()
  print_false_alarms()
end
