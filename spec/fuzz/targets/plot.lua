-- The input is a metric's values, as the bytes of doubles, on their way to a chart.
local plot = require("tidemark.core").plot
local text = require "tidemark.util.text"

local WIDTH, HEIGHT = 7, 5

local M = {}

M.seeds = {
  string.pack("ddd", 1, 20, 300),
  string.pack("dddd", -1.7e308, 1.7e308, 5e-324, 0),
  string.pack("ddd", 5e-324, math.huge, 0 / 0),
}

-- A value is finite, but the end of its interval may be anything.
local function check_axis(axis, numbers)
  local values, marks = {}, {}
  for index, number in ipairs(numbers) do
    if text.is_finite(number) and (number > 0 or not axis.is_log) then
      table.insert(values, number)
      table.insert(marks, { x = number, y = number, ci = { numbers[1], numbers[#numbers] } })
      marks[#marks].starts_line = index % 3 == 0
    end
  end
  if #values == 0 then
    return
  end
  local ticks = plot.ticks(axis, values, numbers)
  assert(#ticks >= 2, "an axis has no two ends")
  for index, tick in ipairs(ticks) do
    assert(
      text.is_finite(tick) and tick > (ticks[index - 1] or -math.huge),
      "the ticks do not rise"
    )
  end
  local scale = { low = ticks[1], high = ticks[#ticks], is_log = axis.is_log }
  for _, value in ipairs(values) do
    local share = plot.share(scale, value)
    assert(share >= 0 and share <= 1, "a value is off its axis")
  end
  local rows = plot.canvas({ { marks = marks } }, "o", scale, scale, WIDTH, HEIGHT)
  assert(table.concat(rows):find("o"), "no marker is drawn")
end

function M.check(bytes)
  local numbers = { string.unpack(("d"):rep(#bytes // 8), bytes) }
  table.remove(numbers)
  for _, axis in ipairs({ {}, { from_zero = true }, { is_log = true } }) do
    check_axis(axis, numbers)
  end
end

return M
