local pretty = require "tidemark.frontend.repl.pretty"

local function show(value, width)
  return pretty.show(value, width or 80)
end

local function read_back(text)
  return assert(load("return " .. text))()
end

describe("printing a value", function()
  it("puts the list first and sorts the other keys", function()
    local value = { "x", false, b = 1, a = {}, ["end"] = 2, ["a b"] = 3, [10] = 4, [true] = 5 }
    local expected = '{ "x", false, [10] = 4, a = {}, ["a b"] = 3, b = 1, ["end"] = 2, [true] = 5 }'
    assert.equal(expected, show(value))
  end)

  it("breaks only the tables that do not fit", function()
    local value = { list = { 1000, 2000, 3000, 4000, 5000 }, point = { x = 1 } }
    local expected = [[
{
  list = {
    1000, 2000, 3000,
    4000, 5000,
  },
  point = { x = 1 },
}]]
    assert.equal(expected, show(value, 24))
  end)

  it("writes numbers that read back as they were", function()
    local numbers = { 0.1 + 0.2, 1 / 3, 1.0, 1e15, 2.0 ^ 53 + 2, 2.0 ^ 63, 5e-324, -math.huge, 7 }
    for _, number in ipairs(numbers) do
      local copy = read_back(show(number))
      assert.same({ number, math.type(number) }, { copy, math.type(copy) })
    end
    assert.equal("{ 0.1, -0.0, 0/0 }", show({ 0.1, -0.0, 0 / 0 }))
  end)

  it("quotes strings within tables only", function()
    local strings = { 'a"b\\', "é\n\0001", "\xff\x1b" }
    assert.equal([[{ "a\"b\\", "é\n\x001", "\xff\x1b" }]], show(strings))
    assert.same(strings, read_back(show(strings)))
    assert.equal('a"b', show('a"b'))
  end)

  it("uses __tostring at any depth", function()
    local plan = setmetatable({ hidden = 1 }, {
      __tostring = function()
        return "a plan"
      end,
    })
    assert.equal("a plan", show(plan))
    assert.equal("{ first = a plan }", show({ first = plan }))
  end)

  it("tells a cycle from a table that is there twice", function()
    local shared = { 1 }
    local value = { shared, shared }
    value.self = value
    assert.equal("{ { 1 }, { 1 }, self = <cycle> }", show(value))
  end)

  it("counts what it leaves out", function()
    local numbers = {}
    for number = 1, 250 do
      numbers[number] = number
    end
    assert.matches(" 100,\n  %-%- 150 more\n}$", show(numbers))
    assert.matches('é" --[[ 202 more bytes ]]', show({ "a" .. ("é"):rep(599) .. "bb" }), 1, true)
  end)

  it("stays short when shared branches multiply", function()
    local value = {}
    for _ = 1, 50 do
      value = { value, value, value, value, value, value, value, value }
    end
    assert.is_true(#show(value) < 200000)
  end)
end)
