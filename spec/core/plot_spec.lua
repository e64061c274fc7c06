local plot = require("tidemark.core").plot

describe("the ticks of an axis", function()
  it("are round, and start at zero if asked", function()
    assert.same({ 12, 14, 16, 18, 20 }, plot.ticks({}, { 13, 19.5 }, {}))
    assert.same({ 0, 5, 10, 15, 20 }, plot.ticks({ from_zero = true }, { 13, 19.5 }, {}))
    assert.same({ 2, 5, 10, 20, 50 }, plot.ticks({ is_log = true }, { 3, 40 }, {}))
  end)

  it("reach a near interval, but not a far one", function()
    assert.same({ 0, 5, 10, 15 }, plot.ticks({}, { 0, 10 }, { 14, 1000 }))
  end)

  it("rise on a logarithmic axis that goes below 1e-307", function()
    assert.same({ 1e-307, 2e-307 }, plot.ticks({ is_log = true }, { 5e-324 }, {}))
    local ticks = plot.ticks({ is_log = true }, { 1e-320, 1e-300 }, {})
    for index = 2, #ticks do
      assert.is_true(ticks[index] > ticks[index - 1])
    end
  end)

  it("span any values, of any size", function()
    math.randomseed(1)
    for _ = 1, 5000 do
      local is_log, size = math.random(2) == 1, 10.0 ^ math.random(-290, 290)
      local low = size * (math.random() + (is_log and 0.001 or -0.5))
      local high = low + size * 10.0 ^ math.random(-12, 12)
      local ticks = plot.ticks({ is_log = is_log }, { high, low }, {})
      local slack = (ticks[2] - ticks[1]) * 1e-6
      assert(#ticks <= 12 and slack > 0, ("%a to %a"):format(low, high))
      assert(ticks[1] - slack <= low and ticks[#ticks] + slack >= high, ("%a"):format(low))
    end
  end)
end)

describe("a scale", function()
  it("puts a value beyond an end at that end", function()
    assert.same({ 0.25, false }, { plot.share({ low = 0, high = 8 }, 2) })
    assert.same({ 1, true }, { plot.share({ low = 0, high = 8 }, 9) })
    assert.equal(3, plot.cell({ low = 1, high = 100, is_log = true }, 10, 5))
  end)
end)

describe("the canvas", function()
  local scale = { low = 0, high = 4 }

  it("has lines below intervals, and those below markers", function()
    local series = {
      { marks = { { x = 0, y = 0 }, { x = 4, y = 4 } } },
      { marks = { { x = 2, y = 1, ci = { 0, 3 } }, { x = 4, y = 4, starts_line = true } } },
    }
    local rows, has_overlap = plot.canvas(series, "ox", scale, scale, 5, 5)
    assert.same({ "o │", " ·x", "  │", "  │·", "    @" }, rows)
    assert.is_true(has_overlap)
  end)

  it("keeps any value inside", function()
    local guide = { is_guide = true, marks = { { x = -1 / 0, y = 0 / 0 }, { x = 1e300, y = 2 } } }
    assert.same({ "--", " --", "" }, (plot.canvas({ guide }, "-", scale, scale, 3, 3)))
  end)
end)
