local number = require("tidemark.core").scan.number

local function assert_reads(expected, text)
  assert.equal(expected, number(text), text)
  assert.equal(math.type(expected), math.type(number(text)), text)
end

describe("core.scan.number", function()
  it("takes blanks, signs and exponents", function()
    assert_reads(12, " \t+012 \n")
    assert_reads(-0.5, "-.5")
    assert_reads(5.0, "5.")
    assert_reads(1500.0, "1.5E+03")
    assert_reads(0.001, "1e-3")
    assert_reads(0.0, "0e99999999999999999999")
  end)

  it("keeps integers for as long as they fit", function()
    assert_reads(math.maxinteger, "9223372036854775807")
    assert_reads(math.mininteger, "-9223372036854775808")
    assert_reads(2.0 ^ 63, "9223372036854775808")
    assert_reads(2.0 ^ 64, "18446744073709551617")
  end)

  it("refuses all else", function()
    local texts = "nan -nan inf Infinity 1e999 -1e309 12abc 1,234 0x10 1_0 1.2.3 . - --1 1e 1e+ e5"
    for text in texts:gmatch("%S+") do
      assert.is_nil(number(text), text)
    end
    for _, text in ipairs({ "", " ", "1 2", "- 1", "1\0", "1e99999999999999999999" }) do
      assert.is_nil(number(text), text)
    end
  end)

  it("lets the last of a thousand digits break a tie", function()
    local tie = "9007199254740993." .. ("0"):rep(1000)
    assert_reads(2.0 ^ 53, tie)
    assert_reads(2.0 ^ 53 + 2, tie .. "1")
    assert_reads(1.0, "0." .. ("0"):rep(1000) .. "1e1001")
  end)

  it("rounds once, where rounding to a long double first would give a tie", function()
    assert_reads(1.7928277984365385, "1.7928277984365385")
    assert_reads(1.2855645142669615, "1.2855645142669615")
  end)

  it("rounds as Lua does", function()
    math.randomseed(2027)
    for _ = 1, 20000 do
      local digits = ("%d%d"):format(math.random(1 << 40), math.random(1 << 40))
      digits = digits:sub(1, math.random(#digits))
      local point = math.random(0, #digits)
      local exponent = math.random(4) == 1 and math.random(-340, 280) or math.random(-25, 25)
      local text = ("%s.%se%d"):format(digits:sub(1, point), digits:sub(point + 1), exponent)
      assert.equal(tonumber(text), number(text), text)
    end
  end)
end)
