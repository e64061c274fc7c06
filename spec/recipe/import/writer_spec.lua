local writer = require "tidemark.recipe.lua.writer"

describe("the writer", function()
  it("keeps short tables on a line, and the order of a record", function()
    local recipe = writer.record({
      { "name", "x" },
      { "left_out", nil },
      { "params", { b = writer.call("tm.axis", { 1, 2.5 }), ["a.b"] = true, ["end"] = {} } },
      { "env", writer.code("shared"), comment = "two\nlines" },
      { "run", { ("a"):rep(45), ("b"):rep(45) } },
    })
    local expected = ([[
local tm = require "tidemark"

local shared = { A = 'say "hi"' }

return tm.recipe {
  name = "x",
  params = { ["a.b"] = true, b = tm.axis { 1, 2.5 }, ["end"] = {} },
  -- two\nlines
  env = shared,
  run = {
    "%s",
    "%s",
  },
}
]]):format(("a"):rep(45), ("b"):rep(45))
    local locals = { { "shared", { A = 'say "hi"' } } }
    assert.equal(expected, writer.file(writer.call("tm.recipe", recipe), locals))
  end)

  it("writes every text and number so that it reads back", function()
    local values = { 0.1 + 0.2, 16.0, math.mininteger, math.huge, false, "é", "\0011", "'\"]]\\" }
    for byte = 0, 255 do
      values[#values + 1] = { ['"' .. string.char(byte)] = string.char(byte) .. "0" }
    end
    local read = assert(load((writer.file(values))))()
    assert.same(values, read)
    assert.equal("float", math.type(read[2]))
  end)
end)
