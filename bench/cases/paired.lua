-- How `run --paired` and a comparison of two runs fare on a machine that changes, by seeded
-- simulation.
package.path = "./?.lua;" .. package.path

local deciding = require "spec.support.deciding"

local ROUNDS = 2000

return function()
  print(
    ("Two variants with 2%% noise, 12 trials each (%d times); paired, then as two runs"):format(
      ROUNDS
    )
  )
  local titles = { "interval holds", "its width", "false alarm", "10% loss found" }
  print(("  %-30s%16s%16s%16s%16s"):format("", table.unpack(titles)))
  for _, disturbance in ipairs(deciding.DISTURBANCES) do
    local line = ("  %-30s"):format(disturbance[1])
    local function both(ratio)
      return {
        deciding.variants(true, disturbance[2], ratio, ROUNDS),
        deciding.variants(false, disturbance[2], ratio, ROUNDS),
      }
    end
    local equal, loss = both(1), both(0.9)
    for _, cell in ipairs({
      { loss, "hold" },
      { loss, "width" },
      { equal, "worse" },
      { loss, "worse" },
    }) do
      line = line .. ("%8.1f%%%6.1f%%"):format(100 * cell[1][1][cell[2]], 100 * cell[1][2][cell[2]])
    end
    print(line)
  end
end
