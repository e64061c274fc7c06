local grid = require "tidemark.util.grid"
local stats = require "tidemark.util.stats"

describe("statistics", function()
  it("are those of a sample", function()
    local values = { 9, 2, 4, 4, 5, 4, 5, 7 }
    assert.same({ 40, 5, 4.5 }, { stats.sum(values), stats.mean(values), stats.median(values) })
    assert.same({ 2, 9 }, { stats.min(values), stats.max(values) })
    assert.near(math.sqrt(32 / 7), stats.stddev(values), 1e-15)
    assert.equal(9, values[1])
  end)

  it("give one value no deviation, and equal values none but 0", function()
    assert.is_nil(stats.stddev({ 3 }))
    assert.same({ 0.1, 0 }, { stats.mean({ 0.1, 0.1, 0.1 }), stats.stddev({ 0.1, 0.1, 0.1 }) })
  end)

  it("do not wrap around", function()
    assert.equal(2.0 ^ 64, stats.sum({ math.maxinteger, math.maxinteger }))
    assert.equal(2.0 ^ 63, stats.median({ math.maxinteger, math.maxinteger - 1 }))
  end)
end)

describe("a table", function()
  it("shows four digits, and never cuts the whole part", function()
    local shown = { [0] = "0", [181.23] = "181.2", [-0.012345678] = "-0.01235" }
    shown[1234567.8], shown[2.5e-7], shown[1 << 40] = "1234568", "2.500e-07", "1099511627776"
    for value, written in pairs(shown) do
      assert.equal(written, grid.number(value))
    end
  end)

  it("aligns wide characters, and keeps a cell from steering the terminal", function()
    local columns = {
      { title = "a", cells = { "日本", "\27[1m" } },
      { title = "n", cells = { "10" }, is_numeric = true },
    }
    assert.equal("a         n\n日本     10\n\\x1b[1m   -", grid.render(columns, 2))
  end)

  it("writes each row of a long table once, with no blanks at its end", function()
    local numbers, words, expected = {}, {}, { "    n  w" }
    for row = 1, 10000 do
      numbers[row], words[row] = tostring(row), row % 2 == 0 and "even" or ""
      expected[row + 1] = ("%5d"):format(row) .. (row % 2 == 0 and "  even" or "")
    end
    local columns =
      { { title = "n", cells = numbers, is_numeric = true }, { title = "w", cells = words } }
    assert.equal(table.concat(expected, "\n"), grid.render(columns, 10000))
  end)

  it("keeps text as text in Markdown", function()
    local columns = { { title = "a", cells = { "x|<b>" } } }
    assert.equal("| a        |\n| -------- |\n| x\\|\\<b\\> |", grid.render(columns, 1, true))
  end)
end)
